"""Reads the catalog's videos, with all that is known of each."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import sqlalchemy as sa

from momentsearch.core.clock import iso
from momentsearch.core.errors import NotFound
from momentsearch.core.facts import Facts, Source
from momentsearch.core.files import digest as digest_of
from momentsearch.core.files import signature_of
from momentsearch.core.settings import Settings
from momentsearch.store.clocks import Clocks, Setup
from momentsearch.store.tables import contents, folders, videos

State = Literal["indexed", "pending", "failed", "offline", "missing"]


@dataclass(frozen=True, slots=True, eq=False)
class Video:
    id: int
    path: str
    state: State
    error: str | None
    content_id: int | None
    digest: str | None
    facts: Facts | None
    searchable: bool
    """An offline video that was indexed still answers searches."""
    setup: Setup
    start: float | None
    """The clock time of its first frame, in seconds since 1970."""
    start_from: str
    signature: str | None
    """Its size and times when it was read."""

    @property
    def camera(self) -> str:
        return self.setup.camera

    @property
    def duration_s(self) -> float:
        return self.facts.duration_s if self.facts else 0.0

    def source(self) -> Source:
        if self.facts is None or not Path(self.path).is_file():
            raise NotFound(f"{self.path} cannot be read now; check that its folder is online.")
        if not _still_holds(self.path, signature_of(os.stat(self.path)), self.signature, self.digest):  # noqa: PTH116
            raise NotFound(f"{self.path} was overwritten after it was indexed, and that footage is gone.")
        return Source(Path(self.path), self.facts.origin_s, self.facts.regular)

    def clock_time(self, time_s: float) -> str | None:
        return None if self.start is None else iso(self.start + time_s, self.setup.zone)


@lru_cache(maxsize=256)
def _still_holds(path: str, now: str, then: str | None, digest: str | None) -> bool:
    """A file that was only touched, or has grown, still starts with the bytes that were indexed."""
    return now == then or digest_of(Path(path), size=int((then or "0").partition(":")[0])) == digest


def read_videos(connection: sa.Connection, settings: Settings) -> list[Video]:
    homes, clocks = {row.id: row for row in connection.execute(sa.select(folders))}, Clocks(settings)
    columns = videos.c.id, videos.c.path, videos.c.folder_id, videos.c.state, videos.c.error, videos.c.signature
    query = sa.select(*columns, videos.c.content_id, contents.c.digest, contents.c.facts)
    rows = connection.execute(query.select_from(videos.outerjoin(contents))).all()
    found = []
    # By stem, so that "a.mp4" comes before "a (1).mp4".
    for id_, path, folder_id, state, error, signature, content_id, digest, stored in sorted(
        rows, key=lambda row: row[1].rpartition(".")
    ):
        folder, facts = homes[folder_id], stored and Facts(**stored)
        offline, setup = folder.offline and state != "missing", clocks.setup(path, folder.path, folder.timezone)
        modified = signature and int(signature.split(":")[1]) / 1e9
        searchable = state in ("indexed", "offline") and content_id is not None
        if offline:
            state, error = "offline", folder.offline
        start, start_from = clocks.start(setup, facts, modified)
        found.append(
            Video(id_, path, state, error, content_id, digest, facts, searchable, setup, start, start_from, signature)
        )
    return found
