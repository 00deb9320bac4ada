"""What endpoints ask for: the library, a transaction, and the user in a role."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Annotated

from fastapi import Depends, Request

from app.accounts.roles import Role
from app.accounts.tables import User
from app.db import Session
from app.library import Library
from app.web.rights import SAFE_METHODS, require


async def _library(request: Request) -> Library:
    return request.app.state.library


CurrentLibrary = Annotated[Library, Depends(_library)]


def _transaction(request: Request, library: CurrentLibrary) -> Iterator[Session]:
    with library.read() if request.method in SAFE_METHODS else library.write() as db:
        yield db


def _user(role: Role) -> Callable[[Request], Awaitable[User]]:
    async def user(request: Request) -> User:
        return require(request.state.user, role)

    return user


# The function scope commits before the response is sent, so nothing is acknowledged and then lost.
Db = Annotated[Session, Depends(_transaction, scope="function")]
Viewer = Annotated[User, Depends(_user(Role.VIEWER))]
Pathologist = Annotated[User, Depends(_user(Role.PATHOLOGIST))]
Admin = Annotated[User, Depends(_user(Role.ADMIN))]
