from pydantic import Field

from app.accounts.roles import Role
from app.web.schemas import Input, Output


class NewUser(Input):
    username: str
    name: str = Field("", max_length=200)
    role: Role


class UserChange(Input):
    role: Role | None = None
    disabled: bool | None = None


class UserOut(Output):
    id: int
    username: str
    name: str
    role: Role
    disabled: bool


class LinkOut(Output):
    link: str
