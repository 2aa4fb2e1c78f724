"""Pictures that are held for a while, until the few worth embedding are chosen among them."""

import math
from dataclasses import dataclass

import numpy as np

from momentsearch.core.arrays import Floats, Pixels
from momentsearch.core.boxes import Box
from momentsearch.indexer.merging import group_neighbours

Row = tuple[tuple[float, float, float, Box, int, float], Pixels]
"""A sample's record, and its picture."""


@dataclass(slots=True)
class Glance:
    """About a second with no cut in it, or longer if nothing changes. It lasts until the next one starts."""

    start_s: float
    time_s: float
    look: Floats
    picture: Pixels
    box: Box
    activity: float


def summarise(glances: list[Glance], end_s: float, track: int, *, most: int, keep_above: float = math.inf) -> list[Row]:
    """One sample for each stretch of like glances: the most typical of them."""
    edges_s = np.array([*(glance.start_s for glance in glances), max(end_s, glances[-1].start_s + 1e-3)])
    looks, lengths_s = np.array([glance.look for glance in glances]), np.diff(edges_s).clip(1e-3)
    rows = []
    for first, stop in group_neighbours(looks, lengths_s, most=most, keep_above=keep_above):
        weights = lengths_s[first:stop]
        offsets = looks[first:stop] - np.average(looks[first:stop], 0, weights)
        typical = glances[first + int(np.argmin((offsets**2).sum(1)))]
        activity = float(np.average([glance.activity for glance in glances[first:stop]], weights=weights))
        rows.append(((edges_s[first], edges_s[stop], typical.time_s, typical.box, track, activity), typical.picture))
    return rows
