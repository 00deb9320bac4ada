"""Bringing a database's tables up to date."""

from typing import TYPE_CHECKING

import sqlalchemy as sa

from acinus.errors import AcinusError
from app.resources import MIGRATIONS

if TYPE_CHECKING:
    from alembic.config import Config

_MIGRATION_LOCK = 0xAC1205


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def is_up_to_date(connection: sa.Connection) -> bool:
    """Asked without Alembic, whose import is a sixth of a short command. Files start with their revision."""
    newest = max(path.name for path in MIGRATIONS.glob("versions/*.py")).partition("_")[0]
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version")) == newest


def migrate(connection: sa.Connection, revision: str = "head") -> None:
    """Safe when several processes start at once: one migrates while the others wait."""
    from alembic import command, util

    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    try:
        command.upgrade(alembic_config(connection), revision)
    except util.CommandError as error:
        raise AcinusError("This was written by a later release. Upgrade Acinus to open it.") from error
