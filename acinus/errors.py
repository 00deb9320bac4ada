"""The errors whose messages are written for users."""


class AcinusError(Exception):
    """Something that the user can mend. The message names the cause, and never a patient or a stored path."""
