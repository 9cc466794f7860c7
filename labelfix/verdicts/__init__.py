"""The deciding step that every method shares."""
