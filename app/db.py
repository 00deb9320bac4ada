"""The base of all tables, the session, and engines for SQLite and PostgreSQL."""

from collections.abc import Callable
from datetime import UTC, datetime
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeVar

import sqlalchemy as sa
from sqlalchemy import orm

from app.errors import NotFound
from app.features import parts

if TYPE_CHECKING:
    from app.library import Library

Row = TypeVar("Row")
LARGEST_ID = 2**31 - 1


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(sa.TypeDecorator[datetime]):
    """SQLite keeps no time zone, so both databases hold UTC without one."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


Id = Annotated[int, orm.mapped_column(primary_key=True)]
Created = Annotated[datetime, orm.mapped_column(default=now)]


class Base(orm.DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        datetime: UtcDateTime,
        float: sa.Double,
        Enum: sa.Enum(Enum, native_enum=False, length=40),
        dict[str, Any]: sa.JSON(none_as_null=True),
        list[Any]: sa.JSON(none_as_null=True),
        list[str]: sa.JSON(none_as_null=True),
    }

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # SQLite would give a deleted row's id to the next, and the audit trail and caches name rows by id.
        if isinstance(cls.__table__, sa.Table) and cls.__table__.primary_key.columns.keys() == ["id"]:
            cls.__table__.dialect_options["sqlite"]["autoincrement"] = (
                cls.__table__.c.id.type.python_type is int
            )


def all_tables() -> sa.MetaData:
    parts("tables")
    return Base.metadata


class Session(orm.Session):
    """One transaction on a library. Services flush; whoever opened it commits."""

    def __init__(self, library: "Library", *, writable: bool) -> None:
        super().__init__(library.writer if writable else library.reader, expire_on_commit=False)
        self.library = library
        self.writable = writable
        self.batch: str | None = None  # given to the jobs that are queued in this transaction
        self.callbacks: dict[object, Callable[[], object]] = {}

    def after_commit(self, callback: Callable[[], object], *, key: object = None) -> None:
        """Run `callback` if this transaction commits; of those with the same `key`, only one."""
        self.callbacks[key or callback] = callback

    def find(self, table: type[Row], row_id: int, *, what: str, lock: bool = False) -> Row:
        row = None
        if 0 < row_id <= LARGEST_ID:
            row = self.get(
                table, row_id, with_for_update={"of": table} if lock else None, populate_existing=lock
            )
        if row is None:
            raise NotFound(f"There is no such {what}.")
        return row


@sa.event.listens_for(Session, "before_flush")
def _refuse_writes_while_reading(db: Session, *_: object) -> None:
    if not db.writable:
        raise RuntimeError("A reading transaction cannot write: use Library.write().")


def create_engine(url: sa.URL) -> sa.Engine:
    # Parameters are patient data, and would otherwise appear in logged errors.
    options: dict[str, Any] = {"hide_parameters": True, "pool_size": 10, "max_overflow": 40}
    if url.get_backend_name() != "sqlite":
        url = url.set(drivername="postgresql+psycopg")
        return sa.create_engine(url, pool_pre_ping=True, connect_args={"connect_timeout": 10}, **options)
    engine = sa.create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, **options)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")
        # SQLite's own lower() knows only ASCII, so a search for "é" would miss "É".
        connection.create_function("lower", 1, lambda text: text and str(text).lower(), deterministic=True)

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # A deferred transaction that later writes fails at once, instead of waiting, if another wrote first.
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine
