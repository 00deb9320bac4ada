"""Refusals with an HTTP status of their own. Any other `AcinusError` is bad input."""

from acinus.errors import AcinusError


class Unauthenticated(AcinusError):
    pass


class Forbidden(AcinusError):
    pass


class NotFound(AcinusError):
    pass


class Conflict(AcinusError):
    pass


class Throttled(AcinusError):
    pass
