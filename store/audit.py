"""Who searched, viewed and exported what."""

import logging
import threading
import time
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from momentsearch.store.catalog import Catalog, CatalogUnavailable
from momentsearch.store.tables import audit

log = logging.getLogger(__name__)

_WRITE_AFTER_S = 0.25
_ONE_VIEW_S = 60.0


@dataclass(frozen=True, slots=True)
class AuditLine:
    at: datetime
    who: str
    action: str
    detail: str


class AuditLog:
    """Lines are written a moment later, so that a search never waits for a run that holds the catalog."""

    def __init__(self, catalog: Catalog, keep_days: int) -> None:
        self._catalog, self._keep = catalog, timedelta(keep_days)
        self._waiting: list[AuditLine] = []
        self._viewed: dict[tuple[str, str], float] = {}
        self._lock, self._writing = threading.Lock(), threading.Lock()

    def record(self, who: str, action: str, detail: str) -> None:
        with self._lock:
            if action == "view":  # a player asks for one video many times over
                now = time.monotonic()
                self._viewed = {key: at for key, at in self._viewed.items() if now - at < _ONE_VIEW_S}
                if self._viewed.setdefault((who, detail), now) != now:
                    return
            else:
                self._viewed = {key: at for key, at in self._viewed.items() if key[0] != who}
            self._waiting.append(AuditLine(datetime.now(UTC), who, action, detail))
            if len(self._waiting) == 1:
                self._write_in(_WRITE_AFTER_S)

    def newest(self, limit: int, *, who: str | None = None, skip: int = 0) -> list[AuditLine]:
        self.flush()
        query = sa.select(audit.c.at, audit.c.who, audit.c.action, audit.c.detail).order_by(audit.c.id.desc())
        with self._catalog.reading() as connection:
            rows = connection.execute((query.filter_by(who=who) if who else query).offset(skip).limit(limit))
            return [AuditLine(*row) for row in rows]

    def flush(self) -> None:
        with self._writing:
            with self._lock:
                lines, self._waiting = self._waiting, []
            if not lines:
                return
            try:
                with self._catalog.writing() as connection:
                    connection.execute(audit.insert(), [asdict(line) for line in lines])
                    connection.execute(audit.delete().where(audit.c.at < datetime.now(UTC) - self._keep))
            except CatalogUnavailable as error:
                log.warning("%s The audit log is held until it answers.", error)
                with self._lock:
                    self._waiting[:0] = lines
                    self._write_in(30)

    def _write_in(self, seconds: float) -> None:
        timer = threading.Timer(seconds, self.flush)
        timer.daemon = True
        timer.start()
