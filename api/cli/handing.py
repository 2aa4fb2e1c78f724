"""The commands that hand results on: clips, and what saved searches found."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import momentsearch
from momentsearch.cli.output import Json, note, print_json, print_moments, say
from momentsearch.core.errors import UsageError
from momentsearch.core.times import parse_position


def export(
    video: Annotated[str, typer.Argument(help="An indexed video: its path, or the end of it.")],
    start: Annotated[str, typer.Option(help="Seconds, or h:mm:ss.")],
    end: Annotated[str, typer.Option(help="It may lie beyond the file, in the camera's next ones.")],
    output: Annotated[Path, typer.Option(help="The MP4 file to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")] = False,
    as_json: Json = False,
) -> None:
    """Cut a clip to the frame, with its sound."""
    with momentsearch.Archive.open() as archive:
        clip = archive.export(video, parse_position(start), parse_position(end), output, overwrite=overwrite)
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
