"""Checksums of the files in a shard's folder."""

import json
from pathlib import Path

from momentsearch.core.files import digest

_NAME = "checksums.json"


def write_checksums(folder: Path) -> None:
    sums = {path.name: digest(path) for path in folder.iterdir() if not path.name.startswith(".")}
    (folder / _NAME).write_text(json.dumps(sums))


def is_unchanged(folder: Path) -> bool | None:
    """None for a shard that has no checksums, as the first release wrote them."""
    try:
        return all(digest(folder / name) == own for name, own in json.loads((folder / _NAME).read_text()).items())
    except (OSError, ValueError):
        return None if folder.is_dir() and not (folder / _NAME).exists() else False
