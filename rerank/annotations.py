"""Reads the annotations of TACoS, DiDeMo, Charades-STA and QVHighlights as their makers publish them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from momentsearch.core.errors import UsageError, first_line
from momentsearch.core.files import read_text
from momentsearch.core.spans import Span
from momentsearch.core.tabular import json_lines, row_errors

_DIDEMO_SEGMENT_S = 5

Entry = tuple[str, str, str, list[Any], dict[str, Any]]
"""Where it stands, the query, the video, its pairs of times, and other fields."""


@dataclass(frozen=True, slots=True)
class Annotation:
    query: str
    video: str
    spans: list[Span]
    by_annotators: bool = False
    fold: int | None = None
    duration_s: float | None = None

    @property
    def agreed(self) -> Span:
        """The span to train on: the one that overlaps the others most."""
        return max(self.spans, key=lambda span: sum(span.iou(other) for other in self.spans))


def read_annotations(path: Path) -> list[Annotation]:
    found, faults = [], []
    try:
        for place, query, video, pairs, extra in _entries(path):
            try:
                found.append(Annotation(query, video, [Span(float(a), float(b)) for a, b in pairs], **extra))
            except ValueError as error:
                faults.append(f"{place}: {first_line(error)}")
    except (KeyError, TypeError, AttributeError, json.JSONDecodeError) as error:
        raise UsageError(
            f"{path} is not in the format of TACoS, DiDeMo, Charades-STA or QVHighlights ({first_line(error)})."
        ) from error
    if faults or not found:
        raise row_errors(path, faults or ["it holds no annotation"])
    return found


def _entries(path: Path) -> Iterator[Entry]:
    text = read_text(path).strip()
    if not text.startswith(("{", "[")):
        return _charades(text)
    if path.suffix.lower() == ".jsonl":
        return _lines(path)
    return _tacos(loaded) if isinstance(loaded := json.loads(text), dict) else _didemo(loaded)


def _charades(text: str) -> Iterator[Entry]:
    for number, line in enumerate(text.split("\n"), 1):
        head, _, query = line.partition("##")
        if line.strip():
            video, *times = head.split() or [""]
            yield f"line {number}", query.strip(), video, [times], {}


def _tacos(videos: dict[str, Any]) -> Iterator[Entry]:
    for video, about in videos.items():
        for number, (frames, query) in enumerate(zip(about["timestamps"], about["sentences"], strict=True), 1):
            pair, duration_s = [frame / about["fps"] for frame in frames], about["num_frames"] / about["fps"]
            yield f"{video}, sentence {number}", query, video, [pair], {"duration_s": duration_s}


def _didemo(rows: list[Any]) -> Iterator[Entry]:
    for number, row in enumerate(rows, 1):
        pairs = [(first * _DIDEMO_SEGMENT_S, (last + 1) * _DIDEMO_SEGMENT_S) for first, last in row["times"]]
        extra = {"by_annotators": True, "duration_s": row["num_segments"] * _DIDEMO_SEGMENT_S}
        yield f"entry {number}", row["description"], row["video"], pairs, extra


def _lines(path: Path) -> Iterator[Entry]:
    """QVHighlights, or the same with a list of moments and a fold."""
    for number, row in json_lines(path):
        if "vid" in row:
            yield f"line {number}", row["query"], row["vid"], row["relevant_windows"], {"duration_s": row["duration"]}
        else:
            pairs = [(moment["start_s"], moment["end_s"]) for moment in row["moments"]]
            extra = {"fold": row.get("fold"), "duration_s": row.get("duration_s")}
            yield f"line {number}", row["query"], row["moments"][0]["video"], pairs, extra
