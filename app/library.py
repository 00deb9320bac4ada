"""A library: one database and one data folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from acinus.errors import AcinusError
from app.db import Session, all_tables, create_engine
from app.schema import is_up_to_date, migrate
from app.settings import Settings, load_settings

_SQLITE = "acinus.sqlite"


class Library:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = settings.data.expanduser().resolve()
        self.files_folder = self.folder / "files"
        self.sqlite_file = None if settings.database_url else self.folder / _SQLITE
        self.engine = create_engine(self._database_url())
        # By default PostgreSQL shows each statement the latest commits, so a page could join an array as it
        # was before a job to its cores as they are after it. SQLite's readers always see one moment.
        snapshot = {} if self.sqlite_file else {"isolation_level": "REPEATABLE READ"}
        self.reader = self.engine.execution_options(**snapshot)
        self.writer = self.engine.execution_options(writes=True)
        all_tables()

    def _database_url(self) -> sa.URL:
        if self.settings.database_url is None:
            return sa.URL.create("sqlite", database=str(self.sqlite_file))
        if (self.folder / _SQLITE).exists():
            raise AcinusError(
                f"{self.settings.data} holds a library on SQLite, but ACINUS_DATABASE_URL is set. To move it "
                "to PostgreSQL, back it up without that setting, then restore into an empty folder with it."
            )
        with suppress(sa.exc.ArgumentError, ValueError):
            url = sa.make_url(self.settings.database_url.get_secret_value())
            if url.drivername.startswith("postgres"):
                return url
        raise AcinusError(
            "ACINUS_DATABASE_URL must look like postgresql://user:password@host/database. "
            "Leave it unset to use SQLite."
        )

    @classmethod
    def open(cls, settings: Settings, *, create: bool = False) -> Self:
        """Open the library and bring its tables up to date."""
        library = cls(settings)
        with ExitStack() as on_refusal:
            on_refusal.callback(library.close)
            if not (exists := library._exists()) and not create:
                raise AcinusError(
                    f"There is no library in {settings.data}. Name one with --data, "
                    "or start one with `acinus serve` or `acinus import`."
                )
            if not (exists and library._is_up_to_date()):
                with library.altering() as connection:
                    migrate(connection)
            on_refusal.pop_all()
        return library

    def _is_up_to_date(self) -> bool:
        with self.reader.connect() as connection:
            return is_up_to_date(connection)

    def _exists(self) -> bool:
        """Refuses half a library. With another's database, every file would pass for an orphan."""
        had_files = self.files_folder.exists()  # first, since another process may be creating both
        has_tables = names_files = False
        if self.sqlite_file is None or self.sqlite_file.exists():
            with _explained(), self.reader.connect() as connection:
                if has_tables := sa.inspect(connection).has_table("stored_files"):
                    names_files = bool(connection.scalar(sa.text("SELECT 1 FROM stored_files LIMIT 1")))
        if had_files and not has_tables:
            raise AcinusError(
                f"{self.settings.data} holds a library's files, but not with this database. "
                "Set ACINUS_DATABASE_URL as it was, or name an empty folder with --data."
            )
        if names_files and not self.files_folder.exists():
            raise AcinusError(
                f"The library's files are not in {self.settings.data}. "
                "Name its folder with --data, and see that it is mounted."
            )
        return has_tables and self.folder.exists()

    @contextmanager
    def altering(self) -> Iterator[sa.Connection]:
        """A transaction in which to change the tables themselves."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _explained(), self.writer.begin() as connection:
            yield connection

    def read(self) -> AbstractContextManager[Session]:
        """A transaction that blocks nobody, and sees the library as it was at its first query."""
        return self._transaction(writable=False)

    def write(self) -> AbstractContextManager[Session]:
        """A transaction that commits at its end. On SQLite it blocks other writers, so keep it short."""
        return self._transaction(writable=True)

    @contextmanager
    def _transaction(self, *, writable: bool) -> Iterator[Session]:
        with Session(self, writable=writable) as db:
            yield db
            db.commit()
        with ExitStack() as callbacks:  # one file that cannot be removed must not keep the others
            for callback in reversed(db.callbacks.values()):
                callbacks.callback(callback)

    def scrub(self) -> None:
        """Take deleted rows off the disk: SQLite keeps them until its log is written back and emptied."""
        if self.sqlite_file:
            # Writers wait meanwhile, so it gives way to a long reader such as a backup.
            with closing(sqlite3.connect(self.sqlite_file, timeout=5)) as connection:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sa.exc.DatabaseError as error:
        raise AcinusError(f"The database cannot be used: {error.orig}") from error


@contextmanager
def open_library(data: Path | None, *, create: bool = False) -> Iterator[Library]:
    """The library of a command's `--data` option."""
    with closing(Library.open(load_settings(data=data), create=create)) as library:
        yield library
