"""Stored transcripts: the words of one content from one origin, and their passages' vectors."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from momentsearch.core.files import atomically, require_format
from momentsearch.core.transcripts import Line
from momentsearch.store.tables import texts

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Text:
    """What the catalog knows of one video's words from one source."""

    video_id: int
    source: str
    recipe: str
    """Names everything that went into it. While it stands, the stage is not run again."""
    origin: str | None = None
    """subtitles, speech or screen; None where there are no words."""
    key: str | None = None
    shard: str | None = None
    error: str | None = None
    failures: int = 0


def read_texts(connection: sa.Connection, *, only_with_words: bool = False) -> dict[tuple[int, str], Text]:
    query = sa.select(texts).where(texts.c.key.is_not(None) if only_with_words else sa.true())
    return {(row[0], row[1]): Text(*row) for row in connection.execute(query)}


class Transcript:
    """Its key is its content's digest, its origin, and a hash of what else went into it, joined by hyphens."""

    def __init__(self, home: Path, key: str) -> None:
        self.key, self.path = key, words_folder(home, key.partition("-")[0]) / f"{key}.json"
        self.source = "screen" if "-screen-" in key else "speech"

    def read(self) -> tuple[list[Line], float]:
        """The lines so far, and the seconds that they cover. A damaged file counts as none, and is made again."""
        try:
            stored = json.loads(self.path.read_bytes())
            require_format(self.path, stored["format"], FORMAT)
            if stored["checksum"] != _checksum(stored["covered_s"], stored["lines"]):
                return [], 0.0
        except (FileNotFoundError, ValueError, KeyError):
            return [], 0.0
        return [Line(*line) for line in stored["lines"]], stored["covered_s"]

    def write(self, lines: list[Line], covered_s: float) -> None:
        for stale in self.path.parent.glob(f"{self.key}.*.npz"):
            stale.unlink()
        with atomically(self.path) as scratch:
            rows = [[line.start_s, line.end_s, line.text, line.group] for line in lines]
            scratch.write_text(
                json.dumps(
                    {"format": FORMAT, "checksum": _checksum(covered_s, rows), "covered_s": covered_s, "lines": rows}
                )
            )

    def erase(self) -> None:
        for path in self.path.parent.glob(f"{self.key}.*"):
            path.unlink()

    def vectors_path(self, embedder_id: str) -> Path:
        return self.path.with_name(f"{self.key}.{embedder_id}.npz")


def erase_origin(home: Path, digest: str, origin: str) -> None:
    for path in words_folder(home, digest).glob(f"{digest}-{origin}-*"):
        path.unlink()


def _checksum(*parts: object) -> int:
    return zlib.crc32(json.dumps(parts).encode())


def words_folder(home: Path, digest: str) -> Path:
    return home / "words" / digest[:2] / digest
