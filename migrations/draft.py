"""Draft a migration from what changed in the tables: `python migrations/draft.py "What it does"`."""

import sys
from tempfile import TemporaryDirectory

import sqlalchemy as sa
from alembic import command

from app.db import create_engine
from app.resources import MIGRATIONS
from app.schema import alembic_config

if __name__ == "__main__":
    number = len(list((MIGRATIONS / "versions").glob("*.py"))) + 1
    with TemporaryDirectory() as folder:
        engine = create_engine(sa.URL.create("sqlite", database=f"{folder}/draft.sqlite"))
        with engine.begin() as connection:
            config = alembic_config(connection)
            command.upgrade(config, "head")
            command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
        engine.dispose()
