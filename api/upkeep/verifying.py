"""Checks the home folder against its checksums and the catalog against the files, and mends what is derived."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from momentsearch.context import Context
from momentsearch.core.errors import MomentSearchError
from momentsearch.core.facts import Facts
from momentsearch.core.files import digest, remove, sha256, signature_of
from momentsearch.core.samples import Samples
from momentsearch.store.checksums import is_unchanged
from momentsearch.store.features import DamagedStore, Features
from momentsearch.store.rerankers import weights_path
from momentsearch.store.shards import Shard, shard_folder
from momentsearch.store.tables import case_moments, contents, placements, rerankers, texts, videos
from momentsearch.store.transcripts import Transcript, read_texts
from momentsearch.store.word_shards import WordShard, word_shard_folder

_UNPLACED = "It is not in the index, and has to be read again."


@dataclass(frozen=True, slots=True)
class Fault:
    path: str
    problem: str
    repaired: bool = False


Found = Iterator[tuple[Fault, Callable[[], object] | None]]
"""Each fault, and what clears the way for a run to mend it; None if nothing can."""


def verify(context: Context, run: Callable[[], object], *, repair: bool, sources: bool) -> list[Fault]:
    with context.catalog.sole_writer():
        found = list(_Checks(context).all(sources))
        if not repair or not any(mend for _, mend in found):
            return [fault for fault, _ in found]
        for _, mend in found:
            if mend:
                mend()
        run()
        left = [fault for fault, _ in _Checks(context).all(sources)]
        lost = any(fault.problem == _UNPLACED for fault in left)
        return [replace(fault, repaired=True) for fault, _ in found if fault not in left and not lost] + left


class _Checks:
    def __init__(self, context: Context) -> None:
        self._context, self._home, self._catalog = context, context.home, context.catalog

    def all(self, sources: bool) -> Found:
        if self._catalog.is_sqlite:
            with self._catalog.reading() as connection:
                if (verdict := connection.exec_driver_sql("PRAGMA integrity_check").scalar()) != "ok":
                    yield Fault(self._catalog.name, f"It is damaged ({verdict}); restore a backup."), None
                    return
        for check in self._pictures(), self._words(), self._made_here(), self._sources(sources):
            yield from check

    def _pictures(self) -> Found:
        with self._catalog.reading() as connection:
            rows = connection.execute(
                sa.select(contents, placements.c.encoder_id, placements.c.shard).join(placements)
            ).all()
        sound = {name: _opened(Shard, shard_folder(self._home, name)) for name in {row.shard for row in rows}}
        for row in rows:
            features = Features(
                self._home, row.encoder_id, row.digest, keyframes_only=Facts(**row.facts).keyframes_only
            )
            if not features.is_whole():
                yield (
                    Fault(str(features.folder), "The features are damaged or gone."),
                    partial(self._refill, features, row, sound[row.shard]),
                )
        placed = {row.id for row in rows}
        for video in self._context.searcher.videos():
            if video.searchable and video.content_id not in placed:
                yield Fault(video.path, _UNPLACED), lambda: None
        for folder in (shard_folder(self._home, name) for name, shard in sound.items() if shard is None):
            yield Fault(str(folder), "The shard is damaged or gone."), partial(remove, folder)

    def _refill(self, features: Features, row: sa.Row, shard: Shard | None) -> None:
        """A sound shard has the same samples, so the source, which may be gone, is not needed."""
        remove(features.folder)
        if shard:
            facts, own = Facts(**row.facts), shard.rows_of(row.id)
            features.append(
                Samples(shard.arrays.records[own], shard.arrays.vectors[own]),
                facts,
                covered_s=facts.duration_s,
                last=True,
            )

    def _words(self) -> Found:
        with self._catalog.reading() as connection:
            own = read_texts(connection, only_with_words=True).values()
        for key in {text.key or "" for text in own}:
            if not (transcript := Transcript(self._home, key)).read()[0]:
                yield (
                    Fault(str(transcript.path), "The transcript is damaged or gone."),
                    partial(self._delete, texts, key=key),
                )
        for folder in {word_shard_folder(self._home, text.shard or "") for text in own}:
            if _opened(WordShard, folder) is None:
                yield Fault(str(folder), "The shard is damaged or gone."), partial(remove, folder)

    def _made_here(self) -> Found:
        with self._catalog.reading() as connection:
            kept, trained = (
                connection.execute(sa.select(case_moments)).all(),
                connection.execute(sa.select(rerankers)).all(),
            )
        for row in kept:
            if not (clip := self._home / "clips" / row.clip).is_file() or sha256(clip) != row.details["clip_sha256"]:
                yield (
                    Fault(
                        str(clip),
                        f"A case's clip, {row.details['clip_name']}, is changed or gone; restore it from a backup.",
                    ),
                    None,
                )
        for row in trained:
            from momentsearch.rerank.weights import load_weights

            try:
                load_weights(path := weights_path(self._home, row.file), row.encoder_id)
            except MomentSearchError:
                yield (
                    Fault(str(path), "The trained weights are damaged or gone."),
                    partial(self._delete, rerankers, id=row.id),
                )

    def _sources(self, read_them: bool) -> Found:
        for video in (video for video in self._context.searcher.videos() if video.state == "indexed"):
            try:
                same = signature_of((path := Path(video.path)).stat()) == video.signature
                if not same or (read_them and digest(path) != video.digest):
                    yield Fault(video.path, "It has changed since it was indexed."), partial(self._unsign, video.id)
            except OSError as error:
                yield Fault(video.path, f"It is indexed, but cannot be read: {error.strerror}."), lambda: None

    def _unsign(self, video_id: int) -> None:
        with self._catalog.publishing() as connection:
            connection.execute(videos.update().filter_by(id=video_id).values(signature=None))

    def _delete(self, table: sa.Table, **which: object) -> None:
        with self._catalog.publishing() as connection:
            connection.execute(table.delete().filter_by(**which))


def _opened(kind: type, folder: Path) -> Any:
    try:
        return kind(folder) if is_unchanged(folder) else None
    except DamagedStore:
        return None
