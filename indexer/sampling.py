"""Chooses what to embed: a picture for each stretch that stays much the same and, on a fixed camera, what changes."""

import itertools
import math
from dataclasses import dataclass
from functools import cache

import av
import numpy as np

from momentsearch.core.arrays import Floats, Pixels, Records
from momentsearch.core.boxes import Box, area, enclosing
from momentsearch.core.samples import SAMPLE, WHOLE_BOX, WHOLE_PICTURE
from momentsearch.indexer.glances import Glance, Row, summarise
from momentsearch.indexer.looks import Prober, changed_share, look, shrink
from momentsearch.indexer.motion import Background
from momentsearch.indexer.tiling import Tiler
from momentsearch.indexer.tracking import LARGE, Tracker
from momentsearch.media.pictures import Scaler, cropped

_PROBE_S = 0.25
_GLANCE_S = 0.95
_WINDOW_S = 60.0
_LEAST_SAMPLES = 4
_CUT = 0.04  # squared distance between two looks
_STRAYED = 0.08
_NOISE_LEVELS = 6
# Two stretches that differ as a second of one scene does from another scene stay apart, whatever the budget.
_DISTINCT = 0.25
# A camera counts as fixed once its background has held this long; a shot in edited video seldom does.
_FIXED_AFTER_S, _FIXED_AGAIN_AFTER_S = 40.0, 3.0
_BRIEF_S = 10.0


@dataclass(frozen=True, slots=True)
class Sampling:
    picture_size: int
    per_minute: int
    ignore: tuple[Box, ...] = ()


@dataclass(frozen=True, slots=True)
class Batch:
    records: Records
    pictures: Pixels


