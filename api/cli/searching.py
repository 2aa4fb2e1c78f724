"""The search command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import momentsearch
from momentsearch.cli.output import Json, note, print_json, say
from momentsearch.core.errors import UsageError
from momentsearch.core.spans import clock_face
from momentsearch.core.tabular import json_lines, write_csv

if TYPE_CHECKING:
    from momentsearch.search.results import SearchResult

_COLUMNS = "video", "camera", "start_s", "end_s", "start_time", "score", "weak", "text"


def search(
    words: Annotated[list[str] | None, typer.Argument(metavar="QUERY", help="What to find.")] = None,
    queries: Annotated[Path | None, typer.Option(help="JSON Lines with a query field; one result a line.")] = None,
    limit: Annotated[int | None, typer.Option(help="How many moments.")] = None,
    camera: Annotated[str | None, typer.Option(help="Only this camera.")] = None,
    video: Annotated[str | None, typer.Option(help="Only this file, or those below this folder.")] = None,
    reranker: Annotated[str | None, typer.Option(help="auto, acrn, lnet or none.")] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Score every candidate, without FAISS.")] = False,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Find the moments that a sentence describes."""
    if bool(words) == bool(queries):
        raise UsageError('Give either a query, as in `momentsearch search "a red car"`, or --queries FILE.')
    if as_json and as_csv:
        raise UsageError("Choose either --json or --csv.")
    texts = _read_queries(queries) if queries else [" ".join(words or [])]
    with momentsearch.Archive.open() as archive:
        for number, text in enumerate(texts):
            result = archive.search(text, limit=limit, camera=camera, video=video, reranker=reranker, exact=exact)  # type: ignore[arg-type]
            if as_json:
                print_json(result.to_dict())
            elif as_csv:
                rows = [[text, *(getattr(moment, column) for column in _COLUMNS)] for moment in result.moments]
                write_csv(sys.stdout, rows if number else [["query", *_COLUMNS], *rows])
            else:
                _print(result, with_query=bool(queries))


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


def _print(result: "SearchResult", *, with_query: bool) -> None:
    if with_query:
        say(f"# {result.query}")
    if not result.moments:
        note(
            "Nothing to search yet; run `momentsearch index FOLDER`."
            if not result.coverage.searched_s
            else "No moment."
        )
    for moment in result.moments:
        span = f"{clock_face(moment.start_s)}-{clock_face(moment.end_s)}"
        say(f"{moment.score:.2f} {'weak' if moment.weak else '':4}  {span:19}  {moment.camera}  {moment.video}")
    if result.moments and all(moment.weak for moment in result.moments):
        note("No confident match: these are only the nearest moments.")
    if skipped := result.coverage.videos_not_searched:
        note(f"Videos not searched: {skipped}. `momentsearch status` says why.")
