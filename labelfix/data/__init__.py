"""Folders, tables and images in; one Dataset out."""
