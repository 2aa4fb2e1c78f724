"""Cuts a sequence of samples into candidate moments, where its embedding changes."""

import numpy as np

from momentsearch.core.arrays import Floats, Ints
from momentsearch.core.samples import Samples
from momentsearch.store.codes import widen

_REACH_S, _MOST_REACH = 8.0, 8
_BREAK_SHARE = 0.5
_CLEAR_SHARE = 0.55
_LONGEST_RUN = 3
_WINDOW_S = 30.0
_MOST_SAMPLES = 256


def cut(samples: Samples) -> Ints:
    """Candidates as half-open ranges of rows, in order."""
    start_s, end_s = samples.records["start_s"], samples.records["end_s"]
    edges = [0, *(1 + np.flatnonzero(_relative_strengths(samples) >= _BREAK_SHARE)).tolist(), len(samples)]
    spans = {
        (first, stop) for run in range(1, _LONGEST_RUN + 1) for first, stop in zip(edges, edges[run:], strict=False)
    }
    spans = {(first, stop) for first, stop in spans if stop - first <= _MOST_SAMPLES}
    for first, stop in zip(edges, edges[1:], strict=False):
        if end_s[stop - 1] - start_s[first] > 2 * _WINDOW_S or stop - first > _MOST_SAMPLES:
            spans |= _windows(start_s, first, stop)
    return np.array(sorted(spans))


def clear_scenes(samples: Samples) -> Ints:
    """(scenes, 2) ranges of rows between two strong breaks, of more than one sample."""
    strength = np.concatenate([[np.inf], _relative_strengths(samples), [np.inf]])
    edges = np.flatnonzero(strength >= _CLEAR_SHARE)
    scenes = [(a, b) for a, b in zip(edges, edges[1:], strict=False) if 1 < b - a <= _MOST_SAMPLES]
    return np.array(scenes, np.int64).reshape(-1, 2)


def _relative_strengths(samples: Samples) -> Floats:
    """Each break as a share of the strong breaks in its own ten minutes, so one bar suits any encoder and scene."""
    if len(samples) < 2:
        return np.empty(0)
    strength, start_s = _break_strengths(samples), samples.records["start_s"][1:]
    minutes = np.flatnonzero(np.diff(start_s // 60, prepend=-1))
    strongest, stretch = np.maximum.reduceat(strength, minutes), start_s[minutes] // 600
    bars = {key: max(np.quantile(strongest[stretch == key], 0.75), 1e-3) for key in np.unique(stretch)}
    return strength / np.array([bars[key] for key in start_s // 600])


def _break_strengths(samples: Samples) -> Floats:
    """Before each row but the first: how far the nearest picture before is from the nearest after.

    Looking some seconds each way keeps a conversation that cuts between two faces in one piece.
    """
    vectors, count = widen(samples.vectors), len(samples)
    start_s, end_s = samples.records["start_s"], samples.records["end_s"]
    nearest = np.full(count, -1.0)
    for lag in range(1, min(2 * _MOST_REACH, count)):
        cosines = np.einsum("ij,ij->i", vectors[:-lag], vectors[lag:])
        for step in range(max(1, lag - _MOST_REACH + 1), min(lag, _MOST_REACH) + 1):
            rows = slice(step, count - lag + step)
            in_reach = np.maximum(start_s[rows] - end_s[:-lag], start_s[lag:] - start_s[rows]) < _REACH_S
            nearest[rows] = np.where(in_reach | (lag == 1), np.maximum(nearest[rows], cosines), nearest[rows])
    return 1 - nearest[1:]


def _windows(start_s: Floats, first: int, stop: int) -> set[tuple[int, int]]:
    """Half-overlapping windows over a long, uncut piece."""
    marks = [*(first + np.flatnonzero(np.diff(start_s[first:stop] // (_WINDOW_S / 2), prepend=-1))).tolist(), stop]
    return {(mark, marks[min(index + 2, len(marks) - 1)]) for index, mark in enumerate(marks[:-1])}
