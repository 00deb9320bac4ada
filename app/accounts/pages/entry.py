from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from app.accounts import invitations, sign_in, tokens, users
from app.accounts.tables import Purpose
from app.web.dependencies import Db
from app.web.rendering import render, see_other

router = APIRouter()
Field = Annotated[str, Form(max_length=2000)]


@router.get("/login")
def login_page(request: Request, db: Db, next: str = "/") -> Response:
    secret = request.cookies.get(sign_in.cookie_name(db.library.settings))
    if secret and tokens.find(db, Purpose.SESSION, secret):
        return see_other(next)
    has_users = bool(users.everyone(db))
    return render(request, "accounts/login.html", next=next, has_users=has_users, session_ended=bool(secret))


@router.post("/login")
def login(request: Request, db: Db, username: Field, password: Field, next: Field = "/") -> Response:
    return sign_in.start_session(request, db, sign_in.verify(request, username, password), to=next)


@router.post("/logout")
def logout(request: Request, db: Db) -> Response:
    return sign_in.end_session(request, db)


@router.get("/setup/{secret}")
def setup_page(request: Request, secret: str, db: Db) -> Response:
    return render(request, "accounts/setup.html", invited=invitations.find(db, secret).user)


@router.post("/setup/{secret}")
def setup(
    request: Request, secret: str, db: Db, password: Field, username: Field = "", name: Field = ""
) -> Response:
    user = invitations.accept(db, secret, username=username, name=name, password=password)
    return sign_in.start_session(request, db, user)
