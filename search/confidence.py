"""How likely a hit is to show what was asked for.

A cosine alone says little. A hit's margin is how far the query beats the background phrases that fit the same picture
best. Some picture always wins by chance, and by more in a larger archive; the phrases themselves show by how much.
"""

from collections.abc import Iterable

import numpy as np

from momentsearch.core.scoring import HUB_SHARE
from momentsearch.search.coarse import Hit
from momentsearch.store.shards import Shard

CONFIDENT = 0.5
# All in log odds. The bar has a ceiling since, in a broad archive, most phrases really are shown somewhere.
_ABOVE_CHANCE, _LOWEST_BAR, _HIGHEST_BAR = 1.0, 1.0, 5.0
_SPREAD = 2.5


def confidences(hits: list[Hit], shards: Iterable[Shard], temperature: float) -> list[float]:
    """For hits that come best first. `shards` are all of the archive's, so a filter does not move the bar."""
    if not hits:
        return []
    by_chance = np.median(np.max([shard.arrays.phrase_margins for shard in shards], 0)) / temperature
    bar = np.clip(by_chance + _ABOVE_CHANCE, _LOWEST_BAR, _HIGHEST_BAR)
    # A score has lost only a share of the yardstick. The best hit's rest stands for all, which keeps their order.
    rest = hits[0].shard.arrays.hubness[hits[0].row] * (1 / HUB_SHARE - 1) / temperature
    return [float(1 / (1 + np.exp((bar + rest - hit.score) / _SPREAD))) for hit in hits]
