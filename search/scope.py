"""Resolves a request's filters to the candidates that may answer it."""

import difflib
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from momentsearch.core.arrays import Bools
from momentsearch.core.errors import UsageError
from momentsearch.search.request import tidy
from momentsearch.search.results import Coverage
from momentsearch.search.snapshot import Snapshot
from momentsearch.store.shards import Shard
from momentsearch.store.videos import Video, is_within


@dataclass(frozen=True, eq=False)
class ShardScope:
    shard: Shard
    allowed: Bools
    """For each candidate."""
    count: int


@dataclass(frozen=True, eq=False)
class Scope:
    shards: list[ShardScope]
    videos_of: dict[int, list[Video]]
    """The videos that pass the filters, by content id."""
    coverage: Coverage


def resolve(snapshot: Snapshot, camera: str | None, video: str | None) -> Scope:
    videos = snapshot.videos
    if video is not None:
        videos = videos_at(videos, video)
    if camera is not None:
        names = _cameras_named(snapshot.videos, camera)
        videos = [video for video in videos if video.camera in names]
    placed, videos_of = set().union(*snapshot.placed.values()), defaultdict(list)
    searched_s, not_searched = 0.0, 0
    for one in videos:
        if one.searchable and one.content_id in placed and one.facts:
            videos_of[one.content_id].append(one)
            searched_s += one.facts.duration_s
        else:
            not_searched += one.state != "missing"
    shards = []
    for name, shard in snapshot.shards.items():
        wanted = np.isin(shard.arrays.contents["id"], list(snapshot.placed[name] & videos_of.keys()))
        if count := int((allowed := wanted[shard.content_of]).sum()):
            shards.append(ShardScope(shard, allowed, count))
    return Scope(shards, videos_of, Coverage(round(searched_s, 3), not_searched))  # type: ignore[arg-type]


def videos_at(videos: list[Video], given: str) -> list[Video]:
    """The video at a path, or all below a folder; failing that, those whose path ends as given."""
    expanded = Path(given).expanduser()
    for path in os.path.abspath(expanded), os.path.realpath(expanded):  # noqa: PTH100
        if given and (found := [video for video in videos if is_within(video.path, path)]):
            return found
    ending = os.sep + _folded(str(expanded)).lstrip(os.sep)
    if found := [video for video in videos if _folded(video.path).endswith(ending)]:
        return found
    raise UsageError(f"The archive has no video at {given}; `momentsearch status --videos` lists those that it has.")


def _cameras_named(videos: list[Video], given: str) -> set[str]:
    names = {video.camera for video in videos}
    if found := {given} & names or {name for name in names if _folded(name) == _folded(given)}:
        return found
    nearest = difflib.get_close_matches(given, names, n=8, cutoff=0)
    raise UsageError(f"There is no camera '{given}'; the archive has {', '.join(nearest) or 'none yet'}.")


def _folded(text: str) -> str:
    return (text.strip() if text.isascii() else tidy(text)).casefold()
