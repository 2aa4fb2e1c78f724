"""Ranks moments for a query vector: retrieve, rerank, and suppress overlaps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from momentsearch.core.boxes import Box, touch
from momentsearch.core.spans import Span
from momentsearch.core.threads import single_threaded
from momentsearch.search.coarse import Hit, retrieve
from momentsearch.search.joining import with_track
from momentsearch.search.query import Query
from momentsearch.search.reranking import reranked
from momentsearch.search.scope import Scope
from momentsearch.search.timing import Stopwatch

if TYPE_CHECKING:
    from momentsearch.rerank.model import Reranker

_LEAST_CANDIDATES = 100
_SPARE_SEEDS = 4


@single_threaded()
def rank(
    scope: Scope,
    query: Query,
    *,
    limit: int,
    model: "Reranker | None",
    exact: bool,
    watch: Stopwatch,
) -> list[Hit]:
    """The best `limit` distinct moments, or all that there are."""
    available = sum(part.count for part in scope.shards)
    wanted = min(max(limit, 10), available) + _SPARE_SEEDS
    count = max(_LEAST_CANDIDATES, 6 * wanted)
    while True:
        with watch("retrieve"):
            seeds = list(islice(_distinct(retrieve(scope, query, count, exact=exact)), wanted))
        with watch("rerank"):
            hits = reranked(model, query, seeds) if model else seeds
            hits = _with_uncovered(_distinct(sorted(map(with_track, hits), key=_order)), seeds)
        if len(hits) >= limit or (count >= available and len(seeds) < wanted):
            return hits[:limit]
        count, wanted = count * 3, wanted * 2


def _distinct(hits: Iterable[Hit]) -> Iterator[Hit]:
    """Of hits that come best first, those that do not mostly repeat a better one."""
    seen = defaultdict[int, list[Hit]](list)
    for hit in hits:
        others = seen[hit.content_id]
        if rest := _left(hit, others):
            others.append(rest)
            yield rest


def _with_uncovered(hits: Iterable[Hit], seeds: list[Hit]) -> list[Hit]:
    """A seed can grow over another match and then be suppressed as its repeat. It comes back as it was found."""
    by_content = defaultdict[int, list[Hit]](list)
    for hit in hits:
        by_content[hit.content_id].append(hit)
    for seed in seeds:
        own = by_content[seed.content_id]
        if not any(seed.row in hit.anchors or seed.row == hit.row for hit in own) and (
            rest := _left(with_track(seed), own)
        ):
            own.append(rest)
    return sorted((hit for own in by_content.values() for hit in own), key=_order)


def _order(hit: Hit) -> tuple[float, int, float]:
    return -hit.score, hit.content_id, hit.span.start_s


def _left(hit: Hit, better: list[Hit]) -> Hit | None:
    rest: Hit | None = hit
    for other in better:
        rest = rest and _beside(rest, other)
    return rest


def _beside(hit: Hit, better: Hit) -> Hit | None:
    """What a better hit leaves of this one. If its best sample lies outside the better, it is a match of its own."""
    if not (hit.span.repeats(better.span) and _same_thing(hit, better)):
        return hit
    record = hit.shard.arrays.records[hit.row]
    middle_s = (record["start_s"] + record["end_s"]) / 2
    if hit.strand == better.strand and hit.span.start_s <= middle_s < better.span.start_s:
        return replace(hit, span=Span(hit.span.start_s, better.span.start_s))
    if hit.strand == better.strand and better.span.end_s < middle_s <= hit.span.end_s:
        return replace(hit, span=Span(better.span.end_s, hit.span.end_s))
    return None


def _same_thing(hit: Hit, other: Hit) -> bool:
    """For two hits at one time. A passer-by is not the idle picture around it, nor someone else across the yard."""
    if hit.strand == other.strand:
        return True
    records = hit.shard.arrays.records
    boxes = (one.box or records["box"][one.row].tolist() for one in (hit, other))
    return hit.span.iou(other.span) > 0.25 and not are_apart(*boxes)


def are_apart(first: Box | None, second: Box | None) -> bool:
    return first is not None and second is not None and not touch(first, second, slack=-1e-6)
