"""Keeps an idle picture in parts, so that something small that stands in it can be found."""

from collections.abc import Callable

import av

from momentsearch.core.arrays import Pixels
from momentsearch.core.samples import WHOLE_PICTURE
from momentsearch.indexer.glances import Row
from momentsearch.media.pictures import Scaler, cropped

_IDLE_FROM_S = 15.0
_TILES = [(x, y, x + 0.4, y + 0.6) for y in (0, 0.4) for x in (0, 0.3, 0.6)]


class Tiler:
    """One set of tiles stands for a background from when it is learnt until it is renewed."""

    def __init__(self, size: int, next_id: Callable[[], int]) -> None:
        self._size, self._next_id, self._scaler = size, next_id, Scaler()
        self._start_s = self._time_s = 0.0
        self._pictures: list[Pixels] = []
        self._rows: list[Row] = []

    def see(self, time_s: float, frame: av.VideoFrame) -> None:
        worth_it = max(frame.width, frame.height) >= 2 * self._size
        if worth_it and not self._pictures and time_s - self._start_s >= _IDLE_FROM_S:
            whole, self._time_s = self._scaler.whole(frame), time_s
            self._pictures = [cropped(whole, box, self._size, margin=0) for box in _TILES]

    def end(self, end_s: float) -> None:
        for box, picture in zip(_TILES, self._pictures, strict=False):
            track = WHOLE_PICTURE - 1 - self._next_id()
            self._rows.append(((self._start_s, end_s, self._time_s, box, track, 0.0), picture))
        self._start_s, self._pictures = end_s, []

    def forget(self) -> None:
        self._pictures = []

    def take(self) -> list[Row]:
        rows, self._rows = self._rows, []
        return rows
