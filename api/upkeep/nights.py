"""The nightly job: a run, saved searches, training where there is something new, and word of how it went."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import TYPE_CHECKING

import sqlalchemy as sa

from momentsearch.context import Context
from momentsearch.core.clock import zone_named
from momentsearch.core.errors import Busy, MomentSearchError, UsageError, first_line
from momentsearch.core.files import printable
from momentsearch.core.timetable import Timetable
from momentsearch.indexer.report import IndexReport, Progress, TimeIsUp
from momentsearch.store.tables import runs, verdicts

if TYPE_CHECKING:
    from momentsearch.archive import Archive
    from momentsearch.indexer.run import Run

log = logging.getLogger(__name__)

_LEAST_FOOTAGE_S = 1800


@dataclass(frozen=True, slots=True)
class Night:
    outcome: str
    """done, partial or failed"""
    problems: list[str]
    report: IndexReport


def run_night(archive: "Archive", context: Context, due: str, on_progress: Callable[[Progress], None] | None) -> Night:
    """Raises only Busy. Any other failure is in what it returns, and on record."""
    from momentsearch.indexer.run import Plan

    settings = context.settings.night
    zone, stop_at = zone_named(settings.timezone), None
    if settings.stop_by:
        stop_at = Timetable(settings.stop_by).after(datetime.now(zone)).replace(tzinfo=zone).timestamp()
    run = context.run(Plan(night=due, stop_at=stop_at, on_progress=on_progress))
    try:
        with run.recorded() as report:
            context.answer_saved(run)
            if settings.train and not report.left:
                with run.step("training"), suppress(TimeIsUp):
                    _train(archive, context, run, on_progress)
        night = Night("done" if report.complete else "partial", problems_in(asdict(report)), report)
    except Busy:
        raise
    except Exception as error:  # nobody is watching, so even a fault of our own has to be told
        log.error("The night failed: %s", error, exc_info=not isinstance(error, MomentSearchError))
        night = Night("failed", [f"{first_line(error)}.", *problems_in(asdict(run.report))], run.report)
    return night


def problems_in(report: dict) -> list[str]:
    problems = [f"{path} is offline: {cause}" for path, cause in report.get("offline", {}).items()]
    problems += [
        f"The camera {name} has had no new file since {last}." for name, last in report.get("quiet_cameras", {}).items()
    ]
    if failures := report.get("failures"):
        problems.append("Files that failed: {}, such as {}: {}".format(len(failures), *next(iter(failures.items()))))
    return problems + [f"It stopped at its time, with {report.get('left')} files left."] * bool(report.get("left"))


def tell(webhook: str, night: Night) -> None:
    """Counts and causes go out, and no footage, query or word."""
    if not webhook:
        return
    import httpx

    counts = {name: value for name, value in asdict(night.report).items() if isinstance(value, int | float)}
    problems = [printable(problem) for problem in night.problems[:20]]
    # A chat would read a file's name as markup, so the line for it holds no text of users'.
    line = f"momentsearch: the night is {night.outcome}, with {len(night.problems)} problems."
    message = {"text": line, "outcome": night.outcome, "problems": problems, "counts": counts}
    for pause_s in 1, 5, 0:
        try:
            httpx.post(webhook, json=message, timeout=10).raise_for_status()
            return
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            log.warning("The webhook was not reached (%s).", type(error).__name__)  # its address is a secret
            time.sleep(pause_s)


def _train(archive: "Archive", context: Context, run: "Run", on_progress: Callable[[Progress], None] | None) -> None:
    with context.catalog.reading() as connection:
        newest_verdict = connection.scalar(sa.select(sa.func.max(verdicts.c.created)))
        reports = connection.scalars(
            sa.select(runs.c.report).where(runs.c.night.is_not(None)).order_by(runs.c.id.desc()).limit(30)
        )
        before = next((report["trained_on"] for report in reports if report and report.get("trained_on")), [0.0, 0.0])
    footage_s = sum(video.duration_s for video in context.searcher.videos() if video.searchable)
    now, run.report.trained_on = [newest_verdict.timestamp() if newest_verdict else 0, footage_s], before

    def step(fraction: float, label: str) -> None:
        if on_progress:
            on_progress(Progress(0, 1, fraction, run.report.footage_s, label, "training"))
        run.check_time()

    if now[0] > before[0] or footage_s >= max(2 * before[1], _LEAST_FOOTAGE_S):
        try:
            run.report.training = archive.train(on_progress=step).reason
        except UsageError as error:
            run.report.training = str(error)
        run.report.trained_on = now
