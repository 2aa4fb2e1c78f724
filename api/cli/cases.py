"""The commands that keep cases."""

from dataclasses import asdict
from typing import Annotated

import typer

import momentsearch
from momentsearch.cli.output import Json, group, note, print_json, say
from momentsearch.core.spans import clock_face
from momentsearch.core.times import parse_position

app = group("Keep moments in cases. `export --case` packs one.")


@app.command("list")
def list_cases(as_json: Json = False) -> None:
    """Show every case, after the number of its moments."""
    with momentsearch.Archive.open() as archive:
        cases = archive.cases.all()
    if as_json:
        return print_json([asdict(case) for case in cases])
    for case in cases:
        say(f"{len(case.moments):4}  {case.name}")


@app.command()
def show(name: str, as_json: Json = False) -> None:
    """Show a case's moments."""
    with momentsearch.Archive.open() as archive:
        case = archive.cases.get(name)
    if as_json:
        return print_json(asdict(case))
    for moment in case.moments:
        span = f"{clock_face(moment.start_s)}-{clock_face(moment.end_s)}"
        say(f"{moment.id:4}  {span:17}  {moment.camera}  {moment.video}  {' '.join(moment.note.split())}")


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="A case of a new name is made.")],
    video: Annotated[str, typer.Argument(help="An indexed video: its path, or the end of it.")],
    start: Annotated[str, typer.Option(help="Seconds, or h:mm:ss.")],
    end: Annotated[str, typer.Option()],
    text: Annotated[str, typer.Option("--note")] = "",
) -> None:
    """Add a moment, and store its clip."""
    with momentsearch.Archive.open() as archive:
        start_s, end_s = parse_position(start), parse_position(end)
        gaps = archive.cut(video, start_s, end_s).notes
        added = archive.cases.add(name, archive.moment(video, start_s, end_s), note=text)
    for line in gaps:
        note(line)
    say(f"Stored {added.clip_name} as moment {added.id}.")


@app.command()
def delete(
    name: str, moment: Annotated[int | None, typer.Option(help="Only this one, as `show` numbers it.")] = None
) -> None:
    """Delete a case, or one of its moments, with the stored clips."""
    with momentsearch.Archive.open() as archive:
        if moment is None:
            archive.cases.remove(name)
        elif moment in [own.id for own in archive.cases.get(name).moments]:
            archive.cases.drop(moment)
        else:
            raise momentsearch.UsageError(f"The case '{name}' has no moment {moment}.")
