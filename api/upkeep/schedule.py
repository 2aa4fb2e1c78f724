"""Starts each night once, whichever process or host comes first."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self

import sqlalchemy as sa

from momentsearch.context import Context
from momentsearch.core.clock import zone_named
from momentsearch.core.errors import Busy, MomentSearchError
from momentsearch.core.files import printable
from momentsearch.core.settings import NightSettings
from momentsearch.core.timetable import Timetable
from momentsearch.indexer.report import IndexReport, Progress
from momentsearch.store.tables import folders, runs
from momentsearch.upkeep.nights import Night, run_night, tell

if TYPE_CHECKING:
    from momentsearch.archive import Archive

log = logging.getLogger(__name__)

_MOST_TRIES = 3  # of a night that is killed each time
_ALIVE_S = 180


def next_night(settings: NightSettings) -> str | None:
    zone = zone_named(settings.timezone)
    due = Timetable(settings.at).after(datetime.now(zone)).replace(tzinfo=zone) if settings.at else None
    return due.astimezone(UTC).astimezone(zone).isoformat(timespec="seconds") if due else None


def is_scheduled(home: Path) -> bool:
    """Whether some process is watching the clock."""
    with suppress(OSError):
        return time.time() - (home / "schedule-alive").stat().st_mtime < _ALIVE_S
    return False


def owed_night(context: Context) -> datetime | None:
    """The time at which the latest night was due, if it has yet to be run."""
    if not context.settings.night.at:
        return None
    due = _latest(context.settings.night)
    its = (runs.c.night == f"{due:%Y-%m-%dT%H:%M}") | (
        runs.c.night.is_not(None) & runs.c.started.between(due, datetime.now(UTC))
    )
    with context.catalog.reading() as connection:
        outcomes = connection.scalars(sa.select(runs.c.outcome).where(its)).all()
        existed = connection.scalar(sa.select(runs.c.id).where(runs.c.started < min(due, datetime.now(UTC))).limit(1))
        has_folders = connection.scalar(sa.select(folders.c.id).limit(1))
    unfinished = len(outcomes) < _MOST_TRIES and set(outcomes) <= {"interrupted", "running"}
    return due if existed and has_folders and unfinished else None


def _latest(settings: NightSettings) -> datetime:
    return Timetable(settings.at).latest(datetime.now(zone := zone_named(settings.timezone))).replace(tzinfo=zone)


class _Closing(KeyboardInterrupt):
    """Ends a night as an interrupted one, which the next start takes up."""


class Schedule:
    """As a context, it runs in the background."""

    def __init__(self, archive: "Archive", context: Context, on_progress: Callable[[Progress], None] | None) -> None:
        self._archive, self._context, self._on_progress = archive, context, on_progress
        self._closing = threading.Event()
        self._told: object = None

    def __enter__(self) -> Self:
        from apscheduler.schedulers.background import BackgroundScheduler

        # It asks each minute what is due, so that a machine that was late or asleep misses nothing.
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        self._scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
        for job in (self._beat, self.run_if_due) if self._context.settings.night.at else ():
            self._scheduler.add_job(job, "cron", second=0, next_run_time=datetime.now(UTC))
        self._scheduler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._scheduler.shutdown()

    def run_if_due(self) -> Night | None:
        """Runs the latest night if nobody has. However many were missed, that is one."""
        settings = self._context.settings.night
        try:
            night = self._run()
        except (MomentSearchError, OSError) as error:
            night = Night("failed", [str(error)], IndexReport())
        # One that cannot even get on record is tried each minute, and told once.
        if night and (outcome := (_latest(settings), night.outcome)) != self._told:
            self._told = outcome
            log.info("The night is %s. %s", night.outcome, " ".join(map(printable, night.problems)))
            tell(settings.webhook, night)
        return night

    def _run(self) -> Night | None:
        if owed_night(self._context) is None and not self._killed():
            return None
        try:
            with self._context.catalog.sole_writer():
                if self._killed():
                    with self._context.catalog.writing() as connection:
                        connection.execute(
                            runs.update().where(runs.c.outcome == "running").values(outcome="interrupted")
                        )
                    tell(
                        self._context.settings.night.webhook, Night("failed", ["The night was killed."], IndexReport())
                    )
                if (owed := owed_night(self._context)) is None:
                    return None
                return run_night(self._archive, self._context, f"{owed:%Y-%m-%dT%H:%M}", self._advance)
        except (Busy, _Closing):
            return None

    def _killed(self) -> bool:
        """True of a night that another process is running too, but then the lock is not to be had."""
        with self._context.catalog.reading() as connection:
            return bool(
                connection.scalar(sa.select(runs.c.id).where(runs.c.outcome == "running", runs.c.night.is_not(None)))
            )

    def _advance(self, progress: Progress) -> None:
        if self._closing.is_set():
            raise _Closing
        if self._on_progress:
            self._on_progress(progress)

    def _beat(self) -> None:
        with suppress(OSError):
            (self._context.home / "schedule-alive").touch()
