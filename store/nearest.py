"""FAISS: finds the vectors of a shard that score best for a query, on a GPU where there is one."""

import logging
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np

from momentsearch.core.arrays import Bools, Floats, Ints
from momentsearch.core.batching import Batcher
from momentsearch.core.errors import first_line
from momentsearch.store.codes import BLOCK, Coding, build_index

log = logging.getLogger(__name__)

GPU_MOST_RESULTS = 2048
_HALF_PRECISION = 1e-3
Found = tuple[Ints, Floats]


def describe(device: str) -> str:
    return "FAISS on the GPU" if _cards(device) else "FAISS on the CPU"


class Passing:
    """A filter on the rows of one index."""

    def __init__(self, rows: Bools) -> None:
        self.rows, self.count, self.bits = rows, int(rows.sum()), np.packbits(rows, bitorder="little")


class NearestIndex:
    def __init__(self, folder: Path | None, vectors: Floats, hubness: Floats, device: str) -> None:
        """Without a folder, the index is built now."""
        import faiss

        if folder is None:
            index, coding = build_index(vectors, hubness, np.eye(1, vectors.shape[1], dtype=np.float32) / 100)
        else:
            with np.load(folder / "coding.npz") as stored:
                index, coding = faiss.read_index(str(folder / "index.faiss")), Coding(**stored)
        self.size: int = index.ntotal
        self._index, self._coding = index, coding
        self._together = Batcher[tuple[Floats, int], Found](lambda asked: _searched(index, asked))
        card = min(_cards(device), key=lambda card: card.load(), default=None)
        self._on_card = card.hold(vectors, hubness) if card and self.size else None

    def search(self, query: Floats, count: int, passing: Passing | None = None) -> tuple[Ints, Floats, Floats]:
        """The best `count` rows that pass, their scores, and by how much each may be too low."""
        import faiss

        count = min(count, passing.count if passing else self.size)
        if self._on_card:  # FAISS may ignore a filter there, so more are fetched and we sift them
            wide = min(count * 2 * self.size // passing.count if passing else count, self.size)
            if wide <= GPU_MOST_RESULTS:
                rows, scores = self._on_card.search(query, wide)
                kept = np.flatnonzero(passing.rows[rows])[:count] if passing else np.arange(len(rows))
                if len(kept) == count:
                    return rows[kept], scores[kept], np.full(count, _HALF_PRECISION)
        probe, offset = self._coding.probe(query)
        if passing is None:
            rows, scores = self._together((probe, count))
        else:
            options: Any = faiss.SearchParametersIVF() if hasattr(self._index, "nprobe") else faiss.SearchParameters()
            selector = options.sel = faiss.IDSelectorBitmap(len(passing.bits), faiss.swig_ptr(passing.bits))  # noqa: F841
            ((rows, scores),) = _searched(self._index, [(probe, count)], options)
        return rows, scores + offset, self._coding.shortfall * self._coding.leads(probe, scores)


def _searched(index: Any, asked: Sequence[tuple[Floats, int]], options: Any = None) -> list[Found]:
    scores, rows = index.search(
        np.stack([probe for probe, _ in asked]), max(count for _, count in asked), params=options
    )
    kept = [np.flatnonzero(own[:count] >= 0) for own, (_, count) in zip(rows, asked, strict=True)]
    return [(rows[number, own], scores[number, own]) for number, own in enumerate(kept)]


class _OnCard:
    """Whole vectors in half precision, which a card scans faster than a CPU does their codes."""

    def __init__(self, index: Any, coding: Coding, turn: threading.Lock) -> None:
        self.size, self._coding = index.ntotal, coding
        self._together = Batcher[tuple[Floats, int], Found](lambda asked: _searched(index, asked), turn)

    def search(self, query: Floats, count: int) -> Found:
        return self._together((self._coding.probe(query)[0], count))


class _Card:
    def __init__(self, number: int) -> None:
        self._number, self._held = number, WeakSet[_OnCard]()
        self._turn = threading.Lock()  # the indexes on a card share its scratch memory, and are not thread-safe

    def load(self) -> int:
        return sum(own.size for own in self._held)

    def hold(self, vectors: Floats, hubness: Floats) -> _OnCard | None:
        nothing = np.zeros(vectors.shape[1], np.float32)
        plain = Coding(nothing, np.empty((len(nothing), 0), np.float32), nothing, nothing, nothing)
        try:
            with self._turn:
                index = _empty_gpu_index(self._number, len(plain.probe(nothing)[0]))
                for first in range(0, len(vectors), 8 * BLOCK):
                    index.add(plain.rows(vectors[first : first + 8 * BLOCK], hubness[first : first + 8 * BLOCK]))
        except (RuntimeError, MemoryError) as error:
            log.warning(
                "A shard does not fit on GPU %d (%s), and is searched on the CPU.", self._number, first_line(error)
            )
            return None
        self._held.add(held := _OnCard(index, plain, self._turn))
        return held


@cache
def _cards(device: str) -> list[_Card]:
    if device != "cuda":
        return []
    import faiss

    return [_Card(number) for number in range(faiss.get_num_gpus())]


def _empty_gpu_index(card: int, width: int) -> Any:
    import faiss

    config = faiss.GpuIndexFlatConfig()
    config.useFloat16, config.device = True, card
    return faiss.GpuIndexFlatIP(_gpu_resources(card), width, config)


@cache
def _gpu_resources(card: int) -> Any:
    import faiss

    resources = faiss.StandardGpuResources()
    resources.setTempMemory(256 << 20)
    return resources
