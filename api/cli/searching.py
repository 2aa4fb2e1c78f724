"""The search command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import momentsearch
from momentsearch.cli.output import Json, note, print_json, print_moments, say
from momentsearch.core.errors import UsageError
from momentsearch.core.files import typed_path
from momentsearch.core.places import default_home
from momentsearch.core.spans import duration
from momentsearch.core.tabular import json_lines, write_csv
from momentsearch.core.times import parse_position
from momentsearch.remote import LARGEST_UPLOAD, MOST_RESULTS, running_server

if TYPE_CHECKING:
    from momentsearch.search.request import SearchOptions
    from momentsearch.search.results import SearchResult

_GAPS_SHOWN = 3
_COLUMNS = "video", "camera", "start_s", "end_s", "start_time", "score", "weak", "text"


def search(
    words: Annotated[list[str] | None, typer.Argument(metavar="QUERY", help="What to find.")] = None,
    queries: Annotated[Path | None, typer.Option(help="JSON Lines with a query field; one result a line.")] = None,
    limit: Annotated[int | None, typer.Option(help="How many moments.")] = None,
    camera: Annotated[str | None, typer.Option(help="Only this camera.")] = None,
    video: Annotated[str | None, typer.Option(help="Only this file, or those below this folder.")] = None,
    since: Annotated[str | None, typer.Option(help='Such as "2026-03-09 08:00", yesterday or "2 hours ago".')] = None,
    until: Annotated[str | None, typer.Option(help="A day alone includes that day.")] = None,
    hours: Annotated[str | None, typer.Option(help="Such as 22:00-06:00.")] = None,
    weekdays: Annotated[str | None, typer.Option(help="Such as mon-fri, or sat,sun.")] = None,
    source: Annotated[str | None, typer.Option(help="Only picture, speech or screen.")] = None,
    zone: Annotated[str | None, typer.Option(help="A part of the picture: X0,Y0,X1,Y1 as fractions.")] = None,
    image: Annotated[Path | None, typer.Option(help="An example picture, alone or with words.")] = None,
    like: Annotated[str | None, typer.Option(metavar="VIDEO@TIME", help="An example from the archive.")] = None,
    region: Annotated[str | None, typer.Option(help="The part of the example that matters: X0,Y0,X1,Y1.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every confident match, in time order.")] = False,
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Also answer it on each run's new footage.")] = None,
    reranker: Annotated[str | None, typer.Option(help="auto, acrn, lnet or none.")] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Score every candidate, without FAISS.")] = False,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Find the moments that a sentence describes. It may say "A but not B", or "A, then B within 60 s"."""
    if (queries and (words or save)) or not (words or queries or image or like):
        raise UsageError(
            'Give either a query, as in `momentsearch search "a red car"`, --queries FILE or --image FILE.'
        )
    if as_json and as_csv:
        raise UsageError("Choose either --json or --csv.")
    texts = _read_queries(queries) if queries else [" ".join(words or [])]
    fits_a_server = (
        save is None
        and (limit or 0) <= MOST_RESULTS
        and not (image and image.is_file() and image.stat().st_size > LARGEST_UPLOAD // 2)
    )
    with (fits_a_server and running_server(typed_path(default_home()))) or momentsearch.Archive.open() as archive:
        options: SearchOptions = {"camera": camera, "video": video, "zone": zone, "image": image, "region": region}
        options |= {"since": since, "until": until, "hours": hours, "weekdays": weekdays, "source": source}
        if like:
            path, at, time = like.rpartition("@")
            if not at:
                raise UsageError("Write --like as a video and a time in it, such as yard/a.mp4@1:05.")
            options["like"] = archive.moment(path, parse_position(time))
        if save is not None:
            assert isinstance(archive, momentsearch.Archive)
            archive.saved.add(save, texts[0], **options)
        options |= {"limit": limit, "every": every, "reranker": reranker, "exact": exact}
        for number, text in enumerate(texts):
            result = archive.search(text, **options)
            if as_json:
                print_json(result.to_dict())
            elif as_csv:
                rows = [[text, *(getattr(moment, column) for column in _COLUMNS)] for moment in result.moments]
                write_csv(sys.stdout, rows if number else [["query", *_COLUMNS], *rows])
            else:
                _print(result, with_query=bool(queries), every=every)


def _read_queries(path: Path) -> list[str]:
    from momentsearch.search.request import checked_query

    texts = []
    for number, row in json_lines(path):
        if not isinstance(text := row.get("query"), str):
            raise UsageError(f'{path}, line {number}: no "query" text; write lines like {{"query": "a red car"}}.')
        try:
            checked_query(text)
        except UsageError as error:
            raise UsageError(f"{path}, line {number}: {error}") from error
        texts.append(text)
    if not texts:
        raise UsageError(f'{path} holds no query; write lines like {{"query": "a red car"}}.')
    return texts


def _print(result: "SearchResult", *, with_query: bool, every: bool) -> None:
    coverage = result.coverage
    if with_query:
        say(f"# {result.query}")
    print_moments(result.moments)
    if not coverage.searched_s:
        note("No indexed footage passes the filters; `momentsearch status` shows what there is.")
    elif every:
        note(f"Confident matches in {duration(coverage.searched_s)} of footage: {result.count}.")
    elif all(moment.weak for moment in result.moments):
        note("No confident match" + (": these are only the nearest moments." if result.moments else "."))
    if coverage.videos_not_searched:
        unplaced = f", with {duration(coverage.without_clock_s)} that has no clock time" * bool(
            coverage.without_clock_s
        )
        note(f"Videos not searched: {coverage.videos_not_searched}{unplaced}. `momentsearch status` says why.")
    if coverage.partial_s:
        note(f"Only keyframes are indexed so far in {duration(coverage.partial_s)}, so brief things may be missed.")
    for gap in coverage.gaps[:_GAPS_SHOWN]:
        note(f"Not recorded: {gap.camera}, {gap.start_time} to {gap.end_time}.")
    if coverage.gap_count > _GAPS_SHOWN:
        note(f"There are {coverage.gap_count} gaps in all; --json lists the longest.")
