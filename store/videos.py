"""Reads the catalog's videos, with all that is known of each."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal, cast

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


@dataclass(slots=True, eq=False)  # not frozen, which would make a hundred thousand of them three times as slow to read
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
    folder: tuple[str, str | None]
    """The indexed folder that it lies in, and that folder's zone."""

    @property
    def is_partial(self) -> bool:
        return bool(self.facts and self.facts.keyframes_only)

    @property
    def modified(self) -> float | None:
        return _modified(self.signature)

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


def read_videos(connection: sa.Connection, settings: Settings, previous: Iterable[Video] = ()) -> list[Video]:
    """`previous`, read with the same settings, saves working out again what has not changed."""
    homes, clocks = {row.id: row for row in connection.execute(sa.select(folders))}, Clocks(settings)
    own, earlier = videos.c, {video.path: video for video in previous}
    stored_facts = sa.cast(contents.c.facts, sa.Text)
    columns = own.id, own.path, own.folder_id, own.state, own.error, own.signature, own.content_id, contents.c.digest
    query = sa.select(*columns, stored_facts).select_from(videos.outerjoin(contents)).where(own.state != "removed")
    found = []
    # By stem, so that "a.mp4" comes before "a (1).mp4".
    for row in sorted(connection.execute(query).all(), key=lambda row: row[1].rpartition(".")):
        id_, path, folder_id, state, error, signature, content_id, digest, stored = row
        _, folder, timezone, offline = homes[folder_id]
        old = earlier.get(path)
        same_place = old and old.folder == (folder, timezone)
        setup = old.setup if old and same_place else clocks.setup(path, folder, timezone)
        facts = (
            old.facts
            if old and old.digest == digest and not old.is_partial
            else Facts(**json.loads(stored))
            if stored
            else None
        )
        searchable = state in ("indexed", "offline", "outage") and content_id is not None
        if offline and state != "missing":
            state, error = "offline", offline
        start, start_from = clocks.start(setup, facts, _modified(signature))
        shown = cast(State, "offline" if state == "outage" else state)
        found.append(
            Video(
                id_,
                path,
                shown,
                error,
                content_id,
                digest,
                facts,
                searchable,
                setup,
                start,
                start_from,
                signature,
                (folder, timezone),
            )
        )
    return found


def _modified(signature: str | None) -> float | None:
    return int(signature.split(":")[1]) / 1e9 if signature else None
