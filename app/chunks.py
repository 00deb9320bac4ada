"""Looking up more values than a database takes in one statement."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from sqlalchemy import Select, SQLColumnExpression

from app.db import Session

Row = TypeVar("Row")
_AT_ONCE = 5000


def where_in(
    db: Session, query: Select[Row], column: SQLColumnExpression[Any], values: Iterable[Any]
) -> Iterator[Row]:
    ordered = sorted(set(values))
    for start in range(0, len(ordered), _AT_ONCE):
        yield from db.scalars(query.where(column.in_(ordered[start : start + _AT_ONCE])))
