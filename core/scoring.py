"""The encoder's own score of a run of samples, which coarse retrieval ranks by and the rerankers correct."""

from typing import TypeVar

import numpy as np

from momentsearch.core.arrays import Floats

Array = TypeVar("Array")

_NEAREST_PHRASES = 8
HUB_SHARE = 0.5


def hubness(vectors: Floats, background: Floats) -> Floats:
    """What to take off each sample's cosine, because it matches everyday phrases that well anyway."""
    return hubness_of(np.asarray(vectors, np.float32) @ background.T)


def hubness_of(cosines: Floats) -> Floats:
    """The same from (samples, phrases) cosines."""
    return HUB_SHARE * np.partition(cosines, -_NEAREST_PHRASES, axis=1)[:, -_NEAREST_PHRASES:].mean(1)


def pooling_weights(start_s: Floats, end_s: Floats) -> Floats:
    """A longer stretch counts for more, but one picture of it is still only one picture."""
    return np.sqrt(np.clip(end_s - start_s, 0.1, 16)).astype(np.float32)


def blend(pooled: Array, best: Array) -> Array:
    """The pooled vector's score rewards a match throughout; the best sample's keeps a brief one from drowning."""
    return (pooled + best) / 2  # type: ignore[operator]
