"""The commands that hand results on: clips, transcripts, and what saved searches found."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

import momentsearch
from momentsearch.cli.output import Json, note, print_json, print_moments, say
from momentsearch.core.errors import MomentSearchError, UsageError
from momentsearch.core.files import printable
from momentsearch.core.spans import clock_face
from momentsearch.core.times import parse_position
from momentsearch.core.transcripts import exported


def export(
    output: Annotated[Path, typer.Option(help="The MP4 file to write; for a case, the zip.")],
    video: Annotated[str | None, typer.Argument(help="An indexed video: its path, or the end of it.")] = None,
    start: Annotated[
        str | None, typer.Option("--start", "--since", help="Seconds or h:mm:ss; with --camera, a clock time.")
    ] = None,
    end: Annotated[
        str | None, typer.Option("--end", "--until", help="It may lie beyond the file, in the camera's next ones.")
    ] = None,
    camera: Annotated[str | None, typer.Option(help="In place of a video: what this camera recorded.")] = None,
    case: Annotated[str | None, typer.Option(help="In place of a clip: this case, with a report.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")] = False,
    as_json: Json = False,
) -> None:
    """Cut a clip to the frame, with its sound; or pack a case."""
    if [video, camera, case].count(None) != 2 or [start, end].count(None) != 2 * (case is not None):
        raise UsageError("Give a VIDEO or a --camera, with --start and --end; or a --case alone.")
    with momentsearch.Archive.open() as archive:
        if case is not None:
            path = archive.cases.export(case, output, overwrite=overwrite)
            return print_json({"path": str(path)}) if as_json else say(f"Saved the case to {path}.")
        if video is not None:
            clip = archive.export(video, parse_position(start), parse_position(end), output, overwrite=overwrite)
        else:
            clip = archive.export_camera(camera or "", start or "", end or "", output, overwrite=overwrite)
    for line in clip.notes:
        note(line)
    print_json(asdict(clip)) if as_json else say(f"Saved {clip.duration_s:g} s to {clip.path}.")


def saved(
    name: Annotated[str | None, typer.Argument(help="Show what is new for this one; with none, list them.")] = None,
    seen: Annotated[bool, typer.Option("--seen", help="Mark what is shown as seen.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Show what was seen before too.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Forget the search and what it found.")] = False,
    as_json: Json = False,
) -> None:
    """Show what saved searches found in new footage. `search --save NAME` makes one."""
    with momentsearch.Archive.open() as archive:
        if name is None and (seen or remove):
            raise UsageError("Name the saved search.")
        if name is None:
            searches = archive.saved.all()
            if as_json:
                return print_json([asdict(search) for search in searches])
            for search in searches:
                say(
                    f"{search.new:4} new  {search.name}: {search.query}"
                    + (f" ({search.error})" if search.error else "")
                )
        elif remove:
            archive.saved.remove(name)
        else:
            moments = archive.saved.moments(name, seen_too=everything, mark_seen=seen)
            print_json({"moments": [asdict(moment) for moment in moments]}) if as_json else print_moments(moments)


def transcript(
    video: Annotated[str, typer.Argument(help="An indexed video: its path, or the end of it.")],
    kind: Annotated[str, typer.Option("--format", help="srt, vtt or txt.")] = "txt",
    chapters: Annotated[bool, typer.Option("--chapters", help="Its slides' titles, in place of what is said.")] = False,
    track: Annotated[int, typer.Option(min=0, help="Which of several subtitle tracks, from 0.")] = 0,
) -> None:
    """Print what is said in a video, or its slides as chapters."""
    if kind not in ("srt", "vtt", "txt"):
        raise UsageError(f"There is no format '{kind}'; choose srt, vtt or txt.")
    with momentsearch.Archive.open() as archive:
        lines = archive.chapters(video) if chapters else archive.transcript(video, track=track)
    if not lines:
        lacking = "slides" if chapters else f"track {track}" if track else "speech"
        raise MomentSearchError(f"{video} has no {lacking} indexed; see `momentsearch status`.")
    starts = [f"{clock_face(line.start_s)} " * (chapters and kind == "txt") for line in lines]
    lines = [replace(line, text=printable(at + line.text)) for at, line in zip(starts, lines, strict=True)]
    print(exported(lines, kind, chapters=chapters), end="")
