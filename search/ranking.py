"""Ranks moments for a query vector: retrieve, rerank, and suppress overlaps."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

from momentsearch.core.boxes import Box, shared_area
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
_SPARE_SEEDS = 6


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
            seeds = distinct(retrieve(scope, query, count, exact=exact))
        with watch("rerank"):
            hits = reranked(model, query, seeds[:wanted]) if model else seeds[:wanted]
            hits = distinct(map(with_track, hits))
        if len(hits) >= limit or (count >= available and wanted >= len(seeds)):
            return hits[:limit]
        count, wanted = count * 3, wanted * 2


def distinct(hits: Iterable[Hit]) -> list[Hit]:
    """Best first, without those that mostly repeat a better one."""
    kept, seen = [], defaultdict[int, list[Hit]](list)
    for hit in sorted(hits, key=lambda hit: (-hit.score, hit.content_id, hit.span.start_s)):
        others = seen[hit.content_id]
        if rest := reduce(_beside, others, hit):  # type: ignore[arg-type]
            kept.append(rest)
            others.append(rest)
    return kept


def _beside(hit: Hit | None, better: Hit) -> Hit | None:
    """What a better hit leaves of this one. If its best sample lies outside the better, it is a match of its own."""
    if hit is None or not (hit.span.repeats(better.span) and _same_thing(hit, better)):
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
    boxes = (one.box or records["box"][one.row] for one in (hit, other))
    return hit.span.iou(other.span) > 0.25 and not are_apart(*boxes)


def are_apart(first: Box | None, second: Box | None) -> bool:
    return first is not None and second is not None and not shared_area(first, second)
