"""Compares the folders with the catalog, to find what a run has to read and what is gone."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from momentsearch.core.errors import UsageError
from momentsearch.core.files import typed_path
from momentsearch.core.places import model_cache
from momentsearch.indexer.scan import Entry, Listing, scan
from momentsearch.store.catalog import Catalog
from momentsearch.store.clocks import is_within
from momentsearch.store.tables import contents, folders, placements, videos

MOST_FAILURES = 3


@dataclass(frozen=True, slots=True)
class Task:
    entry: Entry
    video_id: int
    known_digest: str | None
    """Of the content that the catalog has for this path."""
    untouched: bool
    """The file is as it was, so known_digest holds without reading it."""
    folder: str
    known_size: int = 0


@dataclass
class Survey:
    tasks: list[Task] = field(default_factory=list)
    unchanged: int = 0
    set_aside: int = 0
    vanished: dict[int, str] = field(default_factory=dict)
    """The id and path of each video that is no longer where it was."""
    offline: dict[str, str] = field(default_factory=dict)
    present: set[str] = field(default_factory=set)
    subtitles: list[Entry] = field(default_factory=list)


def remember(catalog: Catalog, given: Sequence[Path], timezone: str | None) -> list[int]:
    """The ids of the folders that a run over `given` covers: all of them, if it names none."""
    with catalog.writing() if timezone is None else catalog.publishing() as connection:
        known = {row.path: row.id for row in connection.execute(sa.select(folders))}
        if not given and not known:
            raise UsageError("No folder has been indexed yet; name one, as in `momentsearch index ~/recordings`.")
        chosen = set() if given else set(known.values())
        for folder in given:
            path = str(typed_path(folder))
            path = next((old for old in known if os.path.realpath(old) == os.path.realpath(path)), path)
            if Path(path).is_file():
                raise UsageError(f"{path} is a file; name the folder that holds it.")
            if path not in known and not Path(path).is_dir():
                raise UsageError(f"The folder {path} does not exist; check its name, and that its disk is mounted.")
            # Part of a remembered folder is not a folder of its own: that would rename its cameras.
            outer = max((old for old in known if is_within(path, old)), key=len, default=None)
            if timezone is not None and outer not in (None, path):
                raise UsageError(
                    f"{path} is part of {outer}; give it a zone of its own under [folders] in config.toml."
                )
            if outer is None:
                outer = path
                known[path] = connection.execute(
                    folders.insert().values(path=path).returning(folders.c.id)
                ).scalar_one()
            chosen |= {known[outer], *(id_ for old, id_ in known.items() if is_within(old, path))}
        if timezone is not None:
            connection.execute(folders.update().where(folders.c.id.in_(chosen)).values(timezone=timezone))
    return sorted(chosen)


def survey(catalog: Catalog, home: Path, folder_ids: Sequence[int], encoder_id: str, *, retry: bool) -> Survey:
    with catalog.reading() as connection:
        remembered = connection.execute(sa.select(folders)).all()
    found = Survey()
    for folder in remembered:
        if folder.id in folder_ids:
            others = [Path(other.path) for other in remembered if other is not folder]
            ours = [home / part for part in ("cache", "features", "index", "clips")]
            listing = scan(folder.path, leave_out=[*others, *ours, model_cache()])
            _compare(catalog, folder, listing, encoder_id, retry, found)
    found.tasks.sort(key=lambda task: -task.entry.modified_ns)
    return found


def _compare(catalog: Catalog, folder: sa.Row, listing: Listing, encoder_id: str, retry: bool, found: Survey) -> None:
    placed = sa.and_(placements.c.content_id == contents.c.id, placements.c.encoder_id == encoder_id)
    columns = videos.c.path, videos.c.id, videos.c.state, videos.c.signature, videos.c.failures
    query = sa.select(*columns, contents.c.digest, contents.c.size, placements.c.shard).where(
        videos.c.folder_id == folder.id
    )
    with catalog.reading() as connection:
        rows = connection.execute(query.select_from(videos.outerjoin(contents).outerjoin(placements, placed)))
        known = {row[0]: row for row in rows}

    offline = listing.unreadable.get(folder.path)
    if not offline and not listing.entries and any(row.state != "missing" for row in known.values()):
        offline = "It is empty, as an unmounted disk is"
    offline = offline and f"{offline}; its videos stay searchable until it is back."
    if offline != folder.offline:
        with catalog.publishing() as connection:
            connection.execute(folders.update().where(folders.c.id == folder.id).values(offline=offline))
    if offline:
        found.offline[folder.path] = offline
        return

    found.present |= {entry.path for entry in listing.entries}
    found.subtitles += listing.subtitles
    new = []
    for entry in listing.entries:
        if (row := known.pop(entry.path, None)) is None:
            new.append(entry)
            continue
        _, video_id, state, signature, failures, digest, size, shard = row
        untouched = signature == entry.signature
        if untouched and state == "indexed" and shard:
            found.unchanged += 1
        elif untouched and state == "failed" and failures >= MOST_FAILURES and not retry:
            found.set_aside += 1
        else:
            found.tasks.append(Task(entry, video_id, digest, untouched and digest is not None, folder.path, size or 0))
    unreachable = []
    for path, row in known.items():
        if blocked := next((place for place in listing.unreadable if is_within(path, place)), None):
            found.offline[blocked] = f"{listing.unreadable[blocked]}; its videos stay searchable until it is back."
            if row.state == "indexed":
                unreachable.append({"video": row.id, "cause": found.offline[blocked]})
        elif row.state != "missing":
            found.vanished[row.id] = path
    for path, cause in listing.unreadable.items():
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where permission is denied
            found.offline.setdefault(path, f"{cause}.")
    if new or unreachable:
        _record(catalog, folder, new, unreachable, found)


def _record(catalog: Catalog, folder: sa.Row, new: list[Entry], unreachable: list[dict], found: Survey) -> None:
    now = datetime.now(UTC)
    with catalog.publishing() as connection:
        if unreachable:
            change = videos.update().where(videos.c.id == sa.bindparam("video"))
            connection.execute(
                change.values(state="offline", error=sa.bindparam("cause"), state_since=now), unreachable
            )
        if new:
            rows = [dict(folder_id=folder.id, path=e.path, state="pending", state_since=now, failures=0) for e in new]
            ids = {
                row.path: row.id
                for row in connection.execute(videos.insert().returning(videos.c.path, videos.c.id), rows)
            }
            found.tasks += [Task(entry, ids[entry.path], None, False, folder.path) for entry in new]
