"""Compares the folders with the catalog, to find what a run has to read and what is gone."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import sqlalchemy as sa

from momentsearch.core.errors import UsageError
from momentsearch.core.files import typed_path
from momentsearch.core.places import model_cache
from momentsearch.core.settings import Settings
from momentsearch.indexer.scan import Entry, Listing, scan
from momentsearch.store.catalog import Catalog
from momentsearch.store.clocks import Clocks, is_within
from momentsearch.store.tables import IS_PARTIAL, contents, folders, placements, videos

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
    forerunner_digest: str | None = None
    """For a new file: of the vanished one that it may be, finished and renamed."""


@dataclass
class Survey:
    tasks: list[Task] = field(default_factory=list)
    unchanged: int = 0
    set_aside: int = 0
    too_old: int = 0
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


class Surveyor:
    def __init__(
        self, catalog: Catalog, home: Path, settings: Settings, encoder_id: str, *, retry: bool, accept_missing: bool
    ) -> None:
        self._catalog, self._home, self._settings, self._encoder_id = catalog, home, settings, encoder_id
        self._retry, self._accept_missing = retry, accept_missing
        self._clocks, self._now, self._found = Clocks(settings), time.time(), Survey()
        sections = *settings.cameras.values(), *settings.folders.values()
        self._retains = bool(settings.retention.keep_days or any(own.keep_days for own in sections))

    def survey(self, folder_ids: Sequence[int]) -> Survey:
        with self._catalog.reading() as connection:
            remembered = connection.execute(sa.select(folders)).all()
        for folder in (folder for folder in remembered if folder.id in folder_ids):
            # Only those inside it: looking at another that is on a dead mount would take this one down too.
            others = [
                Path(other.path) for other in remembered if other is not folder and is_within(other.path, folder.path)
            ]
            ours = [self._home / part for part in ("cache", "features", "index", "clips", "replaced-clips")]
            leave_out = [*others, *ours, model_cache()]
            self._compare(
                folder, scan(folder.path, leave_out=leave_out, timeout_s=self._settings.index.decoder_timeout_s)
            )
        self._found.tasks.sort(key=self._recorded, reverse=True)
        return self._found

    def _recorded(self, task: Task) -> float:
        """Copying resets a file's own time, so the one in its name comes first."""
        named = self._clocks.setup(task.entry.path, task.folder, None).named_start
        return named.timestamp() if named else task.entry.modified_ns / 1e9

    def _known(self, folder: sa.Row) -> dict[str, sa.Row]:
        placed = sa.and_(placements.c.content_id == contents.c.id, placements.c.encoder_id == self._encoder_id)
        columns = videos.c.path, videos.c.id, videos.c.state, videos.c.signature, videos.c.failures
        query = sa.select(*columns, contents.c.digest, contents.c.size, placements.c.shard, IS_PARTIAL).where(
            videos.c.folder_id == folder.id
        )
        with self._catalog.reading() as connection:
            rows = connection.execute(query.select_from(videos.outerjoin(contents).outerjoin(placements, placed)))
            return {row[0]: row for row in rows}

    def _compare(self, folder: sa.Row, listing: Listing) -> None:
        known, found = self._known(folder), self._found
        if self._is_offline(folder, listing, known):
            return
        found.present |= {entry.path for entry in listing.entries}
        found.subtitles += listing.subtitles
        new, followed, latest_ns = [], [], dict[str, int]()
        for entry in listing.entries:
            row = known.pop(entry.path, None)
            if row and entry.modified_ns > latest_ns.get(place := entry.path.rpartition(os.sep)[0], 0):
                latest_ns[place] = entry.modified_ns
            if row and row[3] == entry.signature and row[2] == "indexed" and row[7] and not row[8]:
                found.unchanged += 1
            elif self._retains and self._clocks.setup(entry.path, folder.path, folder.timezone).has_expired(
                entry.modified_ns / 1e9, self._now
            ):
                found.too_old += 1
            elif row is None and (id_ := self._removed_before_moving(entry)):
                followed.append({"video": id_, "place": entry.path})
            elif row is None:
                new.append(entry)
            else:
                self._judge(folder, entry, row)
        unreachable = []
        for path, row in known.items():
            if blocked := next((place for place in listing.unreadable if is_within(path, place)), None):
                found.offline[blocked] = f"{listing.unreadable[blocked]}; its videos stay searchable until it is back."
                if row.state == "indexed":
                    unreachable.append({"video": row.id, "cause": found.offline[blocked]})
            elif row.state not in ("missing", "removed"):
                found.vanished[row.id] = path
        for path, cause in listing.unreadable.items():
            if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where permission is denied
                found.offline.setdefault(path, f"{cause}.")
        if followed:
            with self._catalog.writing() as connection:
                change = videos.update().where(videos.c.id == sa.bindparam("video"))
                connection.execute(change.values(path=sa.bindparam("place"), folder_id=folder.id), followed)
        if new or unreachable:
            _record(self._catalog, folder, new, unreachable, found, _last_written(known.values(), latest_ns))

    @cached_property
    def _removed(self) -> dict[tuple[str, ...], list[sa.Row]]:
        found, query = defaultdict(list), sa.select(videos.c.id, videos.c.path, videos.c.signature)
        with self._catalog.reading() as connection:
            for row in connection.execute(query.where(videos.c.state == "removed", videos.c.signature.is_not(None))):
                found[_likeness(row.path, row.signature)].append(row)
        return found

    def _removed_before_moving(self, entry: Entry) -> int | None:
        """The video that this file was, if it was removed from the archive and has since gone to another folder."""
        rows = self._removed.get(_likeness(entry.path, entry.signature), [])
        if row := next((row for row in rows if not os.path.exists(row.path)), None):  # noqa: PTH110
            rows.remove(row)
        return row.id if row else None

    def _judge(self, folder: sa.Row, entry: Entry, row: sa.Row) -> None:
        untouched = row.signature == entry.signature
        signatures = row.signature or entry.signature, entry.signature
        if row.state == "removed" and len({_likeness(entry.path, own) for own in signatures}) == 1:
            return  # it stays out until other footage takes its name
        if untouched and row.state == "failed" and row.failures >= MOST_FAILURES and not self._retry:
            self._found.set_aside += 1
        else:
            self._found.tasks.append(
                Task(entry, row.id, row.digest, untouched and row.digest is not None, folder.path, row.size or 0)
            )

    def _is_offline(self, folder: sa.Row, listing: Listing, known: dict[str, sa.Row]) -> bool:
        cause = listing.unreadable.get(folder.path)
        emptied = not listing.entries and any(row.state not in ("missing", "removed") for row in known.values())
        if not cause and emptied and not self._accept_missing:
            cause = "It is empty, as an unmounted disk is"
        if (offline := cause and f"{cause}; its videos stay searchable until it is back.") != folder.offline:
            with self._catalog.publishing() as connection:
                connection.execute(folders.update().where(folders.c.id == folder.id).values(offline=offline))
        if offline:
            self._found.offline[folder.path] = offline
        return bool(offline)


def _likeness(path: str, signature: str) -> tuple[str, ...]:
    """What a move keeps: the name, the size and the time of writing."""
    return path.rpartition(os.sep)[2], *signature.split(":")[:2]


def _last_written(vanished: Iterable[sa.Row], latest_ns: dict[str, int]) -> dict[str, sa.Row]:
    """For each folder whose newest file has vanished, that file: a recorder may rename one when it is finished."""
    found = {}
    for row in (row for row in vanished if row.digest and row.signature):
        if (at := int(row.signature.split(":")[1])) >= latest_ns.get(place := row.path.rpartition(os.sep)[0], 0):
            found[place], latest_ns[place] = row, at
    return found


def _record(
    catalog: Catalog,
    folder: sa.Row,
    new: list[Entry],
    unreachable: list[dict],
    found: Survey,
    forerunners: dict[str, sa.Row],
) -> None:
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
            for entry in new:
                before = forerunners.get(entry.path.rpartition(os.sep)[0])
                size, digest = (before.size, before.digest) if before else (0, None)
                found.tasks.append(Task(entry, ids[entry.path], None, False, folder.path, size, digest))
