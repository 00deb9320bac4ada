from enum import StrEnum


class Role(StrEnum):
    """Each may do all that those before it may."""

    VIEWER = "viewer"
    PATHOLOGIST = "pathologist"
    ADMIN = "admin"
