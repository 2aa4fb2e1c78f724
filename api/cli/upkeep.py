"""The commands that keep an archive well."""

import signal
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import momentsearch
from momentsearch.cli.output import PARTLY_DONE, Json, note, print_json, progress_bar, say
from momentsearch.core.errors import UsageError
from momentsearch.core.files import typed_path
from momentsearch.core.places import default_home

_COUNTED = {"frames_encoded": "pictures embedded", "footage_s": "s of footage"}


def schedule(
    once: Annotated[bool, typer.Option("--once", help="Run one night now and exit, as from cron.")] = False,
    as_json: Json = False,
) -> None:
    """Run each night when it is due, without a server."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with momentsearch.Archive.open() as archive:
        if not once:
            if not (due := archive.status(videos=False).next_night):
                raise UsageError("The night is turned off; set night.at in config.toml, or give --once.")
            note(f"The next night is at {due}. Ctrl-C stops.")
            with suppress(KeyboardInterrupt), archive.upkeep.schedule():
                threading.Event().wait()
            return
        with progress_bar() as show:
            night = archive.upkeep.night(lambda now: show(now.fraction, f"{now.stage} {now.files_done}/{now.files}"))
    for problem in night.problems:
        note(problem)
    print_json(asdict(night)) if as_json else say(f"The night is {night.outcome}.")
    raise typer.Exit(1 if night.outcome == "failed" else PARTLY_DONE * bool(night.problems))


def runs(limit: Annotated[int, typer.Option(min=1, max=10**6)] = 20, as_json: Json = False) -> None:
    """Show the record of runs, the newest first."""
    with momentsearch.Archive.open() as archive:
        record = archive.upkeep.runs(limit)
    if as_json:
        return print_json([asdict(run) for run in record])
    for run in record:
        counts = ", ".join(
            f"{value} {_COUNTED.get(name, name).replace('_', ' ')}"
            for name, value in (run.report or {}).items()
            if value and isinstance(value, int | float)
        )
        say(f"{run.started}  {'night' if run.night else 'run':5}  {run.outcome:11}  {run.error or counts}")


def verify(
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild what is derived.")] = False,
    sources: Annotated[bool, typer.Option("--sources", help="Also read every video, and compare its hash.")] = False,
    as_json: Json = False,
) -> None:
    """Check the stored files' checksums, and the catalog against the files."""
    with momentsearch.Archive.open() as archive:
        faults = archive.upkeep.verify(repair=repair, sources=sources)
    left = sum(not fault.repaired for fault in faults)
    if as_json:
        print_json({"ok": not left, "faults": [asdict(fault) for fault in faults]})
    else:
        for fault in faults:
            say(f"{'Repaired' if fault.repaired else 'Fault'}: {fault.path}: {fault.problem}")
        say(f"Faults: {left}.{' --repair rebuilds what is derived.' * (not repair)}" if left else "All is sound.")
    raise typer.Exit(min(left, 1))


def backup(
    output: Annotated[Path, typer.Argument(help="The zip to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace it if it exists.")] = False,
    as_json: Json = False,
) -> None:
    """Save all but the videos themselves. A server or a run may go on meanwhile."""
    with momentsearch.Archive.open() as archive:
        made = archive.upkeep.backup(output, overwrite=overwrite)
    print_json(asdict(made)) if as_json else say(
        " ".join([f"Saved {made.videos} videos' records to {made.path}.", *made.notes])
    )


def restore(
    backup: Path,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the archive that is there.")] = False,
    as_json: Json = False,
) -> None:
    """Fill the home and its catalog, SQLite or PostgreSQL, from a backup."""
    made = momentsearch.Archive.restore(backup, replace=replace)
    print_json(asdict(made)) if as_json else say(" ".join([f"Restored {made.videos} videos.", *made.notes]))


def remove(
    paths: Annotated[list[str] | None, typer.Argument(help="Videos or folders.")] = None,
    camera: Annotated[str | None, typer.Option(help="All that this camera has now.")] = None,
    cases: Annotated[bool, typer.Option("--cases", help="Delete their clips in cases too.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Let the next run index removed files again.")] = False,
    as_json: Json = False,
) -> None:
    """Erase all that was derived from videos, and keep them out of later runs. The files are not touched."""
    with momentsearch.Archive.open() as archive:
        if undo:
            if camera is not None:
                raise UsageError("--undo takes paths, or nothing for all.")
            count = archive.upkeep.readmit(*paths or [])
            return print_json({"videos": count}) if as_json else say(f"The next run takes {count} files again.")
        removed = archive.upkeep.remove(*paths or [], camera=camera, cases=cases)
    for path in removed.copies:
        note(f"The same footage is still indexed as {path}.")
    if removed.clips_kept:
        note(f"Clips kept in cases: {removed.clips_kept}. `momentsearch case delete` deletes them.")
    print_json(asdict(removed)) if as_json else say(
        f"Videos erased: {removed.videos}." + "".join(f" Forgot {path}." for path in removed.folders)
    )


def doctor(as_json: Json = False) -> None:
    """Check the machine and the archive, and say what to fix."""
    from momentsearch.upkeep.doctor import examine

    findings = examine(typed_path(default_home()))
    if as_json:
        print_json({"findings": [asdict(finding) for finding in findings]})
    for finding in () if as_json else findings:
        say(f"{finding.level:8} {finding.topic:12} {finding.text}")
    raise typer.Exit(int(any(finding.level == "error" for finding in findings)))
