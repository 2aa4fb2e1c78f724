"""Makes read files searchable. A shard is written first, and one transaction then switches to it."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from momentsearch.core.files import remove
from momentsearch.encoders.encoder import Encoder
from momentsearch.indexer.building import build_shard
from momentsearch.indexer.merge_plan import next_merge
from momentsearch.indexer.reading import Failed, Read
from momentsearch.indexer.report import IndexReport
from momentsearch.store.catalog import Catalog
from momentsearch.store.checksums import has_all_files
from momentsearch.store.features import DamagedStore, Features
from momentsearch.store.shards import FORMAT, Shard, shard_folder
from momentsearch.store.tables import (
    IS_PARTIAL,
    archive,
    case_moments,
    contents,
    folders,
    placements,
    saved_moments,
    verdicts,
    videos,
)


class Publisher:
    def __init__(self, home: Path, catalog: Catalog, encoder: Encoder, report: IndexReport) -> None:
        self._home, self._catalog, self._encoder, self._report = home, catalog, encoder, report
        self._ours = placements.c.encoder_id == encoder.id
        self._moved_from: set[int] = set()
        self._gone: dict[str, list[int]] = {}

    def publish(self, reads: Sequence[Read]) -> None:
        if not reads:
            return
        with self._catalog.writing() as connection:
            # Left by a run that was killed before it published. With new ids, they count as new footage.
            unheld = (
                ~sa.exists().where(videos.c.content_id == contents.c.id),
                ~sa.exists().where(placements.c.content_id == contents.c.id),
            )
            connection.execute(contents.delete().where(contents.c.digest.in_([read.digest for read in reads]), *unheld))
            ids = {read.digest: self._content_id(connection, read) for read in reads}
            placed = sa.select(placements.c.content_id).where(self._ours, placements.c.content_id.in_(ids.values()))
            already = set(connection.scalars(placed))
        whole = {ids[read.digest]: read.facts for read in reads if not read.facts.keyframes_only}
        with self._catalog.reading() as connection:
            completed = set(connection.scalars(sa.select(contents.c.id).where(IS_PARTIAL, contents.c.id.in_(whole))))
        unplaced = {id_: digest for digest, id_ in ids.items() if id_ not in already - completed}
        shard = self._build(unplaced, whole.keys())
        with self._catalog.publishing() as connection:
            for id_ in completed:
                connection.execute(placements.delete().where(placements.c.content_id == id_, self._ours))
                connection.execute(contents.update().filter_by(id=id_).values(facts=asdict(whole[id_])))
            self._place(connection, unplaced, shard)
            for read in reads:
                self._attach(connection, read, ids[read.digest], completes=ids[read.digest] in completed)
            first = archive.update().where(archive.c.encoder_id.is_(None))
            connection.execute(first.values(encoder_id=self._encoder.id, encoder_name=self._encoder.name))
        for id_ in completed:
            remove(self._features(unplaced[id_], whole=False).folder)

    def fail(self, failed: Failed) -> None:
        task = failed.task
        again = sa.case((videos.c.signature == task.entry.signature, videos.c.failures + 1), else_=1)
        # The old content stays cited only while it is still the file's, or for all we know is.
        content = videos.c.content_id if task.untouched else None
        values = dict(failures=again, signature=task.entry.signature, content_id=content)
        state, values = ("offline", {}) if failed.unreadable and task.known_digest else ("failed", values)
        with self._catalog.publishing() as connection:
            _set_state(connection, task.video_id, state, error=failed.cause, **values)
        self._report.failed += 1
        self._report.failures[task.entry.path] = failed.cause

    def switch_encoder(self, *, without_offline: bool) -> None:
        """The new encoder's index takes over once it holds every video that the old one answers for."""
        lacking = ~sa.exists().where(placements.c.content_id == videos.c.content_id, self._ours)
        online = videos.c.state == "indexed", folders.c.offline.is_(None)
        searchable = videos.c.state.in_(["indexed", "offline", "outage"]), videos.c.content_id.is_not(None)
        waiting = sa.select(sa.func.count()).select_from(videos.join(folders)).where(lacking)
        with self._catalog.reading() as connection:
            current = connection.execute(sa.select(archive.c.encoder_id, archive.c.encoder_name)).one()
            if current in ((self._encoder.id, self._encoder.name), (None, None)) or connection.scalar(
                waiting.where(*online)
            ):
                return
            if not without_offline and (count := connection.scalar(waiting.where(*searchable))):
                self._report.failures["encoder.model"] = (
                    f"The old index still answers, without new footage, since {count} videos are offline; "
                    "bring them back, or run `momentsearch index --accept-missing`."
                )
                return
        with self._catalog.publishing() as connection:
            connection.execute(archive.update().values(encoder_id=self._encoder.id, encoder_name=self._encoder.name))
            connection.execute(placements.delete().where(~self._ours))

    def compact(self) -> None:
        """Rebuilds shards that are damaged or hold erased footage, and merges those of like size."""
        while shards := self._worth_rebuilding():
            with self._catalog.reading() as connection:
                query = sa.select(contents.c.id, contents.c.digest, IS_PARTIAL).join(placements)
                rows = connection.execute(query.where(placements.c.shard.in_(shards))).all()
            whole = {id_ for id_, _, partial in rows if not partial}
            members = {
                id_: digest for id_, digest, _ in rows if self._intact(self._features(digest, whole=id_ in whole))
            }
            shard = self._build(members, whole)
            with self._catalog.publishing() as connection:
                connection.execute(placements.delete().where(placements.c.shard.in_(shards)))
                self._place(connection, members, shard)

    def sweep(self) -> None:
        """Deletes the shards that nothing names."""
        with self._catalog.reading() as connection:
            live = set(connection.scalars(sa.select(placements.c.shard).distinct()))
        for folder in (self._home / "index").glob("*"):
            if folder.name not in live:
                remove(folder)

    def forget_empty_folders(self) -> None:
        """Those that are gone, and whose videos have all moved away in this run."""
        if not self._moved_from:
            return
        unused = folders.c.id.in_(self._moved_from), ~sa.exists().where(videos.c.folder_id == folders.c.id)
        with self._catalog.publishing() as connection:
            for path in connection.scalars(sa.select(folders.c.path).where(*unused)).all():
                self._report.offline.pop(path, None)
                own = folders.update().values(offline=None) if os.path.exists(path) else folders.delete()  # noqa: PTH110
                connection.execute(own.where(folders.c.path == path))

    def _worth_rebuilding(self) -> list[str]:
        with self._catalog.reading() as connection:
            query = sa.select(placements.c.shard, sa.func.count()).where(self._ours).group_by(placements.c.shard)
            live = connection.execute(query).all()
        sizes = {}
        for name, count in live:
            try:
                arrays = (shard := Shard(shard_folder(self._home, name))).arrays
                if shard.format < FORMAT or not has_all_files(shard.folder):
                    return [name]
            except DamagedStore:
                return [name]
            if count < len(arrays.contents):
                return [name]
            sizes[name] = len(arrays.records)
        return next_merge(sizes)

    @staticmethod
    def _intact(features: Features) -> bool:
        """Damaged features are dropped, and the video is then read again."""
        if not (sound := features.is_whole()):
            remove(features.folder)
        return sound

    def _features(self, digest: str, *, whole: bool) -> Features:
        return Features(self._home, self._encoder.id, digest, keyframes_only=not whole)

    def _build(self, digests: dict[int, str], whole: Collection[int]) -> str | None:
        if not digests:
            return None
        samples = ((id_, self._features(digest, whole=id_ in whole).samples()) for id_, digest in digests.items())
        return build_shard(self._home, self._encoder.id, self._encoder.background, samples)

    def _place(self, connection: sa.Connection, content_ids: Iterable[int], shard: str | None) -> None:
        if shard:
            rows = [{"content_id": id_, "encoder_id": self._encoder.id, "shard": shard} for id_ in content_ids]
            connection.execute(placements.insert(), rows)

    @staticmethod
    def _content_id(connection: sa.Connection, read: Read) -> int:
        new = contents.insert().values(digest=read.digest, size=read.task.entry.size, facts=asdict(read.facts))
        known = connection.scalar(sa.select(contents.c.id).where(contents.c.digest == read.digest))
        return known or connection.execute(new.returning(contents.c.id)).scalar_one()

    def _attach(self, connection: sa.Connection, read: Read, content_id: int, *, completes: bool) -> None:
        task, report = read.task, self._report
        values = dict(content_id=content_id, signature=task.entry.signature, error=read.facts.damage, failures=0)
        if read.facts.damage:
            report.warnings[task.entry.path] = read.facts.damage
        if read.grew:
            _hand_on(connection, task.known_digest or task.forerunner_digest, read.digest)
        if task.known_digest is not None:
            report.changed += task.known_digest != read.digest
            report.unchanged += task.known_digest == read.digest and not completes
            return _set_state(connection, task.video_id, "indexed", **values)
        digests = filter(None, [read.digest, task.forerunner_digest if read.grew else None])
        moved = next((gone.pop() for digest in digests if (gone := self._gone_with(connection, digest))), None)
        if moved is None:
            report.added += 1
            return _set_state(connection, task.video_id, "indexed", **values)
        # The video keeps its id, and with it all that people made of it.
        stand_in = videos.delete().where(videos.c.id == task.video_id).returning(videos.c.folder_id)
        folder_id = connection.execute(stand_in).scalar_one()
        report.moved += 1
        self._moved_from.add(connection.execute(sa.select(videos.c.folder_id).filter_by(id=moved)).scalar_one())
        _set_state(connection, moved, "indexed", path=task.entry.path, folder_id=folder_id, **values)

    def _gone_with(self, connection: sa.Connection, digest: str) -> list[int]:
        """The videos of this content whose files are gone. Looked up once: thousands of files may be alike."""
        if digest not in self._gone:
            twins = sa.select(videos.c.id, videos.c.path).join(contents).filter_by(digest=digest)
            rows = connection.execute(twins.order_by(videos.c.id.desc()))
            self._gone[digest] = [id_ for id_, path in rows if not os.path.exists(path)]  # noqa: PTH110
        return self._gone[digest]


def _hand_on(connection: sa.Connection, shorter: str | None, digest: str) -> None:
    """What people made of a file holds when it has grown."""
    for cited in verdicts, saved_moments:
        connection.execute(cited.update().filter_by(digest=shorter).values(digest=digest))
    for row in connection.execute(sa.select(case_moments.c.id, case_moments.c.details)).all():
        if shorter in (digests := row.details["digests"]):
            details = row.details | {"digests": [digest if own == shorter else own for own in digests]}
            connection.execute(case_moments.update().filter_by(id=row.id).values(details=details))


def _set_state(connection: sa.Connection, video_id: int, state: str, **values: Any) -> None:
    change = videos.update().where(videos.c.id == video_id)
    connection.execute(change.values(state=state, state_since=datetime.now(UTC), **values))
