from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.accounts.roles import Role
from app.console import complain
from app.errors import NotFound
from app.options import DataOption

if TYPE_CHECKING:
    from app.accounts.tables import User
    from app.db import Session

cli = typer.Typer()
user_cli = typer.Typer(help="List, invite, change and reset accounts.", no_args_is_help=True)
cli.add_typer(user_cli, name="user")

Username = Annotated[str, typer.Argument(help="One word, or an email address.")]


@contextmanager
def _account(username: str, data: Path | None) -> Iterator[tuple["Session", "User"]]:
    from app.accounts import users
    from app.library import open_library

    with open_library(data) as library, library.write() as db:
        user = users.named(db, username)
        if user is None:
            raise NotFound(f"There is no user {username}. `acinus user list` shows them all.")
        yield db, user


def _show(user: "User") -> None:
    print(user.username, user.role.value, user.standing, user.name, sep="\t")


@user_cli.command("list")
def list_users(data: DataOption = None) -> None:
    """Show every account."""
    from app.accounts import users
    from app.library import open_library

    with open_library(data) as library, library.read() as db:
        everyone = users.everyone(db)
    for user in everyone:
        _show(user)
    if not everyone:
        complain("There are no accounts yet. `acinus user add NAME --role admin` creates the first.")


@user_cli.command()
def add(
    username: Username,
    role: Annotated[Role, typer.Option(help="What the account may do.")] = Role.PATHOLOGIST,
    name: Annotated[str, typer.Option(help="The name shown beside their readings.")] = "",
    data: DataOption = None,
) -> None:
    """Create an account, and print the one-time link that sets its password."""
    from app.accounts import invitations
    from app.library import open_library

    with open_library(data) as library, library.write() as db:
        print(invitations.invite(db, username, name=name, role=role, by=None))


@user_cli.command()
def change(
    username: Username,
    role: Annotated[Role | None, typer.Option(help="What the account may do.")] = None,
    disabled: Annotated[
        bool | None, typer.Option("--disable/--enable", help="Lock it out, or let it in.")
    ] = None,
    data: DataOption = None,
) -> None:
    """Give an account another role, or disable or enable it."""
    from app.accounts import users

    with _account(username, data) as (db, user):
        users.change(db, user, role=role, disabled=disabled, by=None)
    _show(user)


@user_cli.command()
def reset(username: Username, data: DataOption = None) -> None:
    """End an account's password, sessions and tokens, and print a link that sets a new password."""
    from app.accounts import invitations

    with _account(username, data) as (db, user):
        print(invitations.reset(db, user, by=None))


@user_cli.command()
def token(
    username: Username,
    label: Annotated[str, typer.Option(help="What the token is for.")] = "command line",
    data: DataOption = None,
) -> None:
    """Print a new API token with this account's rights."""
    from app.accounts import tokens
    from app.accounts.tables import Purpose

    with _account(username, data) as (db, user):
        print(tokens.issue(db, Purpose.API, user, label=label))
