"""Finds each slide in its fullest state, and when each part of it first showed. Runs in the decoder process."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import av
import numpy as np

from momentsearch.core.arrays import Bools, Pixels
from momentsearch.core.boxes import Box
from momentsearch.core.facts import Facts, Source
from momentsearch.indexer.motion import spread
from momentsearch.media.frames import pictures_from
from momentsearch.media.pictures import Scaler, fitted, picture_at

_PROBE_S = 0.5
_WIDTH, _HEIGHT = 384, 216
_EDGE = 24
_LEAST_INK = 60
_LOST_SHARE = 0.03
_PLAIN_SHARE = 0.3
_LEAST_EDIT, _REREAD_AFTER_S = 8, 4.0
_SHORTEST_S = 1.4
_MOST_STATES = 200
_READ_AT_PIXELS = 1600


@dataclass
class Slide:
    start_s: float
    end_s: float
    picture: Pixels
    states: list[tuple[float, Bools]] = field(default_factory=list)
    """Its ink, each time that it gained some."""

    def shown_from_s(self, box: Box) -> float:
        """When most of what is in the box was there."""
        cells = (
            slice(int(box[1] * _HEIGHT), int(box[3] * _HEIGHT) + 1),
            slice(int(box[0] * _WIDTH), int(box[2] * _WIDTH) + 1),
        )
        final = self.states[-1][1][cells]
        return next(time_s for time_s, ink in self.states if (ink[cells] & final).sum() >= 0.6 * final.sum())


def find_slides(source: Source, facts: Facts, from_s: float) -> Iterator[Slide | None]:
    """None is a sign of life. Ink is the edges that stay put from one probe to the next, which a face has few of."""
    small, large, size = Scaler("yuv444p", "AREA"), Scaler(), fitted((facts.width, facts.height), _READ_AT_PIXELS)
    slide: Slide | None = None
    before, before_s = None, from_s
    read = np.zeros((_HEIGHT, _WIDTH), np.int16)
    restless = np.zeros((_HEIGHT, _WIDTH), np.float32)
    for number, (time_s, frame) in enumerate(_probes(source, facts, from_s)):
        if number % 20 == 0:
            yield None
        luma = small.planes(frame, _WIDTH, _HEIGHT)[0].astype(np.int16)
        edges = (
            np.abs(np.diff(luma, axis=0, prepend=luma[:1])) + np.abs(np.diff(luma, axis=1, prepend=luma[:, :1])) > _EDGE
        )
        if before is not None:
            moved = np.abs(luma - before) > _EDGE / 2
            restless += 0.1 * (spread(moved, np.maximum, 3) - restless)
            calm = restless < 0.15
            inked = slide.states[-1][1] & calm if slide else calm
            # A changed word or number leaves nearly all the ink in place, in other shapes.
            due = slide is not None and time_s - slide.start_s >= _REREAD_AFTER_S
            edited = due and (inked & ~moved & (np.abs(luma - read) > 2 * _EDGE)).sum() >= _LEAST_EDIT
            if slide and (edited or _is_gone(inked, edges)):
                slide.end_s = before_s if edited else time_s
                yield from _if_it_lasted(slide)
                slide = None
            ink = edges & ~moved & calm
            if slide is None and ink.sum() >= _LEAST_INK and (edges & moved & calm).sum() < ink.sum() / 4:
                slide = Slide(before_s, time_s, large.upright(frame, *size), [(before_s, ink)])
                read = luma
            elif slide and (ink & ~spread(slide.states[-1][1], np.maximum)).sum() >= _LEAST_INK:
                slide.picture, read = large.upright(frame, *size), luma
                slide.states[_MOST_STATES:] = []
                slide.states.append((before_s, ink))
        before, before_s = luma, time_s
    if slide:
        slide.end_s = facts.duration_s
        yield from _if_it_lasted(slide)


def has_plain_ground(source: Source, times_s: list[float]) -> Iterator[bool]:
    """For each time, whether it shows marks on one flat colour. Tarmac is not flat; a clock keeps to the edge."""
    for time_s in times_s:
        pixels = np.asarray(picture_at(source, time_s, longest=_WIDTH), np.int16)
        apart, margin = np.abs(pixels - np.median(pixels, (0, 1))).max(2), len(pixels) // 8
        yield bool(
            (apart < 4).mean() > _PLAIN_SHARE and (apart[margin : -margin or None] > 2 * _EDGE).sum() >= _LEAST_INK
        )


def _probes(source: Source, facts: Facts, from_s: float) -> Iterator[tuple[float, av.VideoFrame]]:
    """The frame on screen every half second. A screen recorder writes no frame while nothing changes."""
    due_s, showing = from_s, None
    for time_s, frame in chain(pictures_from(source, from_s), [(facts.duration_s, None)]):
        repeats = 0
        while showing is not None and due_s < time_s - 1e-6:
            if (repeats := repeats + 1) <= 3:
                yield due_s, showing
            due_s += _PROBE_S
        showing = frame


def _is_gone(ink: Bools, edges: Bools) -> bool:
    return bool((ink & ~spread(edges, np.maximum)).sum() > max(_LOST_SHARE * ink.sum(), _LEAST_INK))


def _if_it_lasted(slide: Slide) -> Iterator[Slide]:
    if slide.end_s - slide.start_s >= _SHORTEST_S:
        yield slide
