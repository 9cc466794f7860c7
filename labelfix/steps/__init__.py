"""One function for each command. These are the Python API."""
