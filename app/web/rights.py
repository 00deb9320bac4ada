"""Who may make which request. A new route is closed until it is listed here."""

import re

from app.accounts.roles import Role
from app.accounts.tables import User
from app.errors import Forbidden, Unauthenticated

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_OPEN = re.compile(r"/(healthz|readyz|login|login/oidc|login/oidc/callback|setup/[^/]+|static/.+)")
_OWN_ACCOUNT = re.compile(r"/(logout|account/.+)")
_ADMIN = re.compile(r"(/api/v1)?/admin(/.*)?", re.DOTALL)


def least_role(method: str, path: str) -> Role | None:
    """None where no account is needed. An endpoint may ask for more."""
    if _OPEN.fullmatch(path):
        return None
    if _ADMIN.fullmatch(path):
        return Role.ADMIN
    return Role.VIEWER if method in SAFE_METHODS or _OWN_ACCOUNT.fullmatch(path) else Role.PATHOLOGIST


def require(user: User | None, role: Role) -> User:
    if user is None:
        raise Unauthenticated("Sign in, or send an API token.")
    if not user.may(role):
        raise Forbidden(f"This needs the {role.value} role, and yours is {user.role.value}.")
    return user
