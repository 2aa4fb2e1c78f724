"""Reads the catalog's videos, with all that is known of each."""

import os
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from momentsearch.core.facts import Facts
from momentsearch.store.tables import contents, folders, videos

State = Literal["indexed", "pending", "failed", "offline", "missing"]


@dataclass(frozen=True, slots=True)
class Video:
    id: int
    path: str
    camera: str
    state: State
    error: str | None
    content_id: int | None
    digest: str | None
    facts: Facts | None
    searchable: bool
    """An offline video that was indexed still answers searches."""


def read_videos(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> list[Video]:
    homes = {row.id: row for row in connection.execute(sa.select(folders))}
    columns = videos.c.id, videos.c.path, videos.c.folder_id, videos.c.state, videos.c.error, videos.c.content_id
    query = sa.select(*columns, contents.c.digest, contents.c.facts).select_from(videos.outerjoin(contents))
    found = []
    for id_, path, folder_id, state, error, content_id, digest, facts in connection.execute(
        query.where(*where).order_by(videos.c.path)
    ):
        folder = homes[folder_id]
        offline = folder.offline and state != "missing"
        found.append(
            Video(
                id=id_,
                path=path,
                camera=camera_of(path, folder.path),
                state="offline" if offline else state,
                error=folder.offline if offline else error,
                content_id=content_id,
                digest=digest,
                facts=facts and Facts(**facts),
                searchable=state in ("indexed", "offline") and content_id is not None,
            )
        )
    return found


def camera_of(path: str, folder: str) -> str:
    """The first folder below the indexed one, or the indexed one's own name for a file directly in it."""
    first, more, _ = path[len(folder) :].lstrip(os.sep).partition(os.sep)
    return first if more else folder.rpartition(os.sep)[2]


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
