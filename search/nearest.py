"""The best rows of many indexes: FAISS proposes, stored vectors rescore, and the search widens as needed."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

import numpy as np

from momentsearch.core.arrays import Floats, Ints, best_first
from momentsearch.core.threads import single_threaded
from momentsearch.encoders.runtimes import core_count
from momentsearch.store.codes import BLOCK
from momentsearch.store.nearest import NearestIndex, Passing

_EXACT_UP_TO = 1500  # rows in all
_EXACT_COST = 150  # an exact score costs as much as scanning this many codes
_THREADS_FROM = 200_000  # rows
_MOST_FETCHED = 32_000


@dataclass(frozen=True, slots=True)
class Source:
    index: NearestIndex
    passing: Passing | None
    exact: Callable[[Ints], Floats]
    """The true scores of some rows."""
    handicap: Callable[[Ints], Floats | float] = lambda rows: 0.0

    @property
    def count(self) -> int:
        return self.passing.count if self.passing else self.index.size


def best_rows(
    sources: Sequence[Source], query: Floats, count: int, *, sure: int = 0, exact: bool = False
) -> list[Ints]:
    """For each source, its rows among the best `count` of all. With `sure`, it widens only for the best so many."""
    total = sum(source.count for source in sources)
    hunts = [_Hunt(source, query, 2 * count) for source in sources]
    for hunt in hunts:
        if exact or total <= _EXACT_UP_TO or hunt.source.count * _EXACT_COST <= hunt.source.index.size:
            hunt.score_all(count)
    open_hunts = [hunt for hunt in hunts if not hunt.is_over]
    while open_hunts:
        list((_pool().map if total > _THREADS_FROM and open_hunts[1:] else map)(_Hunt.fetch, open_hunts))
        likely = _cut([hunt.coded for hunt in open_hunts], 2 * count)
        for hunt in open_hunts:
            hunt.rescore(hunt.coded >= likely)
        bar = _cut([hunt.scores for hunt in hunts], sure or count)
        for hunt in open_hunts:
            hunt.rescore(hunt.coded + hunt.margin >= bar)
        bar = _cut([hunt.scores for hunt in hunts], sure or count)
        open_hunts = [hunt for hunt in open_hunts if not hunt.is_over and hunt.unseen_up_to >= bar]
    scores = np.concatenate([hunt.scores for hunt in hunts])
    (chosen := np.zeros(len(scores), bool))[best_first(scores, count)] = True
    return [
        hunt.rows[own]
        for hunt, own in zip(hunts, np.split(chosen, np.cumsum([len(hunt.rows) for hunt in hunts])), strict=False)
    ]


class _Hunt:
    """The search in one source."""

    def __init__(self, source: Source, query: Floats, width: int) -> None:
        self.source, self._query, self._width, self.is_over = source, query, width, False
        self.rows: Ints = np.empty(0, np.int64)
        self.scores: Floats = np.empty(0)

    def score_all(self, count: int) -> None:
        rows = np.flatnonzero(self.source.passing.rows) if self.source.passing else np.arange(self.source.index.size)
        scores = np.concatenate([self._exact(block) for block in np.split(rows, range(BLOCK, len(rows), BLOCK))])
        self.rows, self.scores, self.is_over = rows[best := best_first(scores, count)], scores[best], True

    @single_threaded()
    def fetch(self) -> None:
        width = max(self._width, min(self.source.count // 200, 1000))
        self._fetched, coded, self.margin = self.source.index.search(self._query, width, self.source.passing)
        self.coded, self.unseen_up_to = (
            coded - self.source.handicap(self._fetched),
            (coded + self.margin).min(initial=np.inf),
        )
        # Past that many, the rows are as good as alike: an idle camera's, say.
        self.is_over, self._width = width >= min(self.source.count, _MOST_FETCHED), 4 * width

    def rescore(self, chosen: np.ndarray) -> None:
        if chosen.any() and len(new := np.setdiff1d(self._fetched[chosen], self.rows, assume_unique=True)):
            self.rows, self.scores = np.concatenate([self.rows, new]), np.concatenate([self.scores, self._exact(new)])

    def _exact(self, rows: Ints) -> Floats:
        return self.source.exact(rows) - self.source.handicap(rows)


def _cut(scores: list[Floats], count: int) -> float:
    """The score of the last of the best `count`."""
    together = np.concatenate(scores)
    return float(np.partition(together, -count)[-count]) if len(together) >= count else -np.inf


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(core_count(), 8), "faiss")
