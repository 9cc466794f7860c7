"""Label noise for experiments."""
