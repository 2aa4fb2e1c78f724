"""Finds what has changed in a fixed camera's picture, against a background that it keeps learning."""

from collections.abc import Sequence

import numpy as np

from momentsearch.core.arrays import Bools, Floats
from momentsearch.core.boxes import Box, enclosing, touch

_LEVELS = np.array([9, 5, 5], np.float32)[:, None, None]  # of Y, U and V: more than noise and compression do
_MOST_LIGHT = np.array([50, 10, 10])  # beyond this it is another picture
_LEAST_CELLS = 3
_LIGHT_S, _RESTLESS_S = 10.0, 60.0
_SETTLES_S = 45.0
_GHOST_S = 1.0
_GAP = 0.03


class Background:
    """Works on (3, height, width) YUV probes."""

    def __init__(self, probe: Floats, ignore: Sequence[Box]) -> None:
        self._picture, self._last = probe.copy(), probe
        self._still_s, self._restless = np.zeros((2, *probe.shape[1:]), np.float32)
        self._watched = np.ones(probe.shape[1:], bool)
        for box in ignore:
            self._watched[self._cells(box)] = False
        self._envelope_age_s = np.inf
        self.changed_share = 0.0
        self.settled = False
        """Something has just stopped for good, or gone, and is now part of the background."""

    def regions(self, probe: Floats, elapsed_s: float) -> list[Box]:
        """Where the probe differs from the background."""
        elapsed_s = min(elapsed_s, 2.0)
        if self._envelope_age_s > 2:
            # A leaf that sways, or a clock's digit, takes a value that its neighbourhood already has.
            self._low, self._high = spread(self._picture, np.minimum), spread(self._picture, np.maximum)
            self._envelope_age_s = 0.0
        self._envelope_age_s += elapsed_s
        difference = probe - self._picture
        lit = probe - _light(probe, self._picture, difference)
        beyond = np.maximum(self._low - lit, lit - self._high) - _LEVELS
        changed = (beyond.max(0) > 4 * self._restless) & self._watched
        step = np.abs(probe[0] - self._last[0])
        self._restless += (step - self._restless) * (elapsed_s / _RESTLESS_S)
        self._last, self.changed_share, self.settled = probe, float(changed.mean()), False
        boxes = []
        if changed.sum() >= _LEAST_CELLS:
            self._still_s = np.where(changed & (step < _LEVELS[0]), self._still_s + elapsed_s, 0)
            differs = (np.abs(lit - self._picture) > _LEVELS).any(0) & self._watched
            for box in self._boxes(changed, differs):
                cells = self._cells(box)
                if self._is_caption(box, probe, cells):
                    self._picture[:, *cells] = probe[:, *cells]
                elif self._has_settled(probe, changed, cells):
                    self._picture[:, *cells], self._envelope_age_s, self.settled = probe[:, *cells], np.inf, True
                else:
                    boxes.append(box)
                difference[:, *cells] = (probe - lit)[:, *cells] * (box in boxes)
        else:
            self._still_s[:] = 0
        self._picture += difference * (elapsed_s / _LIGHT_S)
        return boxes

    def _is_caption(self, box: Box, probe: Floats, cells: tuple[slice, slice]) -> bool:
        """A burnt-in clock: a line at the top or bottom, with the contrast of text before and after, in no colour."""
        line = cells[0], slice(max(cells[1].start - 3, 0), cells[1].stop + 3)
        before, now = self._picture[:, *line], probe[:, *line]
        in_margin = box[3] - box[1] < 0.1 and (box[3] < 0.13 or box[1] > 0.87)
        return bool(in_margin and min(np.ptp(before[0]), np.ptp(now[0])) > 60 and np.abs(now - before)[1:].max() < 15)

    def _has_settled(self, probe: Floats, changed: Bools, cells: tuple[slice, slice]) -> bool:
        still_s = np.quantile(self._still_s[cells][changed[cells]], 0.1) if changed[cells].any() else 0
        if still_s < _GHOST_S:
            return False
        # Where something stood when the file began, and has left, the outline is in the background and not the probe.
        outline = spread(changed, np.maximum)[cells] & ~spread(changed, np.minimum)[cells]
        now, before = (_edges(picture[0])[cells][outline].sum() for picture in (probe, self._picture))
        return bool(still_s > _SETTLES_S or now < 0.5 * before)

    def _boxes(self, changed: Bools, differs: Bools) -> list[Box]:
        """A region must be sure in a few cells, and then reaches as far as the picture differs at all."""
        from scipy import ndimage

        labels, count = ndimage.label(spread(changed | differs & spread(changed, np.maximum, 4), np.maximum))
        sure, height, width = np.bincount(labels[changed], minlength=count + 1)[1:], len(changed), len(changed[0])
        boxes: list[Box] = []
        for (rows, columns), cells in zip(ndimage.find_objects(labels), sure, strict=True):
            # Labels are a cell larger all round. What is flatter than this is an edge that the light has caught.
            if cells >= _LEAST_CELLS and rows.stop - rows.start - 2 + (rows.start == 0) + (rows.stop == height) > 2:
                x0, y0 = columns.start + (columns.start > 0), rows.start + (rows.start > 0)
                x1, y1 = columns.stop - (columns.stop < width), rows.stop - (rows.stop < height)
                box = x0 / width, y0 / height, x1 / width, y1 / height
                while near := [other for other in boxes if touch(box, other, slack=_GAP)]:
                    box, boxes = enclosing([box, *near]), [other for other in boxes if other not in near]
                boxes.append(box)
        return boxes

    def _cells(self, box: Box) -> tuple[slice, slice]:
        height, width = len(self._watched), len(self._watched[0])
        return slice(round(box[1] * height), round(box[3] * height)), slice(
            round(box[0] * width), round(box[2] * width)
        )


def _light(probe: Floats, background: Floats, difference: Floats) -> Floats:
    """The change that the whole picture shares: a cloud, or the camera's own exposure and white balance."""
    sparse, base = difference[:, ::6, ::6].reshape(3, -1), background[0, ::6, ::6].ravel()
    shift = np.sort(sparse)[:, sparse.shape[1] // 2]
    if (np.abs(shift) > _MOST_LIGHT).any():
        return np.zeros((3, 1, 1), np.float32)
    if abs(shift[0]) < 3:
        return shift[:, None, None]
    # Dark and bright parts move by different amounts.
    dark, bright = np.array_split(base.argsort(), 2)
    levels, shifts = ([np.median(values[half]) for half in (dark, bright)] for values in (base, sparse[0]))
    slope = np.clip((shifts[1] - shifts[0]) / max(levels[1] - levels[0], 20), -0.5, 0.5)
    light = np.broadcast_to(shift[:, None, None], probe.shape).copy()
    light[0] = np.mean(shifts) + slope * (background[0] - np.mean(levels))
    return light


def spread(planes: np.ndarray, pick: np.ufunc, reach: int = 1) -> np.ndarray:
    """The least or the most within `reach` cells."""
    for _ in range(reach):
        for axis in -1, -2:
            source = planes.swapaxes(axis, 0)
            spread = source.copy(order="K")
            pick(spread[1:], source[:-1], out=spread[1:])
            pick(spread[:-1], source[1:], out=spread[:-1])
            planes = spread.swapaxes(axis, 0)
    return planes


def _edges(luma: Floats) -> Floats:
    return spread(luma, np.maximum) - spread(luma, np.minimum)
