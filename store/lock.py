"""One writer at a time, on one host or on several that share PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from momentsearch.core.errors import Busy

_KEY = 0x6D6F6D02
_BUSY = "Another run is changing this archive; wait for it to end."
_TAKEN = sa.text(
    f"SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = {_KEY} AND granted"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


class WriterLock:
    """A file lock and, since network disks may not honour that, one in PostgreSQL. Both end when their holder dies."""

    def __init__(self, home: Path, postgresql: sa.Engine | None) -> None:
        self._path, self._engine = home / "writer.lock", postgresql
        self._holder: int | None = None
        self._session: sa.Connection | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        """The thread that holds it may take it again."""
        if self._holder == threading.get_ident():
            yield
            return
        with ExitStack() as taken:
            try:
                taken.enter_context(FileLock(self._path, timeout=0.2))
            except Timeout:
                raise Busy(_BUSY) from None
            taken.callback(self._let_go)
            self._take_session()
            self._holder = threading.get_ident()
            yield

    def confirm(self) -> None:
        """Before each of the holder's writes. A dropped connection took the lock, and another may have it now."""
        if self._engine and self._holder == threading.get_ident():
            with suppress(sa.exc.SQLAlchemyError):
                if self._session and self._session.scalar(sa.select(1)):
                    return
            self._end_session()
            self._take_session()

    def is_taken(self) -> bool:
        try:
            with FileLock(self._path, timeout=0):
                pass
        except Timeout:
            return True
        if self._engine is None:
            return False
        with self._engine.connect() as connection:
            return bool(connection.scalar(_TAKEN))

    def _take_session(self) -> None:
        if self._engine:
            self._session = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            if not self._session.scalar(sa.select(sa.func.pg_try_advisory_lock(_KEY))):
                self._end_session()
                raise Busy(_BUSY)

    def _end_session(self) -> None:
        if session := self._session:
            self._session = None
            with suppress(sa.exc.SQLAlchemyError):
                session.execute(sa.select(sa.func.pg_advisory_unlock_all()))
            session.invalidate()
            session.close()

    def _let_go(self) -> None:
        self._holder = None
        self._end_session()
