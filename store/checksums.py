"""The sizes and checksums of the files in a shard's folder."""

import json
from collections.abc import Callable
from pathlib import Path

from momentsearch.core.files import digest

_NAME = "checksums.json"


def write_checksums(folder: Path) -> None:
    sums = {
        path.name: [path.stat().st_size, digest(path)] for path in folder.iterdir() if not path.name.startswith(".")
    }
    (folder / _NAME).write_text(json.dumps(sums))


def has_all_files(folder: Path) -> bool:
    """Without reading them."""
    return _agrees(folder, lambda path, size, _: path.stat().st_size == size)


def is_unchanged(folder: Path) -> bool:
    return _agrees(folder, lambda path, _, own: digest(path) == own)


def _agrees(folder: Path, check: Callable[[Path, int, str], bool]) -> bool:
    """A shard of format 1 has no checksums, and passes."""
    try:
        return all(check(folder / name, *own) for name, own in json.loads((folder / _NAME).read_text()).items())
    except (OSError, ValueError, TypeError):
        return folder.is_dir() and not (folder / _NAME).exists()
