"""Long lists, a page at a time."""

from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Query
from sqlalchemy import Select, func, select

from app.db import Session

T = TypeVar("T")
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    total: int
    page: int
    pages: int


def paginate(db: Session, query: Select[T], page: int, *, size: int = 50) -> Page[T]:
    total = db.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar_one()
    items = list(db.scalars(query.limit(size).offset((page - 1) * size)))
    return Page(items, total, page, max(1, -(-total // size)))
