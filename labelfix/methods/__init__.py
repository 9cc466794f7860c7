"""The mathematics of each method, with no files and no printing."""
