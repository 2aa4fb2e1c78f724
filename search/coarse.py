"""Coarse retrieval: FAISS proposes candidates, and their stored vectors score them exactly."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from momentsearch.core.arrays import Floats, Ints, Records, best_first
from momentsearch.core.boxes import Box
from momentsearch.core.spans import Span
from momentsearch.search.query import Query
from momentsearch.search.scope import Scope, ShardScope
from momentsearch.store.shards import Shard

_SCAN_BLOCK = 16384
# An exact score costs about this many times what FAISS spends on an entry.
_EXACT_COST = 20


@dataclass(frozen=True, slots=True)
class Hit:
    shard: Shard
    content_id: int
    strand: int
    row: int
    """Its best sample."""
    window: Span
    span: Span
    score: float
    """Log odds."""
    part: ShardScope
    anchors: tuple[int, ...] = ()
    """The rows around which it has been reranked."""
    box: Box | None = None
    box_s: float | None = None
    """The frame in which the box was seen."""
    attention: tuple[Floats, Floats] | None = None


def retrieve(scope: Scope, query: Query, count: int, *, exact: bool) -> Iterator[Hit]:
    """The best `count` candidates, best first; fewer only if the scope holds no more."""
    if not scope.shards:
        return
    found = [_proposals(part, query, count, exact) for part in scope.shards]
    scored = [
        scored_in(part, query, part.shard.arrays.candidates[chosen])
        for part, chosen in zip(scope.shards, found, strict=True)
    ]
    owners = np.repeat(np.arange(len(found)), [len(chosen) for chosen in found])
    candidates, (scores, rows) = np.concatenate(found), map(np.concatenate, zip(*scored, strict=True))
    for index in best_first(scores, count).tolist():
        shard = scope.shards[owners[index]].shard
        strand, first, stop, *_ = shard.arrays.candidates[candidates[index]].item()
        window = Span(float(shard.arrays.records["start_s"][first]), float(shard.arrays.records["end_s"][stop - 1]))
        content_id = int(shard.arrays.contents["id"][shard.content_of[candidates[index]]])
        yield (
            Hit(
                shard,
                content_id,
                strand,
                int(rows[index]),
                window,
                window,
                float(scores[index]),
                scope.shards[owners[index]],
            )
        )


def scored_in(part: ShardScope, query: Query, candidates: Records) -> tuple[Floats, Ints]:
    """Each candidate's log odds, and the row of its best sample."""
    scores, rows = part.shard.score(query.vector, candidates, part.rows)
    # Against a sentence only: an example of a slide is meant to find slides.
    return scores / query.temperature - part.handicaps(rows) * (not query.by_example), rows


def _proposals(part: ShardScope, query: Query, count: int, exact: bool) -> Ints:
    shard = part.shard
    # The filter is applied afterwards, so the search widens until enough pass it, or a scan would be cheaper.
    entries = int(2 * count * len(part.allowed) / part.count)
    while not exact and entries < shard.nearest.size < _EXACT_COST * part.count:
        candidates = np.unique(shard.arrays.entries[shard.nearest.search(query.vector, entries)])
        if len(candidates := candidates[part.allowed[candidates]]) >= count:
            return candidates
        entries *= 3
    allowed = np.flatnonzero(part.allowed)
    if len(allowed) <= count:
        return allowed
    blocks = np.split(allowed, range(_SCAN_BLOCK, len(allowed), _SCAN_BLOCK))
    return allowed[
        best_first(
            np.concatenate([scored_in(part, query, shard.arrays.candidates[block])[0] for block in blocks]),
            count,
        )
    ]
