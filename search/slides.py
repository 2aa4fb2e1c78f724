"""Which samples show a slide whose words were read.

To the picture encoder, any page of text fits any abstract sentence rather well. What the page says is known better
from reading it, so such a sample has to fit by more.
"""

from functools import lru_cache

import numpy as np

from momentsearch.core.arrays import Bools
from momentsearch.search.snapshot import Snapshot
from momentsearch.store.shards import Shard

HANDICAP = 8.0  # log odds
_LEAST_BYTES = 15  # a logo or a camera's name is no slide


@lru_cache(maxsize=2)
def on_slides(snapshot: Snapshot) -> dict[Shard, Bools]:
    found: dict[Shard, Bools] = {}
    for text in (text for text in snapshot.texts.values() if text.source == "screen"):
        content_id, words = snapshot.video(text.video_id).content_id or 0, snapshot.word_shards[text.shard or ""]
        if (shard := snapshot.shard_of.get(content_id)) is None:
            continue
        own, rows = words.lines_of(words.numbers[text.key or ""]), shard.rows_of(content_id)
        lines, sizes, times_s = (
            words.lines[own],
            np.diff(words.lines["text"][own.start : own.stop + 1]),
            shard.arrays.records["time_s"][rows],
        )
        shown = np.zeros(len(times_s), int)
        for edge, sign in ("start_s", 1), ("end_s", -1):
            order = lines[edge].argsort()
            shown += sign * np.cumsum([0, *sizes[order]])[np.searchsorted(lines[edge][order], times_s, "right")]
        found.setdefault(shard, np.zeros(len(shard.arrays.records), bool))[rows] = shown >= _LEAST_BYTES
    return found
