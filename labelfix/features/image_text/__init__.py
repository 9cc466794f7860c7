"""Image-text models from open_clip: the second look at the images, and at the class names."""

PREFIX = "open-clip:"
"""Marks an Extractor's backbone as the image tower of such a model."""
