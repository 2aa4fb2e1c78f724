"""How likely a hit is to show what was asked for."""

import numpy as np

from momentsearch.search.coarse import Hit
from momentsearch.search.query import Query
from momentsearch.search.scope import Scope

CONFIDENT = 0.5


def confidences(hits: list[Hit], query: Query, scope: Scope) -> list[float]:
    return [float(1 / (1 + np.exp(-(hit.score - 5) / 2))) for hit in hits]
