"""What someone should look at. It costs the same for an archive of any size, since every page shows it."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from momentsearch.context import Context
from momentsearch.store.clocks import is_within
from momentsearch.store.runs import RunStatus, read_runs
from momentsearch.store.tables import folders
from momentsearch.upkeep.nights import problems_in
from momentsearch.upkeep.schedule import is_scheduled, owed_night

_LATE = timedelta(minutes=10)


def last_runs(context: Context) -> tuple[RunStatus | None, RunStatus | None]:
    """The last of all, and the last night. Their details may name any camera."""
    found = (next(iter(read_runs(context.catalog, 1, only_nights=nights)), None) for nights in (False, True))
    last, night = (replace(run, error=None, report=None) if run and context.caller.cameras else run for run in found)
    return last, night


def problems_of(context: Context) -> list[str]:
    last, night = last_runs(context)
    problems = [
        f"The last {name}, of {run.started}, {'failed' if run.outcome == 'failed' else 'was interrupted'}"
        + (f": {run.error}." if run.error else ".")
        for name, run in {"run": last if last != night else None, "night": night}.items()
        if run and run.outcome in ("failed", "interrupted")
    ]
    expected = last and last.outcome != "running" and (night or is_scheduled(context.home))
    if expected and (owed := owed_night(context)) and datetime.now(UTC) - owed > _LATE:
        problems.append(f"The night of {owed:%Y-%m-%d %H:%M} has not run.")
    if context.caller.cameras:
        return problems
    # A run over one folder says nothing of the others, so the catalog is asked too.
    report = dict(last.report or {}) if last else {}
    with context.catalog.reading() as connection:
        known = dict(connection.execute(sa.select(folders.c.path, folders.c.offline)).all())
    offline = (known | report.get("offline", {})).items()
    report["offline"] = {path: why for path, why in offline if why and any(is_within(path, own) for own in known)}
    return problems + problems_in(report)
