"""The record of every run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from momentsearch.core.errors import MomentSearchError, first_line
from momentsearch.store.catalog import Catalog
from momentsearch.store.tables import runs

_KEPT = 1000


@dataclass(frozen=True, slots=True)
class RunStatus:
    started: str
    ended: str | None
    outcome: str
    """running, done, partial, failed or interrupted"""
    error: str | None
    report: dict[str, Any] | None
    night: str | None
    """The local time at which it was due, if a schedule started it."""


def read_runs(catalog: Catalog, limit: int, *, only_nights: bool = False) -> list[RunStatus]:
    """The newest first."""
    query = sa.select(runs).where(runs.c.night.is_not(None) if only_nights else sa.true())
    alive = catalog.has_writer()
    with catalog.reading() as connection:
        rows = connection.execute(query.order_by(runs.c.id.desc()).limit(limit)).all()
    alive = alive or (any(row.outcome == "running" for row in rows) and catalog.has_writer())
    return [
        RunStatus(
            started=row.started.astimezone().isoformat(timespec="seconds"),
            ended=row.ended and row.ended.astimezone().isoformat(timespec="seconds"),
            outcome="interrupted" if row.outcome == "running" and not alive else row.outcome,
            error=row.error,
            report=row.report,
            night=row.night,
        )
        for row in rows
    ]


@contextmanager
def on_record(catalog: Catalog, report: Any, night: str | None) -> Iterator[None]:
    """For the sole writer. Until the block has ended well, the run cannot look finished."""
    with catalog.writing() as connection:
        connection.execute(runs.update().where(runs.c.outcome == "running").values(outcome="interrupted"))
        begin = runs.insert().values(started=datetime.now(UTC), outcome="running", night=night)
        run_id = connection.execute(begin.returning(runs.c.id)).scalar_one()
        connection.execute(
            runs.delete().where(runs.c.id <= run_id - _KEPT, runs.c.started < datetime.now(UTC) - timedelta(366))
        )

    def end(outcome: str, error: str | None = None) -> None:
        values = dict(ended=datetime.now(UTC), outcome=outcome, error=error, report=asdict(report))
        with catalog.writing() as connection:
            connection.execute(runs.update().where(runs.c.id == run_id).values(values))

    try:
        yield
    except BaseException as error:
        with suppress(MomentSearchError):
            end("failed" if isinstance(error, Exception) else "interrupted", first_line(error))
        raise
    end("done" if report.complete else "partial")
