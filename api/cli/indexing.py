"""The commands that fill an archive and report on it."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import momentsearch
from momentsearch.cli.output import PARTLY_DONE, Json, note, print_json, progress_bar, say
from momentsearch.core.spans import duration


def index(
    folders: Annotated[list[Path] | None, typer.Argument(help="With none, all remembered folders.")] = None,
    timezone: Annotated[str | None, typer.Option(help="The zone of the times in the file names.")] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Try files that were set aside again.")] = False,
    accept_missing: Annotated[
        bool, typer.Option("--accept-missing", help="What looks like an outage is a deletion.")
    ] = False,
    stop_by: Annotated[str | None, typer.Option(help="A time of day; the next run goes on from there.")] = None,
    keyframes_first: Annotated[
        bool, typer.Option("--keyframes-first", help="Make a backlog searchable early, in part.")
    ] = False,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Decode and embed on this Ray cluster.")] = None,
    as_json: Json = False,
) -> None:
    """Index what is new or changed in the folders, and remember them."""
    with momentsearch.Archive.open() as archive, progress_bar() as show:
        report = archive.index(
            *folders or [],
            timezone=timezone,
            retry=retry,
            accept_missing=accept_missing,
            stop_by=stop_by,
            keyframes_first=keyframes_first,
            ray=ray,
            on_progress=lambda p: show(p.fraction, f"{p.stage} {p.files_done}/{p.files}, {Path(p.current).name[:40]}"),
        )
        named = archive.settings.cameras or archive.settings.folders
        for name in archive.status(videos=False).unused_settings if named else ():
            note(f"[{name}] in config.toml fits no video; check its spelling.")
    for label, causes in ("Failed", report.failures), ("In part", report.warnings), ("Offline", report.offline):
        for path, cause in causes.items():
            note(f"{label}: {path}: {cause}")
    if report.set_aside:
        note(f"{report.set_aside} set aside after failing three times; --retry tries again.")
    for camera, last in report.quiet_cameras.items():
        note(f"Quiet: the camera {camera} has had no new file since {last}.")
    if report.too_old:
        note(f"{report.too_old} passed over, since their names or times are older than keep_days.")
    if report.left:
        note(f"Stopped at its time, with {report.left} files left.")
    for name, count in report.new_for_saved.items():
        note(f"Saved search {name}: {count} new.")
    if as_json:
        print_json(asdict(report))
    else:
        names = "added", "changed", "moved", "unchanged", "missing", "failed", "erased"
        counts = ", ".join(f"{getattr(report, name)} {name}" for name in names if getattr(report, name))
        say(
            f"{counts or 'No video found'}. Read {duration(report.footage_s)} of footage in {duration(report.seconds)}."
        )
    if not report.complete:
        raise typer.Exit(PARTLY_DONE)


def status(
    videos: Annotated[bool, typer.Option("--videos", help="List every video, not only those with a problem.")] = False,
    as_json: Json = False,
) -> None:
    """Show what is indexed, what is not and why, and the code paths in use."""
    with momentsearch.Archive.open() as archive:
        state = archive.status()
    if as_json:
        return print_json(state.to_dict())
    counts = ", ".join(f"{count} {name}" for name, count in state.counts.items())
    lines = [
        ("Home", state.home),
        ("Catalog", state.catalog),
        ("Encoder", f"{state.encoder}, {state.encoder_runtime}, about {state.samples_per_minute} samples a minute"),
        ("Index", state.index_runtime),
        ("Reranker", state.reranker + (f", with {state.reranker_weights}" if state.reranker_weights else "")),
        ("Videos", f"{counts}; {duration(state.footage_s)}" if counts else "none yet; run `momentsearch index FOLDER`"),
        *(("Folder", f.path + (f" (offline: {f.offline})" if f.offline else "")) for f in state.folders),
    ]
    lines += [("Unused", f"[{name}] in config.toml fits no video") for name in state.unused_settings]
    if run := state.last_run:
        lines.append(("Last run", f"{run.started}, {run.outcome}" + (f": {run.error}" if run.error else "")))
    if night := state.last_night:
        lines.append(("Night", f"the last, of {night.started}, is {night.outcome}"))
    if state.next_night:
        lines.append(
            (
                "Night",
                f"the next is at {state.next_night}" + ", if `serve` or `schedule` runs then" * (not state.scheduled),
            )
        )
    lines += [("Problem", problem) for problem in state.problems]
    if clocks := Counter(video.start_time_from.partition(":")[0] for video in state.videos):
        lines.append(
            (
                "Clock",
                ", ".join(
                    f"{count} {name if name == 'unknown' else f'from the {name}'}" for name, count in clocks.items()
                ),
            )
        )
    for video in state.videos:
        if videos or (video.error and video.state != "offline") or ":" in video.start_time_from:
            clock = (
                f"{video.start_time}, from the {video.start_time_from}"
                if video.start_time
                else f"start {video.start_time_from}"
            )
            lines.append((video.state, f"{video.path} ({clock})" + (f": {video.error}" if video.error else "")))
        lines += [(source, f"{video.path}: {words.error}") for source, words in video.words.items() if words.error]
    for label, text in lines:
        say(f"{label:9} {text}")
