"""Follows changed regions over time, and keeps pictures of them at the source's resolution."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from momentsearch.core.arrays import Pixels
from momentsearch.core.boxes import Box, area, enclosing, touch
from momentsearch.indexer.glances import Glance, Row, summarise
from momentsearch.indexer.looks import look_of_picture

_LOST_AFTER_S = 0.8
_SHORTEST_S = 0.45
_MOST_AT_ONCE = 8
_LARGEST = 0.6  # of the picture; beyond it, the whole picture serves
_SECONDS_A_SAMPLE = 3.0
LARGE = 0.1
"""The share of the picture from which the whole picture shows a thing well enough too."""


@dataclass(eq=False)
class Track:
    id: int
    start_s: float
    end_s: float
    box: Box
    recent: list[Box] = field(default_factory=list)
    glances: list[Glance] = field(default_factory=list)
    glanced_s: float = -np.inf


class Tracker:
    def __init__(self, next_id: Callable[[], int]) -> None:
        self._next_id = next_id
        self._open: list[Track] = []
        self._closed: list[Track] = []

    def see(
        self, boxes: list[Box], since_s: float, time_s: float, until_s: float, crop: Callable[[Box], Pixels]
    ) -> None:
        """The boxes at time_s, which stands for since_s to until_s."""
        found: dict[Track, list[Box]] = {}
        for box in sorted(boxes, key=lambda box: -float(area(box))):
            track = next((track for track in self._open if touch(box, track.box, slack=0.05)), None)
            if track is None and len(self._open) < _MOST_AT_ONCE:
                self._open.append(track := Track(self._next_id(), since_s, until_s, box))
            if track:
                found.setdefault(track, []).append(box)
        for track, own in found.items():
            track.box, track.end_s = enclosing(own), until_s
            track.recent = [*track.recent[-1:], track.box]
            if time_s - track.glanced_s >= (0.95 if len(track.glances) != 1 else 0.45):
                self._glance(track, time_s, crop)
        for track in [track for track in self._open if track not in found and time_s - track.end_s > _LOST_AFTER_S]:
            self._open.remove(track)
            self._closed.append(track)

    def take(self, budget: int, end_s: float | None) -> list[Row]:
        """Up to `budget` samples of the tracks, the largest and longest first. With end_s, open tracks end there."""
        if end_s is not None:
            for track in self._open:
                track.end_s = end_s if end_s - track.end_s < _LOST_AFTER_S else track.end_s
            self._closed, self._open = self._closed + self._open, []
        growing = [track for track in self._open if len(track.glances) > 20]
        due = [t for t in self._closed if t.glances and t.end_s - t.start_s >= _SHORTEST_S] + growing
        due = [track for track in due if not _was_there_and_is_large(track)]
        due.sort(key=lambda track: -(track.end_s - track.start_s) * float(area(track.glances[-1].box)) ** 0.5)
        wanted = [max(1, round((track.end_s - track.start_s) / _SECONDS_A_SAMPLE)) for track in due[:budget]]
        share, rows = min(1, budget / max(sum(wanted), 1)), []
        for track, count in zip(due, wanted, strict=False):
            track.glances[0].start_s = track.start_s
            rows += summarise(track.glances, track.end_s, track.id, most=max(1, int(count * share)))
        for track in growing:
            track.glances, track.start_s, track.glanced_s = [], track.end_s, -np.inf
        self._closed = []
        return rows

    def forget(self) -> None:
        self._open, self._closed = [], []

    @staticmethod
    def _glance(track: Track, time_s: float, crop: Callable[[Box], Pixels]) -> None:
        if area(box := enclosing(track.recent)) <= _LARGEST:
            picture, track.glanced_s = crop(box), time_s
            track.glances.append(Glance(time_s, time_s, look_of_picture(picture), picture, box, float(area(box))))


def _was_there_and_is_large(track: Track) -> bool:
    """What stood in the first frame is part of the background, so its box is a mix of it and the place that it left."""
    return track.start_s < 1 and any(glance.activity >= LARGE for glance in track.glances)
