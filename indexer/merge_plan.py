"""Decides which shards to merge. Each costs every search a little, and small ones are cheap to merge."""

import math
from collections import defaultdict

_MERGE_AT = 4
_SMALL_SHARD = 2_000
_FULL_SHARD = 100_000


def next_merge(sizes: dict[str, int]) -> list[str]:
    """Shards of like size, so that a sample is rewritten only a few times in its life; none if all is well."""
    tiers = defaultdict(list)
    for name, size in sizes.items():
        if size < _FULL_SHARD:
            tiers[math.ceil(math.log(max(size / _SMALL_SHARD, 1), _MERGE_AT))].append(name)
    return next((names[:_MERGE_AT] for tier, names in tiers.items() if len(names) >= (_MERGE_AT if tier else 2)), [])
