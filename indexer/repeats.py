"""Spares the encoder the pictures that it has just seen, such as the unchanged tiles of a renewed background."""

from collections import deque

import numpy as np

from momentsearch.core.arrays import Floats, Pixels
from momentsearch.encoders.encoder import Encoder
from momentsearch.indexer.looks import shrink

_REMEMBERED = 32
_SAME_LEVELS = 6  # in every block of 4 by 4 pixels


class RepeatEncoder:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._vectors = encoder, list[Floats]()
        self._recent: deque[tuple[Floats, int]] = deque(maxlen=_REMEMBERED)

    @property
    def embedded(self) -> int:
        return len(self._vectors)

    def embed(self, pictures: Pixels) -> Floats:
        numbers, fresh, even = [], list[int](), pictures.shape[1] // 4 * 4
        for index, small in enumerate(shrink(pictures[:, :even, :even].transpose(0, 3, 1, 2), 4)):
            number = next((n for old, n in reversed(self._recent) if np.abs(old - small).max() <= _SAME_LEVELS), None)
            if number is None:
                self._recent.append((small, number := len(self._vectors) + len(fresh)))
                fresh.append(index)
            numbers.append(number)
        self._vectors += list(self._encoder.embed_pictures(pictures[fresh]))
        return np.array([self._vectors[number] for number in numbers])
