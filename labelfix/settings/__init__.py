"""Each command's settings, declared once for Python, YAML and the command line."""
