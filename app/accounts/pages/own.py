from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from app.accounts import sign_in, tokens, users
from app.accounts.tables import Purpose, User
from app.web.dependencies import Db, Viewer
from app.web.rendering import back, render, see_other

router = APIRouter(prefix="/account")


@router.get("")
def account_page(request: Request, user: Viewer, db: Db) -> Response:
    return render(request, "accounts/account.html", tokens=tokens.api_tokens(db, user), secret=None)


@router.post("/password")
def change_password(
    request: Request, current: Annotated[str, Form()], password: Annotated[str, Form()], user: Viewer, db: Db
) -> Response:
    sign_in.verify(request, user.username, current, refusal="The current password is wrong.")
    users.set_password(db, db.get_one(User, user.id), password)
    return sign_in.start_session(request, db, user, to="/account", notice="Your password is changed.")


@router.post("/name")
def change_name(name: Annotated[str, Form(max_length=200)], user: Viewer, db: Db) -> Response:
    users.rename(db, db.get_one(User, user.id), name)
    return see_other("/account", notice="Your name is changed.")


@router.post("/blind")
def set_blind(request: Request, user: Viewer, db: Db, blind: Annotated[bool, Form()] = False) -> Response:
    db.get_one(User, user.id).blind = blind
    return back(request, notice=f"Blind reading is {'on' if blind else 'off'}.")


@router.post("/tokens")
def create_token(
    request: Request, label: Annotated[str, Form(max_length=100)], user: Viewer, db: Db
) -> Response:
    secret = tokens.issue(db, Purpose.API, user, label=label)
    return render(request, "accounts/account.html", tokens=tokens.api_tokens(db, user), secret=secret)


@router.post("/tokens/{token_id}/revoke")
def revoke_token(token_id: int, user: Viewer, db: Db) -> Response:
    tokens.revoke_api_token(db, user, token_id)
    return see_other("/account", notice="The token is revoked.")
