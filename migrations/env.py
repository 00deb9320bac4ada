"""Runs the migrations on the connection that `app.schema` provides."""

from typing import Any, Literal

from alembic import context

from app.db import UtcDateTime, all_tables


def render_item(kind: str, item: Any, _: object) -> str | Literal[False]:
    """Migrations import nothing from the application, which will change under them."""
    return "sa.DateTime()" if kind == "type" and isinstance(item, UtcDateTime) else False


context.configure(
    connection=context.config.attributes["connection"], target_metadata=all_tables(), render_item=render_item
)
with context.begin_transaction():
    context.run_migrations()
