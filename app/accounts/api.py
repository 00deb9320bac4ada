from fastapi import APIRouter

from app.accounts import invitations, users
from app.accounts.schemas import LinkOut, NewUser, UserChange, UserOut
from app.accounts.tables import User
from app.web.dependencies import Admin, Db, Viewer

router = APIRouter(tags=["accounts"])


@router.get("/me", response_model=UserOut)
def get_me(user: Viewer) -> User:
    return user


@router.get("/admin/users", response_model=list[UserOut])
def list_users(db: Db) -> list[User]:
    return users.everyone(db)


@router.post("/admin/users", status_code=201)
def invite_user(new: NewUser, admin: Admin, db: Db) -> LinkOut:
    return LinkOut(link=invitations.invite(db, new.username, name=new.name, role=new.role, by=admin))


@router.patch("/admin/users/{user_id}", response_model=UserOut)
def change_user(user_id: int, change: UserChange, admin: Admin, db: Db) -> User:
    user = db.find(User, user_id, what="user")
    users.change(db, user, role=change.role, disabled=change.disabled, by=admin)
    return user


@router.post("/admin/users/{user_id}/reset")
def reset_user(user_id: int, admin: Admin, db: Db) -> LinkOut:
    return LinkOut(link=invitations.reset(db, db.find(User, user_id, what="user"), by=admin))
