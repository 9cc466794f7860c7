"""The one error that a user can fix."""


class InputError(Exception):
    """Bad input. The message names the file, the row where there is one, and the fix."""
