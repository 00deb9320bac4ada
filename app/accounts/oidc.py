"""Which account a person from the organisation's OpenID Connect provider has."""

from typing import Any

from sqlalchemy import select

from app.accounts import invitations, tokens, users
from app.accounts.tables import Purpose, User
from app.db import Session
from app.errors import Forbidden


def account_for(db: Session, claims: dict[str, Any], invitation: str = "") -> User:
    """The provider says who somebody is; only an admin's invitation lets them in.

    A first sign-in is tied to an account by its invitation link, or by a verified email that is its username.
    """
    subject = f"{claims['iss']} {claims['sub']}"
    user = db.scalar(select(User).filter_by(oidc_subject=subject))
    if user is None and invitation:
        user = invitations.find(db, invitation).user
    elif user is None and claims.get("email_verified") is True:
        user = users.named(db, claims.get("email", ""))
    if user is None or user.disabled or user.oidc_subject not in (None, subject):
        raise Forbidden("You have no account in Acinus. Ask an admin to invite you.")
    user.oidc_subject = subject
    tokens.revoke_all(db, user, Purpose.INVITATION)
    return user
