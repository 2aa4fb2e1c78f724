"""Rows in files: JSON Lines coming in, and CSV going out."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from momentsearch.core.errors import UsageError
from momentsearch.core.files import read_text

_FAULTS_SHOWN = 20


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


def row_errors(path: Path, faults: Sequence[str]) -> UsageError:
    more = f"; and {len(faults) - _FAULTS_SHOWN} more" if len(faults) > _FAULTS_SHOWN else ""
    return UsageError(f"Nothing was taken from {path}: {'; '.join(faults[:_FAULTS_SHOWN])}{more}.")


def csv_rows(path: Path, columns: Mapping[str, Collection[str]]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row below the header with its number, as a spreadsheet counts. `columns` gives each column's names."""
    text = read_text(path)
    # The header is whichever row names the columns, under whichever separator makes it do so.
    for delimiter in ",;\t|":
        rows = enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1)
        with suppress(csv.Error):
            header = next((names for _, row in rows if columns.keys() <= set(names := named(row, columns))), None)
            if header:
                break
    else:
        raise UsageError(f"{path} has no header row with the columns {', '.join(columns)}.")
    if twice := [name for name in columns if header.count(name) > 1]:
        raise UsageError(f"{path} has two columns for {twice[0]}; remove one.")
    try:
        for number, row in rows:
            if any(cell.strip() for cell in row[len(header) :]):
                raise row_errors(path, [f"row {number}: more cells than the header; quote text with a '{delimiter}'"])
            if any(cell.strip() for cell in row) and named(row, columns) != header:
                yield number, dict(zip(header, row, strict=False))
    except csv.Error as error:
        raise row_errors(path, [str(error)]) from error


def named(headings: Iterable[str], columns: Mapping[str, Collection[str]]) -> list[str]:
    """Our name for each heading, however it is cased, spaced or punctuated."""
    plain = [re.sub(r"[\W_]+", "", heading.lower()) for heading in headings]
    return [next((name for name, others in columns.items() if key == name or key in others), key) for key in plain]
