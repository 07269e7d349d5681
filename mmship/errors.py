"""The exception for mistakes that a user can mend."""


class UserError(Exception):
    """Bad input or set-up. The commands print its message and no traceback."""
