"""A database's rows as lines of JSON, the same from SQLite and from PostgreSQL.

Tables are read from the database, not from the models, so that a backup of any release can be loaded.
"""

import base64
import json
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from itertools import islice
from typing import Any

import sqlalchemy as sa

ROWS_AT_ONCE = 500
_DECODERS: dict[type, Callable[[str], Any]] = {
    bytes: base64.b64decode,
    datetime: datetime.fromisoformat,
    date: date.fromisoformat,
}


def reflect(connection: sa.Connection) -> sa.MetaData:
    metadata = sa.MetaData()

    @sa.event.listens_for(metadata, "column_reflect")
    def keep_nulls(_inspector: object, _table: object, column: dict[str, Any]) -> None:
        if isinstance(column["type"], sa.JSON):
            column["type"] = sa.JSON(none_as_null=True)

    metadata.reflect(connection)
    return metadata


def dump(connection: sa.Connection, table: sa.Table) -> Iterator[bytes]:
    query = table.select().order_by(*table.primary_key).execution_options(yield_per=ROWS_AT_ONCE)
    for row in connection.execute(query).mappings():
        yield json.dumps(dict(row), default=_encode).encode() + b"\n"


def _encode(value: bytes | date) -> str:
    return value.isoformat() if isinstance(value, date) else base64.b64encode(value).decode()


def load(connection: sa.Connection, table: sa.Table, lines: Iterable[bytes]) -> None:
    decoders = {column.name: _DECODERS.get(column.type.python_type) for column in table.columns}

    def decode(line: bytes) -> dict[str, Any]:
        row = json.loads(line)
        return row | {
            name: read(row[name]) for name, read in decoders.items() if read and row[name] is not None
        }

    rows = map(decode, lines)
    while chunk := list(islice(rows, ROWS_AT_ONCE)):
        connection.execute(table.insert(), chunk)


def last_ids(connection: sa.Connection) -> dict[str, int]:
    """The highest id that each table has ever given. The audit trail still names rows that were erased."""
    if connection.dialect.name == "sqlite":
        query = "SELECT name, seq FROM sqlite_sequence"
    else:
        query = (
            "SELECT replace(sequencename, '_id_seq', ''), last_value FROM pg_sequences "
            "WHERE schemaname = current_schema()"
        )
    return {table: last for table, last in connection.exec_driver_sql(query) if last}


def set_last_id(connection: sa.Connection, table: str, last: int) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        connection.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last))
    else:
        connection.execute(sa.select(sa.func.setval(sa.func.pg_get_serial_sequence(table, "id"), last)))
