"""Groups neighbours in a sequence, the most alike first (Ward's method on a line)."""

import numpy as np

from momentsearch.core.arrays import Floats

_SAME = 1e-4  # a cost so low that the two are joined even where the budget would allow both


def group_neighbours(points: Floats, weights: Floats, *, most: int, keep_above: float) -> list[tuple[int, int]]:
    """Half-open ranges that cover the points: `most` of them, or more where joining two would cost over keep_above."""
    groups = [(index, index + 1) for index in range(len(points))]
    means, masses = list(points), list(weights)

    def cost(left: int) -> float:
        gap = means[left] - means[left + 1]
        return float(masses[left] * masses[left + 1] / (masses[left] + masses[left + 1]) * (gap @ gap))

    costs = [cost(left) for left in range(len(groups) - 1)]
    while costs and costs[left := int(np.argmin(costs))] <= (keep_above if len(groups) > most else _SAME):
        mass = masses[left] + masses[left + 1]
        means[left] = (means[left] * masses[left] + means[left + 1] * masses[left + 1]) / mass
        masses[left], groups[left] = mass, (groups[left][0], groups[left + 1][1])
        del groups[left + 1], means[left + 1], masses[left + 1], costs[left]
        for neighbour in range(max(left - 1, 0), min(left + 1, len(costs))):
            costs[neighbour] = cost(neighbour)
    return groups
