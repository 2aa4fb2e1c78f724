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


class _Closing(KeyboardInterrupt):
    """Ends a night as an interrupted one, which the next start takes up."""


class Schedule:
    """As a context, it runs in the background."""

    def __init__(self, archive: "Archive", context: Context, on_progress: Callable[[Progress], None] | None) -> None:
        self._archive, self._context, self._on_progress = archive, context, on_progress
        self._closing, self._told = threading.Event(), ""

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
        settings, night = self._context.settings.night, None
        due = Timetable(settings.at).latest(datetime.now(zone := zone_named(settings.timezone)))
        name = due.isoformat(timespec="minutes")
        try:
            if self._is_owed(name, due.replace(tzinfo=zone)):
                with self._context.catalog.sole_writer():
                    if self._is_owed(name, due.replace(tzinfo=zone)):
                        night = run_night(self._archive, self._context, name, self._advance)
                        log.info(
                            "The night of %s is %s. %s", name, night.outcome, " ".join(map(printable, night.problems))
                        )
        except (Busy, _Closing):
            return None
        except (MomentSearchError, OSError) as error:  # tried again in a minute, and told once
            if self._told != name:
                log.error("The night of %s cannot start: %s", name, error)
                tell(settings.webhook, night := Night("failed", [str(error)], IndexReport()))
            self._told = name
        return night

    def _is_owed(self, name: str, due: datetime) -> bool:
        with self._context.catalog.reading() as connection:
            outcomes = connection.scalars(sa.select(runs.c.outcome).where(runs.c.night >= name)).all()
            existed = connection.scalar(sa.select(runs.c.id).where(runs.c.started < due).limit(1))
            has_folders = connection.scalar(sa.select(folders.c.id).limit(1))
        return (
            bool(existed and has_folders)
            and len(outcomes) < _MOST_TRIES
            and set(outcomes) <= {"interrupted", "running"}
        )

    def _advance(self, progress: Progress) -> None:
        if self._closing.is_set():
            raise _Closing
        if self._on_progress:
            self._on_progress(progress)

    def _beat(self) -> None:
        with suppress(OSError):
            (self._context.home / "schedule-alive").touch()
