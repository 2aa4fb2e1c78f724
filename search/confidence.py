"""How likely a hit is to show what was asked for.

A cosine alone says little. A hit's margin is how far the query beats the background phrases that fit the same picture
best. Some picture always wins by chance, and by more in a larger archive; the phrases themselves show by how much.
"""

from collections.abc import Iterable

import numpy as np

from momentsearch.core.scoring import HUB_SHARE
from momentsearch.core.threads import single_threaded
from momentsearch.search.breadth import vouched
from momentsearch.search.coarse import Hit
from momentsearch.search.query import Query
from momentsearch.store.codes import widen
from momentsearch.store.shards import Shard

CONFIDENT = 0.5
# All in log odds. The bar has a ceiling since, in a broad archive, most phrases really are shown somewhere.
_ABOVE_CHANCE, _LOWEST_BAR, _HIGHEST_BAR = 1.0, 1.25, 5.0
_SPREAD = 2.5


@single_threaded()
def with_confidence(hits: list[Hit], shards: Iterable[Shard], query: Query, words: str) -> list[tuple[Hit, float]]:
    """The surest first. `shards` are all of the archive's, so that a filter does not move the bar."""
    if not hits:
        return []
    by_chance = np.median(np.max([shard.arrays.phrase_margins for shard in shards], 0)) / query.temperature
    bar = np.clip(by_chance + _ABOVE_CHANCE, _LOWEST_BAR, _HIGHEST_BAR)
    # A score has lost only a share of the yardstick. The best hit's rest stands for all, which keeps their order.
    rest = hits[0].shard.arrays.hubness[hits[0].row] * (1 / HUB_SHARE - 1) / query.temperature
    by_margin = 1 / (1 + np.exp((bar + rest - np.array([hit.score for hit in hits])).clip(max=200) / _SPREAD))
    vectors = widen(np.stack([hit.shard.arrays.vectors[hit.row] for hit in hits]))
    share = vouched(words, vectors, query.background, query.temperature)
    # Vouching can make a hit confident, but only just.
    confidences = np.maximum(by_margin, np.minimum(share, CONFIDENT + 0.1 * share * by_margin + 0.01))
    return sorted(zip(hits, confidences.tolist(), strict=True), key=lambda pair: -pair[1])
