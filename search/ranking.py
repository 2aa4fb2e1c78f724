"""Ranks moments for a query vector: retrieve, rerank, and suppress overlaps."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from momentsearch.core.spans import Span
from momentsearch.core.threads import single_threaded
from momentsearch.search.coarse import Hit, retrieve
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
            hits = distinct(reranked(model, query, seeds[:wanted])) if model and seeds else seeds
        if len(hits) >= limit or (count >= available and wanted >= len(seeds)):
            return hits[:limit]
        count, wanted = count * 3, wanted * 2


def distinct(hits: Iterable[Hit]) -> list[Hit]:
    """Best first, without those that mostly repeat a better one."""
    kept, seen = [], defaultdict[int, list[Span]](list)
    for hit in sorted(hits, key=lambda hit: (-hit.score, hit.content_id, hit.span.start_s)):
        if not any(hit.span.repeats(span) for span in seen[hit.content_id]):
            kept.append(hit)
            seen[hit.content_id].append(hit.span)
    return kept
