"""Reads a file of labels for an archive's videos."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from momentsearch.core.errors import UsageError, first_line
from momentsearch.core.files import read_text
from momentsearch.core.spans import Span
from momentsearch.core.tabular import csv_rows, json_lines, named, row_errors
from momentsearch.core.times import parse_position
from momentsearch.search.naming import video_at
from momentsearch.search.request import checked_query, tidy
from momentsearch.store.verdicts import Verdict
from momentsearch.store.videos import Video

_COLUMNS = {
    "query": {"text", "sentence", "description", "caption"},
    "video": {"file", "filename", "path", "videofile", "videopath"},
    "start": {"starts", "startsec", "startseconds", "starttime", "from"},
    "end": {"ends", "endsec", "endseconds", "endtime", "to"},
}


def read_labels(path: Path, videos: list[Video]) -> list[Verdict]:
    """Every row, or an error that names each row at fault."""
    labels, faults, find = [], [], cache(partial(video_at, videos))
    for place, row in _rows(path):
        try:
            if absent := [column for column in _COLUMNS if row.get(column) is None or not str(row[column]).strip()]:
                raise UsageError(f"no {absent[0]}")
            video = find(str(row["video"]).strip())
            span = Span(parse_position(row["start"]), parse_position(row["end"]))
            if span.start_s >= (duration_s := video.duration_s) or span.end_s > duration_s + 2:
                raise UsageError(f"{span.start_s:g} to {span.end_s:g} s runs past the video's end at {duration_s:g} s")
            labels.append(Verdict(tidy(checked_query(str(row["query"]))), video.id, span, right=True))
        except UsageError as error:
            faults.append(f"{place}: {first_line(error)}")
    if faults or not labels:
        raise row_errors(path, faults or ["it holds no label"])
    return labels


def _rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    if not read_text(path).lstrip().startswith(("{", "[")):
        yield from ((f"row {number}", row) for number, row in csv_rows(path, _COLUMNS))
        return
    for number, row in json_lines(path):
        for moment in moments if isinstance(moments := row.get("moments"), list) else [{}]:
            whole = row | (moment if isinstance(moment, dict) else {})
            yield f"line {number}", dict(zip(named(whole, _COLUMNS), whole.values(), strict=True))
