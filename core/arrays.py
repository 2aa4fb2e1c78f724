"""Array types, and the few operations on them that every layer needs."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
Records = NDArray[np.void]


def unit(vectors: Floats) -> Floats:
    """The same directions at length one, as float32."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def expand_ranges(starts: Ints, stops: Ints) -> Ints:
    """Every number of every half-open range, in order."""
    lengths = stops - starts
    return np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())


def best_first(scores: Floats, count: int) -> Ints:
    """Positions of the `count` highest scores, highest first."""
    chosen = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    return chosen[np.lexsort((chosen, -scores[chosen]))]