class Sampler:
    """Holds at most a minute of glances, so memory does not depend on the file's length."""

    def __init__(self, sampling: Sampling) -> None:
        self._sampling, self._prober, self._scaler, self._full_size = sampling, Prober(), Scaler(), Scaler()
        self._ids = itertools.count()
        self._tracker = Tracker(lambda: next(self._ids))
        self._glances: list[Glance] = []
        self._tiler = Tiler(sampling.picture_size, lambda: next(self._ids))
        self._background: Background | None = None
        self._shown = self._look = self._told = np.empty(0, np.float32)
        self._probed_s = self._next_probe_s = self._lost_s = self._calm_s = self._window_s = -math.inf
        self._was_busy, self._proof_s, self._kept = False, _FIXED_AFTER_S, list[Row]()

    def begin_chunk(self, number: int) -> None:
        """Track numbers do not depend on earlier chunks, so that a resumed run cannot repeat one."""
        self._ids = itertools.count(number * 10_000)

    def see(self, time_s: float, frame: av.VideoFrame) -> Batch | None:
        if time_s < self._next_probe_s:
            return None
        self._next_probe_s = (math.floor(time_s / _PROBE_S + 1e-6) + 1) * _PROBE_S - 1e-6
        if not self._glances:
            self._window_s = self._calm_s = self._probed_s = time_s
            self._tiler.end(time_s)
        probe = self._prober.probe(frame)
        before, self._look = self._look, look(small := shrink(probe, 5))
        is_cut = bool(self._glances) and _distance(self._look, before) > _CUT
        busy, renewed = self._watch(time_s, frame, probe)
        self._glance(time_s, frame, small, busy=busy, is_cut=is_cut, renewed=renewed)
        if renewed:
            self._tiler.end(time_s)
        elif not busy and self._is_fixed(time_s):
            self._tiler.see(time_s, frame)
        self._probed_s = time_s
        if time_s - self._window_s < _WINDOW_S:
            return None
        return self._choose(time_s + _PROBE_S, last=False)

    def finish(self, end_s: float) -> Batch:
        return self._choose(end_s, last=True)

    def _watch(self, time_s: float, frame: av.VideoFrame, probe: Floats) -> tuple[bool, bool]:
        """Whether much of the picture is changing, and whether the background is now another."""
        if self._background is None:
            self._background = Background(probe, self._sampling.ignore)
            return False, False
        boxes = self._background.regions(probe, time_s - self._probed_s)
        share = self._background.changed_share
        if share < 0.5 and not (boxes and share > 0.1 and area(enclosing(boxes)) > 0.75):
            self._calm_s = time_s
        elif share > 0.8 or time_s - self._calm_s > 1.5 or not self._is_fixed(time_s):
            # A cut, or the camera moves: what was followed until now was not seen by a fixed camera.
            steady_s = time_s - max(self._lost_s, 0)
            if steady_s >= self._proof_s:
                self._kept += self._tracker.take(self._sampling.per_minute, self._probed_s)
            else:
                self._tracker.forget()
                self._tiler.forget()
            # A camera that has proved itself is soon trusted again after the lights change, or a lorry fills the view.
            if steady_s > _BRIEF_S:
                self._proof_s = _FIXED_AGAIN_AFTER_S if steady_s >= _FIXED_AFTER_S else _FIXED_AFTER_S
            self._background, self._lost_s, self._calm_s = Background(probe, self._sampling.ignore), time_s, time_s
            return True, True
        full_size = cache(lambda: self._full_size.whole(frame))
        between_s = max((self._probed_s + time_s) / 2, time_s - _PROBE_S)
        size = self._sampling.picture_size
        self._tracker.see(boxes, between_s, time_s, time_s + _PROBE_S / 2, lambda box: cropped(full_size(), box, size))
        return sum(float(area(box)) for box in boxes) >= LARGE or len(boxes) > 4, self._background.settled

    def _is_fixed(self, time_s: float) -> bool:
        return time_s - self._lost_s >= self._proof_s

    def _glance(
        self, time_s: float, frame: av.VideoFrame, small: Floats, *, busy: bool, is_cut: bool, renewed: bool
    ) -> None:
        telling = busy
        if self._glances:
            last = self._glances[-1]
            if not is_cut and time_s - last.start_s < _GLANCE_S:
                return
            # Whatever the background says, a picture that has come to look different is looked at again.
            strayed = _distance(self._look, self._told) > _STRAYED
            turned = is_cut or strayed or busy != self._was_busy or (renewed and self._is_fixed(time_s))
            known_fixed = time_s - max(self._lost_s, 0) >= _FIXED_AFTER_S
            if not turned and ((known_fixed and not busy) or not changed_share(self._shown, small, by=_NOISE_LEVELS)):
                return
            telling |= turned
        if telling or not self._glances:
            self._told = self._look
        size, activity = self._sampling.picture_size, self._background.changed_share if self._background else 0
        # Activity of exactly 0 marks a glance that, on a fixed camera, adds nothing to the one before it.
        picture, activity = self._scaler.upright(frame, size, size), max(activity, 1e-6) * telling
        self._glances.append(Glance(time_s, time_s, self._look, picture, WHOLE_BOX, activity))
        self._shown, self._was_busy = small, busy

    def _choose(self, end_s: float, *, last: bool) -> Batch:
        size, rows, self._kept = self._sampling.picture_size, self._kept, []
        if glances := self._glances:
            budget = math.ceil(min(end_s - glances[0].start_s, 1.5 * _WINDOW_S) * self._sampling.per_minute / 60 - 0.5)
            budget, fixed = max(budget, _LEAST_SAMPLES), self._is_fixed(end_s)
            if fixed:
                rows += self._tracker.take(budget, end_s if last else None)
                steady_from_s = self._lost_s + _GLANCE_S
                glances = [glances[0], *(g for g in glances[1:] if g.activity or g.start_s < steady_from_s)]
            elif last:
                self._tracker.forget()
            wholes = summarise(glances, end_s, WHOLE_PICTURE, most=budget, keep_above=_DISTINCT)
            # The last stretch may go on, so it waits for the next window.
            held_from_s = math.inf if last else wholes.pop()[0][0]
            self._glances, self._window_s = [glance for glance in glances if glance.start_s >= held_from_s], end_s
            if last:
                self._tiler.end(end_s)
            rows += wholes + self._tiler.take()
        pictures = np.stack([picture for _, picture in rows]) if rows else np.empty((0, size, size, 3), np.uint8)
        return Batch(np.array([record for record, _ in rows], SAMPLE), pictures)


def _distance(first: Floats, second: Floats) -> float:
    return float((first - second) @ (first - second))
