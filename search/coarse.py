"""Coarse retrieval: FAISS proposes candidates, and their stored vectors score them exactly."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from momentsearch.core.arrays import Floats, Ints, Records, best_first
from momentsearch.core.boxes import Box
from momentsearch.core.spans import Span
from momentsearch.search.nearest import Source, best_rows
from momentsearch.search.query import Query
from momentsearch.search.scope import Scope, ShardScope
from momentsearch.store.shards import Shard

_SCAN_BLOCK = 16384
_CROWDED_FROM = 600_000  # candidates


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
    """The best `count` candidates, best first. With as many as the scope holds, it is all of them."""
    if not scope.shards:
        return
    if exact or count >= (total := sum(part.count for part in scope.shards)):
        proposed = [_scanned(part, query, count) for part in scope.shards]
    else:
        # A good candidate has a good sample in it, but the larger the archive, the more lone samples outrank that one.
        crowding = max(1.0, total / _CROWDED_FROM)
        wanted = round(2 * count * crowding**0.5)
        sources = [_source(part, query) for part in scope.shards]
        best = best_rows(sources, query.vector, wanted, sure=min(round(count * crowding / 4), wanted))
        proposed = [part.shard.candidates_holding(rows) for part, rows in zip(scope.shards, best, strict=True)]
    parts, found = zip(
        *((part, own) for part, own in zip(scope.shards, proposed, strict=True) if len(own)), strict=True
    )
    scored = [
        scored_in(part, query, part.shard.arrays.candidates[chosen]) for part, chosen in zip(parts, found, strict=True)
    ]
    owners = np.repeat(np.arange(len(found)), [len(chosen) for chosen in found])
    candidates, (scores, rows) = np.concatenate(found), map(np.concatenate, zip(*scored, strict=True))
    for index in best_first(scores, count).tolist():
        shard = parts[owners[index]].shard
        strand, first, stop, *_ = shard.arrays.candidates[candidates[index]].item()
        window = Span(float(shard.arrays.records["start_s"][first]), float(shard.arrays.records["end_s"][stop - 1]))
        content_id = int(shard.arrays.contents["id"][shard.arrays.strands["content"][strand]])
        yield (
            Hit(
                shard,
                content_id,
                strand,
                int(rows[index]),
                window,
                window,
                float(scores[index]),
                parts[owners[index]],
            )
        )


def scored_in(part: ShardScope, query: Query, candidates: Records) -> tuple[Floats, Ints]:
    """Each candidate's log odds, and the row of its best sample."""
    scores, rows = part.shard.score(query.vector, candidates, part.rows)
    # Against a sentence only: an example of a slide is meant to find slides.
    return scores / query.temperature - part.handicaps(rows) * (not query.by_example), rows


def _source(part: ShardScope, query: Query) -> Source:
    shard, weight = part.shard, query.temperature * (not query.by_example)

    def exact(rows: Ints) -> Floats:
        return shard.cosines(query.vector, rows) - shard.arrays.hubness[rows]

    return Source(shard.nearest, part.passing, exact, lambda rows: weight * part.handicaps(rows))


def _scanned(part: ShardScope, query: Query, count: int) -> Ints:
    shard, allowed = part.shard, part.candidates
    if len(allowed) <= count:
        return allowed
    blocks = np.split(allowed, range(_SCAN_BLOCK, len(allowed), _SCAN_BLOCK))
    return allowed[
        best_first(
            np.concatenate([scored_in(part, query, shard.arrays.candidates[block])[0] for block in blocks]),
            count,
        )
    ]
