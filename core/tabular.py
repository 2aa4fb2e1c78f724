"""Rows in files: JSON Lines coming in, and CSV going out."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from momentsearch.core.errors import UsageError
from momentsearch.core.files import read_text


def json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line number."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line.strip())
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise UsageError(f"{path}, line {number}: not a JSON object; write one whole object on each line.")
        yield number, row


def write_csv(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    csv.writer(file, lineterminator="\n").writerows([_inert(cell) for cell in row] for row in rows)


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    runs = isinstance(cell, str) and (cell.lstrip()[:1] in tuple("=+-@") or cell[:1] in ("\t", "\r"))
    return f"'{cell}" if runs else cell
