"""Writes the FAISS index of a shard's vectors: 8-bit codes while scanning those is fast, and compact ones beyond.

A vector's score is its product with the query, less its hubness, which therefore rides along as a few more numbers.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from momentsearch.core.arrays import Floats

COMPACT_FROM = 20_000
BLOCK = 16_384
_KEPT_DIRECTIONS = 504
_TRAINED_ON = 8000
_CHECKED_QUERIES, _CHECKED_TOP, _CHECKED_SHARE = 64, 20, 0.995
_LEAST_LEAD = 2  # spreads; below it, the error is noise
_TYPICAL_SHARE = 0.8  # of the mean query: what every query has in common need not go through the codes


@dataclass(frozen=True)
class Coding:
    mean: Floats
    basis: Floats
    """(dimensions, kept); empty where the vectors are coded as they are."""
    typical: Floats
    usual: Floats
    """The index's mean score, and the spread of its scores for a probe of unit length."""
    shortfall: Floats
    """By what share of its lead the codes may underrate one of a query's best vectors, as the build measured it."""

    def rows(self, vectors: Floats, hubness: Floats) -> Floats:
        centred = widen(vectors) - self.mean
        return self._padded(centred, (hubness - centred @ self.typical)[:, None])

    def probe(self, query: Floats) -> tuple[Floats, float]:
        """What to ask the index, and what to add to its scores."""
        probe = self._padded((query - self.typical)[None], np.zeros((1, 1)))[0]
        probe[-self._spare :] = -1 / self._spare
        return probe, float(query @ self.mean)

    def leads(self, probe: Floats, coded: Floats) -> Floats:
        """How far the index's scores stand out. Codes pull each towards the mean, so their error grows with this."""
        mean, spread = self.usual
        return np.maximum(coded - mean, _LEAST_LEAD * spread * np.linalg.norm(probe) + 1e-6)

    @property
    def _spare(self) -> int:
        """FAISS's SIMD code needs a width that is a multiple of 16."""
        return 8 + -((self.basis.shape[1] or len(self.mean)) + 8) % 16

    def _padded(self, vectors: Floats, hubness: Floats) -> Floats:
        kept = vectors @ self.basis if self.basis.size else vectors
        return np.concatenate([kept, hubness.repeat(self._spare, 1)], 1, dtype=np.float32)


def widen(vectors: Floats) -> Floats:
    """Stored half-precision vectors as float32. A table look-up is faster than NumPy's own conversion."""
    return _WIDE.take(vectors.view(np.uint16)) if vectors.dtype == np.float16 else vectors


_WIDE = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


def products(vectors: Floats, query: Floats) -> Floats:
    """Of half-precision vectors with a query. FAISS takes them as they are, in a fifth of the time of widening."""
    import faiss

    index = faiss.IndexScalarQuantizer(len(query), faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT)
    index.add_sa_codes(vectors.view(np.uint8))
    scores, rows = index.search(query[None], max(len(vectors), 1))
    return scores[0, rows[0, : len(vectors)].argsort()]


def write_index(folder: Path, vectors: Floats, hubness: Floats, queries: Floats) -> None:
    """`queries` are like those that will be asked; the index is checked against an exact scan for some of them."""
    import faiss

    index, coding = build_index(vectors, hubness, queries)
    (folder / "index.faiss").write_bytes(faiss.serialize_index(index).data)  # Python's write tells a full disk apart
    np.savez(folder / "coding.npz", **asdict(coding))


def build_index(vectors: Floats, hubness: Floats, queries: Floats) -> tuple[Any, Coding]:
    import faiss

    compact, width = len(vectors) >= COMPACT_FROM, vectors.shape[1]
    some = slice(None, None, len(vectors) // _TRAINED_ON + 1 if compact else 1)
    mean = (trained_on := widen(vectors[some])).sum(0) / max(len(trained_on), 1)
    basis = _main_directions(trained_on - mean) if compact else np.empty((width, 0), np.float32)
    coding = Coding(mean, basis, _TYPICAL_SHARE * queries.mean(0), np.zeros(2), np.zeros(1))
    rows = coding.rows(vectors[some], hubness[some])
    # One list, since an inverted file loses text queries, which lie far from every picture; but only it takes a filter.
    kind = f"IVF1,PQ{rows.shape[1] // 2}x4fs" if compact else "SQ8"
    index = faiss.index_factory(rows.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    if len(vectors):
        index.train(rows)
        coding.usual[:] = -rows[:, -1].mean(), rows.var(0).mean() ** 0.5
        checked, exact = queries[:: len(queries) // _CHECKED_QUERIES + 1], []
        for block in (slice(first, first + BLOCK) for first in range(0, len(vectors), BLOCK)):
            index.add(coding.rows(wide := widen(vectors[block]), hubness[block]))
            exact.append(checked @ wide.T - hubness[block])
        coding.shortfall[0] = _shortfall(index, coding, checked, np.concatenate(exact, 1))
    return index, coding


def _main_directions(centred: Floats) -> Floats:
    """Those along which the vectors differ most, turned at random so that each code carries a like share."""
    main = np.linalg.eigh(centred.T @ centred)[1][:, -_KEPT_DIRECTIONS:]
    return (main @ np.linalg.qr(np.random.default_rng(0).normal(size=(main.shape[1],) * 2))[0]).astype(np.float32)


def _shortfall(index: Any, coding: Coding, queries: Floats, exact: Floats) -> float:
    """A search rescores all that this could lift among its best, so worse codes make it wider and lose no more."""
    shortfalls, top = [], min(_CHECKED_TOP, exact.shape[1])
    for query, scores in zip(queries, exact, strict=True):
        (probe, offset), best, count = coding.probe(query), np.argpartition(-scores, top - 1)[:top], 50 * top
        while True:
            (coded,), (found,) = index.search(probe[None], count := min(count, len(scores)))
            if (among := np.isin(found, best)).sum() == top or count == len(scores):
                break
            count *= 8
        shortfalls += ((scores[found[among]] - coded[among] - offset) / coding.leads(probe, coded[among])).tolist()
    return max(float(np.quantile(shortfalls or [0], _CHECKED_SHARE)), 0.0)
