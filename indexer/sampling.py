"""Chooses the frames to embed: one for each stretch in which the picture stays much the same."""

import math
from dataclasses import dataclass

import av
import numpy as np

from momentsearch.core.arrays import Floats, Pixels, Records
from momentsearch.core.samples import SAMPLE, WHOLE_BOX, WHOLE_PICTURE
from momentsearch.indexer.looks import PROBE_HEIGHT, PROBE_WIDTH, changed_share, look, shrink
from momentsearch.indexer.merging import group_neighbours
from momentsearch.media.pictures import Scaler

_PROBES_PER_S = 4
_GLANCE_S = 0.95
_WINDOW_S = 60.0
_LEAST_SAMPLES = 4
_CUT = 0.04  # squared distance between two looks
_NOISE_LEVELS = 6
# Two stretches that differ as a second of one scene does from another scene stay apart, whatever the budget.
_DISTINCT = 0.25


@dataclass(frozen=True, slots=True)
class Sampling:
    picture_size: int
    per_minute: int


@dataclass(frozen=True, slots=True)
class Batch:
    records: Records
    pictures: Pixels


@dataclass(slots=True)
class _Glance:
    """About a second of footage with no cut in it, or longer if nothing changes."""

    start_s: float
    small: Floats
    look: Floats
    picture: Pixels
    activity: float


class Sampler:
    """Holds at most a minute of glances, so memory does not depend on the file's length."""

    def __init__(self, sampling: Sampling) -> None:
        self._sampling = sampling
        self._probe, self._scaler = Scaler("yuv444p", "AREA"), Scaler()
        self._glances: list[_Glance] = []
        self._last_look: Floats | None = None
        self._next_probe_s = -math.inf

    def see(self, time_s: float, frame: av.VideoFrame) -> Batch | None:
        if time_s < self._next_probe_s:
            return None
        self._next_probe_s = (math.floor(time_s * _PROBES_PER_S + 1e-6) + 1) / _PROBES_PER_S - 1e-6
        small = shrink(self._probe.planes(frame, PROBE_WIDTH, PROBE_HEIGHT), 5)
        before, self._last_look = self._last_look, (now := look(small))
        activity = 0.0
        if self._glances and before is not None:
            current = self._glances[-1]
            activity = changed_share(current.small, small, by=_NOISE_LEVELS)
            is_cut = float((now - before) @ (now - before)) > _CUT
            if not activity or (not is_cut and time_s - current.start_s < _GLANCE_S):
                return None
        size = self._sampling.picture_size
        self._glances.append(_Glance(time_s, small, now, self._scaler.upright(frame, size, size), activity))
        if time_s - self._glances[0].start_s < _WINDOW_S:
            return None
        return self._choose(time_s + 1 / _PROBES_PER_S, hold_last=True)

    def finish(self, end_s: float) -> Batch:
        return self._choose(end_s, hold_last=False)

    def _choose(self, end_s: float, *, hold_last: bool) -> Batch:
        glances, size = self._glances, self._sampling.picture_size
        if not glances:
            return Batch(np.empty(0, SAMPLE), np.empty((0, size, size, 3), np.uint8))
        edges_s = np.array([*(glance.start_s for glance in glances), max(end_s, glances[-1].start_s + 1e-3)])
        looks, lengths_s = np.array([glance.look for glance in glances]), np.diff(edges_s)
        # A long, still stretch earns no more samples than a minute does.
        budget = math.ceil(min(edges_s[-1] - edges_s[0], 1.5 * _WINDOW_S) * self._sampling.per_minute / 60 - 0.5)
        groups = group_neighbours(looks, lengths_s, most=max(budget, _LEAST_SAMPLES), keep_above=_DISTINCT)
        # The last group may go on, so it waits for the next window.
        self._glances = glances[groups.pop()[0] :] if hold_last and len(groups) > 1 else []
        records, pictures = [], []
        for first, stop in groups:
            weights = lengths_s[first:stop]
            offsets = looks[first:stop] - np.average(looks[first:stop], 0, weights)
            typical = glances[first + int(np.argmin((offsets**2).sum(1)))]
            activity = sum(glance.activity for glance in glances[first:stop]) / max(weights.sum(), 1)
            records.append((edges_s[first], edges_s[stop], typical.start_s, WHOLE_BOX, WHOLE_PICTURE, activity))
            pictures.append(typical.picture)
        return Batch(np.array(records, SAMPLE), np.stack(pictures))
