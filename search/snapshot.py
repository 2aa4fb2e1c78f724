"""One published state of the archive, open for searching."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import sqlalchemy as sa

from momentsearch.core.callers import Caller
from momentsearch.core.errors import NotFound
from momentsearch.core.settings import Settings
from momentsearch.store.catalog import Catalog
from momentsearch.store.features import DamagedStore
from momentsearch.store.rerankers import Winner, read_winners
from momentsearch.store.shards import Shard, shard_folder
from momentsearch.store.tables import archive, placements
from momentsearch.store.timeline import Timelines
from momentsearch.store.transcripts import Text, read_texts
from momentsearch.store.videos import Video, read_videos
from momentsearch.store.word_shards import WordShard, word_shard_folder

_CACHED_UP_TO = 2_000_000  # samples, or 3 GB of vectors


@dataclass(frozen=True, eq=False)
class Snapshot:
    generation: int
    encoder_id: str | None
    encoder_name: str | None
    videos: list[Video]
    shards: dict[str, Shard]
    placed: dict[str, set[int]]
    """The contents that each shard answers for."""
    winners: list[Winner]
    texts: dict[tuple[int, str], Text]
    """Those that have words, by video id and source."""
    word_shards: dict[str, WordShard]

    def limited_to(self, caller: Caller) -> "Snapshot":
        """As if the archive had only the caller's cameras, so that no later step can reach another."""
        if caller.cameras and caller.cameras not in self._limited:
            seen = set(filter(caller.sees, {video.camera for video in self.videos}))
            videos = {video.id: video for video in self.videos if video.camera in seen}
            texts = {place: text for place, text in self.texts.items() if text.video_id in videos}
            self._limited[caller.cameras] = replace(self, videos=list(videos.values()), texts=texts)
        return self._limited.get(caller.cameras, self)

    @cached_property
    def _limited(self) -> dict[tuple[str, ...], "Snapshot"]:
        return {}

    @cached_property
    def shard_of(self) -> dict[int, Shard]:
        return {content_id: self.shards[name] for name, ids in self.placed.items() for content_id in ids}

    @cached_property
    def sample_count(self) -> int:
        return sum(len(shard.arrays.records) for shard in self.shards.values())

    @cached_property
    def passage_count(self) -> int:
        return sum(len(shard.passages) for shard in self.word_shards.values())

    @cached_property
    def holders(self) -> dict[str | None, Video]:
        """A searchable video for each content, by its digest."""
        return {video.digest: video for video in self.videos if video.searchable}

    @cached_property
    def timelines(self) -> Timelines:
        return Timelines(self.videos)

    def video(self, video_id: int) -> Video:
        if video_id not in self._by_id:
            raise NotFound(f"The archive has no video {video_id}.")
        return self._by_id[video_id]

    @cached_property
    def _by_id(self) -> dict[int, Video]:
        return {video.id: video for video in self.videos}


def open_snapshot(home: Path, catalog: Catalog, settings: Settings, device: str, previous: Snapshot | None) -> Snapshot:
    with catalog.reading() as connection:
        state = connection.execute(sa.select(archive)).one()
        winners = read_winners(connection)
        texts = read_texts(connection, only_with_words=True)
        videos, placed = read_videos(connection, settings, previous.videos if previous else ()), defaultdict(set)
        query = sa.select(placements.c.shard, placements.c.content_id)
        for name, content_id in connection.execute(query.where(placements.c.encoder_id == state.encoder_id)):
            placed[name].add(content_id)
    digests = {video.id: video.digest or "-" for video in videos}
    texts = {
        place: text for place, text in texts.items() if text.shard and text.recipe.startswith(digests[text.video_id])
    }
    already, worded = (previous.shards, previous.word_shards) if previous else ({}, {})
    try:
        shards = {name: already.get(name) or Shard(shard_folder(home, name), device) for name in sorted(placed)}
        large = sum(len(shard.arrays.records) for shard in shards.values()) > _CACHED_UP_TO
        for shard in shards.values():
            shard.likely_on_disk = large
            shard.nearest  # noqa: B018 - read now, since a run may merge the shard away
            shard.release_pages()
        names = sorted({text.shard or "" for text in texts.values()})
        word_shards = {name: worded.get(name) or WordShard(word_shard_folder(home, name), device) for name in names}
    except DamagedStore:
        if catalog.generation() == state.generation:
            raise
        return open_snapshot(home, catalog, settings, device, previous)  # a run merged that shard away just now
    return Snapshot(
        state.generation, state.encoder_id, state.encoder_name, videos, shards, placed, winners, texts, word_shards
    )
