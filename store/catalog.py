"""Opens the catalog on SQLite or PostgreSQL, brings it up to date, and hands out transactions."""

import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from momentsearch import migrations
from momentsearch.core.errors import MomentSearchError, UsageError, first_line
from momentsearch.core.files import atomically
from momentsearch.store import tables
from momentsearch.store.lock import WriterLock

_MIGRATIONS = Path(migrations.__file__).parent
_MIGRATION_LOCK = 0x6D6F6D01


class CatalogUnavailable(MomentSearchError):
    """The database does not answer."""


class Catalog:
    def __init__(self, home: Path, url: str = "", *, paired: bool = True) -> None:
        """paired=False is for a restore, which makes the home and the catalog match."""
        self.url = _parse(url) if url else sa.URL.create("sqlite", database=str(home / "catalog.sqlite"))
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgresql_engine(self.url)
        self._stamp, self._paired = home / "archive-id", paired
        self._lock = WriterLock(home, None if self.is_sqlite else self.engine)
        try:
            self._migrate()
            self.archive_id = self._pair_with(home)
        except BaseException:
            self.close()
            raise

    @property
    def name(self) -> str:
        """Where the catalog is, without its password."""
        if self.is_sqlite:
            return f"SQLite at {self.url.database}"
        return self.url.set(drivername="postgresql").difference_update_query(["password"]).render_as_string()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A transaction that sees one state of the catalog throughout."""
        with self._connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._connect() as connection:
            self._lock.confirm()
            if self.is_sqlite:  # wait for the lock now: SQLite does not wait when a reader turns writer
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    @contextmanager
    def publishing(self) -> Iterator[sa.Connection]:
        """A write that every open archive picks up at its next search."""
        with self.writing() as connection:
            connection.execute(tables.archive.update().values(generation=tables.archive.c.generation + 1))
            yield connection

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """For whoever changes the index or the features. Raises Busy if another is doing so."""
        with self._explained(), self._lock.held():
            self._pair_with(self._stamp.parent)  # a restore may have given the home to another catalog
            yield

    def has_writer(self) -> bool:
        with self._explained():
            return self._lock.is_taken()

    def claim_home(self) -> None:
        with atomically(self._stamp) as scratch:
            scratch.write_text(self.archive_id)

    def generation(self) -> int:
        with self._connect() as connection:
            return connection.exec_driver_sql("SELECT generation FROM archive").scalar_one()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        with self._explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.IntegrityError:
            raise
        except DBAPIError as error:
            way_out = (
                "check that its disk has room and may be written"
                if self.is_sqlite
                else "check that the server runs, and MOMENTSEARCH_DATABASE_URL or catalog.url"
            )
            cause = first_line(error.orig or error)
            raise CatalogUnavailable(f"Cannot use the catalog, {self.name} ({cause}); {way_out}.") from error

    def _migrate(self) -> None:
        known = sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))
        with self.reading() as connection:
            versioned = sa.inspect(connection).has_table("alembic_version")
            found = versioned and connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        if found == known[-1]:
            return
        if found and found not in known:
            raise MomentSearchError(
                f"The catalog, {self.name}, has revision {found}, which is newer than this program's {known[-1]}; "
                "upgrade momentsearch."
            )
        from alembic import command, config

        with self.writing() as connection:
            if not self.is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(settings, "head")
            if not connection.scalar(sa.select(tables.archive.c.id)):
                connection.execute(tables.archive.insert().values(id=uuid.uuid4().hex, generation=0))

    def _pair_with(self, home: Path) -> str:
        """The vectors in a home folder mean nothing without their own catalog, nor the reverse."""
        stamp = self._stamp
        with self.reading() as connection:
            archive_id, used = connection.execute(sa.select(tables.archive.c.id, tables.archive.c.encoder_id)).one()
        stamped = stamp.read_text().strip() if stamp.exists() else None
        if self._paired and stamped != archive_id:
            if used or (stamped and (home / "features").exists()):
                raise MomentSearchError(
                    f"The catalog, {self.name}, and the home folder {home} belong to different archives; set "
                    "MOMENTSEARCH_HOME and MOMENTSEARCH_DATABASE_URL to a matching pair, or both to new ones."
                )
            self.archive_id = archive_id
            self.claim_home()
        return archive_id


def _parse(text: str) -> sa.URL:
    scheme, _, rest = text.strip().partition("://")
    if scheme.lower().partition("+")[0] not in ("postgres", "postgresql") or "://" not in text:
        raise UsageError("The database URL must look like postgresql://user:password@host:5432/name.")
    login, at, place = rest.partition("?")[0].rpartition("@")
    if at:  # people leave the @ in a password unescaped
        user, colon, password = login.partition(":")
        rest = (
            f"{quote(unquote(user))}{colon}{quote(unquote(password), safe='')}@{place}{rest[len(login + at + place) :]}"
        )
    try:
        return sa.make_url(f"postgresql+psycopg://{rest}")
    except (ArgumentError, ValueError) as error:
        raise UsageError("The database URL must look like postgresql://user:password@host:5432/name.") from error


def _postgresql_engine(url: sa.URL) -> sa.Engine:
    # Without these, a connection through a network that has gone away waits for hours.
    wanted = {"connect_timeout": 5, "keepalives_idle": 30, "keepalives_interval": 10, "tcp_user_timeout": 60_000}
    patience = {name: value for name, value in wanted.items() if name not in url.query}
    return sa.create_engine(url, pool_pre_ping=True, max_overflow=40, connect_args=patience)


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(url, max_overflow=-1, connect_args={"timeout": 60, "isolation_level": None})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA journal_mode = WAL")

    return engine
