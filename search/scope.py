"""Resolves a request's filters to the samples and candidates that may answer it."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import tzinfo
from functools import cache, cached_property

import numpy as np

from momentsearch.core.arrays import Bools, Floats, Ints, Records
from momentsearch.core.boxes import Box, area, shared_area
from momentsearch.core.clock import TimeFilter, iso, parse_hours, parse_instant, parse_weekdays, zone_named
from momentsearch.core.errors import UsageError
from momentsearch.core.samples import WHOLE_PICTURE
from momentsearch.core.spans import Span
from momentsearch.search.naming import cameras_named, videos_at
from momentsearch.search.request import Filters
from momentsearch.search.results import Coverage, Gap
from momentsearch.search.slides import HANDICAP, on_slides
from momentsearch.search.snapshot import Snapshot
from momentsearch.store.nearest import Passing
from momentsearch.store.shards import Shard
from momentsearch.store.timeline import gaps_in, on_clock
from momentsearch.store.videos import Video
from momentsearch.store.word_shards import WordShard

_MOST_GAPS = 100


@dataclass(frozen=True, eq=False)
class ShardScope:
    shard: Shard
    passing: Passing | None
    """Its samples, unless all pass."""
    on_slide: Bools | None
    """For each sample, if any shows a slide."""

    @property
    def rows(self) -> Bools | None:
        return self.passing.rows if self.passing else None

    @cached_property
    def count(self) -> int:
        return len(self.candidates) if self.passing else len(self.shard.arrays.candidates)

    @property
    def candidates(self) -> Ints:
        if self.passing is None:
            return np.arange(len(self.shard.arrays.candidates))
        return self.shard.candidates_holding(np.flatnonzero(self.passing.rows))

    def handicaps(self, rows: Ints) -> Floats:
        """In log odds."""
        return np.zeros(len(rows)) if self.on_slide is None else HANDICAP * self.on_slide[rows]


@dataclass(frozen=True, eq=False)
class WordScope:
    shard: WordShard
    owners: dict[int, list[tuple[Video, str]]]
    """For each transcript that may answer, by its number in the shard: its videos, and its source."""
    passing: Passing | None
    """Its passages, unless all pass."""


@dataclass(frozen=True, eq=False)
class Scope:
    shards: list[ShardScope]
    videos_of: dict[int, list[Video]]
    """The videos that pass the filters, by content id."""
    partly: dict[Video, list[Span]]
    """Of those that pass only in part, the spans that do."""
    coverage: Coverage
    transcripts: list[WordScope]


def resolve(snapshot: Snapshot, filters: Filters, now: float) -> Scope:
    time_filter = cache(lambda zone: _time_filter(filters, zone, now))
    time_filter(zone_named(""))  # a mistyped time is reported even where no video has a clock
    videos_of, partly = defaultdict[int, list[Video]](list), {}
    searched_s, not_searched, without_clock_s, partial_s = 0.0, 0, 0.0, 0.0
    for video in (videos := _chosen_videos(snapshot, filters)):
        spans = None
        if filters.by_clock and video.start is not None:
            # The length of a file that is not indexed is unknown; an hour is as long as recorders make them.
            if not (spans := time_filter(video.setup.zone).within(video.start, video.duration_s or 3600)):
                continue
        elif filters.by_clock:
            not_searched, without_clock_s = not_searched + 1, without_clock_s + video.duration_s
            continue
        if not video.searchable or video.content_id is None or video.content_id not in snapshot.shard_of:
            not_searched += 1
            continue
        if filters.zone and not _has_parts(snapshot, video.content_id, filters.zone):
            not_searched += 1
            continue
        videos_of[video.content_id].append(video)
        searched_s += (passing_s := sum(span.length_s for span in spans) if spans else video.duration_s)
        partial_s += passing_s * video.is_partial
        if spans and passing_s < video.duration_s - 1e-3:
            partly[video] = spans
    gaps, recorded = [], defaultdict(list)
    for video in videos:
        if video.start is not None and video.searchable:
            recorded[video.camera, video.setup.zone].append(on_clock(video))
    for (camera, zone), own in recorded.items():
        passing = time_filter(zone)
        ends = (
            (None, None)
            if filters.video or not (passing.since or passing.until)
            else (passing.since, min(passing.until or now, now))
        )
        for gap in gaps_in(own, *ends):
            if next(passing.pieces(gap.start_s, gap.end_s), None):
                gaps.append((gap, camera, zone))
    longest = sorted(sorted(gaps, key=lambda gap: -gap[0].length_s)[:_MOST_GAPS], key=lambda gap: gap[0])
    listed = tuple(Gap(camera, iso(gap.start_s, zone), iso(gap.end_s, zone)) for gap, camera, zone in longest)
    coverage = Coverage(
        round(searched_s, 3), not_searched, round(without_clock_s, 3), listed, len(gaps), round(partial_s, 3)
    )
    shards = [
        _narrow(shard, snapshot.placed[name], videos_of, partly, filters.zone, on_slides(snapshot).get(shard))
        for name, shard in snapshot.shards.items()
    ]
    return Scope(
        [part for part in shards if part and part.count and filters.source in (None, "picture")],
        dict(videos_of),
        partly,
        coverage,
        _transcripts(snapshot, videos_of, filters),
    )


def _transcripts(snapshot: Snapshot, videos_of: dict[int, list[Video]], filters: Filters) -> list[WordScope]:
    found = defaultdict[WordShard, dict[int, list[tuple[Video, str]]]](dict)
    for text in () if filters.zone else snapshot.texts.values():
        video = snapshot.video(text.video_id)
        if filters.source in (None, text.source) and video in videos_of.get(video.content_id or 0, []):
            own = found[shard := snapshot.word_shards[text.shard or ""]]
            own.setdefault(shard.numbers[text.key or ""], []).append((video, text.source))
    return [
        WordScope(
            shard,
            own,
            None if len(own) == len(shard.numbers) else Passing(np.isin(shard.passages["transcript"], list(own))),
        )
        for shard, own in found.items()
    ]


def _has_parts(snapshot: Snapshot, content_id: int, zone: Box) -> bool:
    """A moving camera has whole pictures only, which cannot answer for a zone."""
    shard = snapshot.shard_of[content_id]
    return bool(area(zone) >= 0.9 or (shard.arrays.records["track"][shard.rows_of(content_id)] != WHOLE_PICTURE).any())


def _narrow(
    shard: Shard,
    live: set[int],
    videos_of: dict[int, list[Video]],
    partly: dict[Video, list[Span]],
    zone: Box | None,
    on_slide: Bools | None,
) -> ShardScope | None:
    arrays, ids = shard.arrays, videos_of.keys() & live
    if not ids:
        return None
    in_part = [id_ for id_ in ids if all(video in partly or video.setup.ignore for video in videos_of[id_])]
    if len(ids) == len(arrays.contents) and not in_part and not zone:
        return ShardScope(shard, None, on_slide)
    rows = np.zeros(len(arrays.records), bool)
    for own in map(shard.rows_of, ids):
        rows[own] = in_zone(arrays.records[own], zone) if zone else True
    for content_id in in_part:
        own = shard.rows_of(content_id)
        rows[own] &= np.any([_passing(arrays.records[own], v, partly.get(v)) for v in videos_of[content_id]], 0)
    return ShardScope(shard, Passing(rows), on_slide)


def _passing(records: Records, video: Video, spans: list[Span] | None) -> Bools:
    passing = np.full(len(records), spans is None)
    for span in spans or []:
        passing |= (records["start_s"] < span.end_s) & (records["end_s"] > span.start_s)
    for box in video.setup.ignore:  # an area may have been set after the video was indexed
        passing &= (shared_area(records["box"], box) < 0.8 * area(records["box"])) | (records["track"] == WHOLE_PICTURE)
    return passing


def in_zone(records: Records, zone: Box) -> Bools:
    """Samples that lie for a good part in the zone, and regions that cover most of it."""
    shared, is_part = shared_area(records["box"], zone), records["track"] != WHOLE_PICTURE
    return (shared >= np.where(is_part, 0.4, 0.9) * area(records["box"])) | (is_part & (shared >= 0.6 * area(zone)))


def _time_filter(filters: Filters, zone: tzinfo, now: float) -> TimeFilter:
    since = None if filters.since is None else parse_instant(filters.since, zone, now)
    until = None if filters.until is None else parse_instant(filters.until, zone, now, is_end=True)
    if since is not None and until is not None and until <= since:
        raise UsageError(f"The search would end at {iso(until, zone)}, before it starts at {iso(since, zone)}.")
    hours = None if filters.hours is None else parse_hours(filters.hours)
    return TimeFilter(zone, since, until, hours, None if filters.weekdays is None else parse_weekdays(filters.weekdays))


def _chosen_videos(snapshot: Snapshot, filters: Filters) -> list[Video]:
    videos = snapshot.videos if filters.video is None else videos_at(snapshot.videos, filters.video)
    if filters.camera is not None:
        names = cameras_named(snapshot.videos, filters.camera)
        videos = [video for video in videos if video.camera in names]
    if filters.contents:
        videos = [video for video in videos if filters.contents[0] < (video.content_id or 0) <= filters.contents[1]]
    return [video for video in videos if video.state != "missing"]
