from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from app.accounts import invitations, users
from app.accounts.roles import Role
from app.accounts.schemas import NewUser, UserChange
from app.accounts.tables import User
from app.audit import trail
from app.web.dependencies import Admin, Db
from app.web.rendering import render, see_other

router = APIRouter(prefix="/admin/users")


def _page(request: Request, db: Db, *, link: str | None = None, name: str = "") -> Response:
    everyone = users.everyone(db)
    return render(
        request,
        "accounts/users.html",
        users=everyone,
        signed_in=trail.last_times(db, "signed in", [user.subject for user in everyone]),
        roles={role.value: role.capitalize() for role in Role},
        link=link,
        name=name,
    )


@router.get("")
def users_page(request: Request, db: Db) -> Response:
    return _page(request, db)


@router.post("")
def invite(request: Request, new: Annotated[NewUser, Form()], admin: Admin, db: Db) -> Response:
    link = invitations.invite(db, new.username, name=new.name, role=new.role, by=admin)
    return _page(request, db, link=link, name=new.name or new.username)


@router.post("/{user_id}")
def change_user(user_id: int, change: Annotated[UserChange, Form()], admin: Admin, db: Db) -> Response:
    user = db.find(User, user_id, what="user")
    users.change(db, user, role=change.role, disabled=change.disabled, by=admin)
    now = "is disabled" if user.disabled else f"has the {user.role} role"
    return see_other("/admin/users", notice=f"{user.name} {now}.")


@router.post("/{user_id}/reset")
def reset_user(request: Request, user_id: int, admin: Admin, db: Db) -> Response:
    user = db.find(User, user_id, what="user")
    return _page(request, db, link=invitations.reset(db, user, by=admin), name=user.name)
