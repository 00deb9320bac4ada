"""Bringing a database's tables up to date."""

import sqlalchemy as sa
from alembic import command, util
from alembic.config import Config

from acinus.errors import AcinusError
from app.resources import MIGRATIONS

_MIGRATION_LOCK = 0xAC1205


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def migrate(connection: sa.Connection, revision: str = "head") -> None:
    """Safe when several processes start at once: one migrates while the others wait."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    try:
        command.upgrade(alembic_config(connection), revision)
    except util.CommandError as error:
        raise AcinusError("This was written by a later release. Upgrade Acinus to open it.") from error
