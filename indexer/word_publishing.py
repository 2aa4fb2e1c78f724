"""Makes transcripts searchable, and keeps their shards few."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import sqlalchemy as sa

from momentsearch.core.errors import MomentSearchError
from momentsearch.core.files import atomically, remove
from momentsearch.encoders.models import Models
from momentsearch.indexer.merge_plan import next_merge
from momentsearch.indexer.passages import passages
from momentsearch.indexer.report import IndexReport
from momentsearch.store.catalog import Catalog
from momentsearch.store.features import DamagedStore
from momentsearch.store.tables import texts
from momentsearch.store.transcripts import Text, Transcript, read_texts
from momentsearch.store.word_shards import Worded, WordShard, word_shard_folder, write_word_shard

_KEYS = sa.select(texts.c.key).where(texts.c.key.is_not(None))


class WordPublisher:
    def __init__(self, home: Path, catalog: Catalog, models: Models, text_model: str, report: IndexReport) -> None:
        self._home, self._catalog, self._report = home, catalog, report
        self._models, self._text_model = models, text_model

    def worded(self, key: str) -> Worded:
        """The transcript with its passages, which are embedded once."""
        transcript, embedder = Transcript(self._home, key), self._models.embedder(self._text_model)
        ranges, path = passages(lines := transcript.read()[0], transcript.source), transcript.vectors_path(embedder.id)
        with suppress(FileNotFoundError, ValueError, EOFError, KeyError, BadZipFile), np.load(path) as stored:
            if len(vectors := stored["vectors"]) == len(ranges):
                return Worded(key, lines, ranges, vectors)
        wording = [" ".join(line.text for line in lines[first:stop]) for first, stop in ranges]
        with atomically(path) as scratch:
            np.savez(scratch, vectors=(vectors := embedder.embed(wording).astype(np.float16)))
        return Worded(key, lines, ranges, vectors)

    def publish(self, ready: list[Text]) -> None:
        if ready:
            shard = self._build({text.key for text in ready if text.key})
            rows = [asdict(text) | {"shard": text.key and shard} for text in ready]
            same = texts.c.video_id == sa.bindparam("video_id"), texts.c.source == sa.bindparam("source")
            with self._catalog.publishing() as connection:
                before = set(connection.scalars(_KEYS))
                connection.execute(texts.delete().where(*same), rows)
                connection.execute(texts.insert(), rows)
                replaced = before - set(connection.scalars(_KEYS))
            for key in replaced:
                if "-subtitles-" in key:  # what was heard or read is costly to make again, and stays
                    Transcript(self._home, key).erase()

    def compact(self) -> None:
        """Merges small shards, and rebuilds those that are damaged, hold erased words or are of another embedder."""
        try:
            while group := self._worth_rebuilding(keys := self._keys()):
                wanted = set[str]().union(*(keys[name] for name in group))
                lost = {key for key in wanted if not Transcript(self._home, key).read()[0]}
                merged = self._build(wanted - lost)
                with self._catalog.publishing() as connection:
                    connection.execute(texts.delete().where(texts.c.key.in_(lost)))  # so they are read again
                    connection.execute(texts.update().where(texts.c.shard.in_(group)).values(shard=merged))
        except MomentSearchError as error:  # the embedder cannot be had; the old shards go on answering
            self._report.failures["words.text_model"] = str(error)

    def sweep(self) -> None:
        live = self._keys()
        for folder in (self._home / "word-index").glob("*"):
            if folder.name not in live:
                remove(folder)

    def _keys(self) -> dict[str, set[str]]:
        keys = defaultdict(set)
        with self._catalog.reading() as connection:
            for text in read_texts(connection, only_with_words=True).values():
                keys[text.shard or ""].add(text.key or "")
        return keys

    def _worth_rebuilding(self, keys: dict[str, set[str]]) -> list[str]:
        sizes = {}
        for name, live in keys.items():
            try:
                shard = WordShard(word_shard_folder(self._home, name))
            except DamagedStore:
                return [name]
            if len(live) < len(shard.numbers) or shard.embedder_id != self._models.embedder_id(self._text_model):
                return [name]
            sizes[name] = len(shard.passages)
        return next_merge(sizes)

    def _build(self, keys: Collection[str]) -> str | None:
        if not keys:
            return None
        embedder = self._models.embedder(self._text_model)
        return write_word_shard(self._home, (embedder.id, embedder.name), map(self.worded, sorted(keys)))
