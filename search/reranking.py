"""Gives coarse hits to a reranker, and scores the spans that it answers with."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from momentsearch.core.arrays import Ints
from momentsearch.core.samples import Samples
from momentsearch.core.spans import Span
from momentsearch.search.coarse import Hit, scored_in
from momentsearch.search.query import Query
from momentsearch.store.shards import Shard, pool

if TYPE_CHECKING:
    from momentsearch.rerank.crops import Footage
    from momentsearch.rerank.model import Reranker


_NEARLY_AS_GOOD = 1.5  # log odds


def reranked(model: "Reranker", query: Query, hits: list[Hit]) -> list[Hit]:
    """The hits with new spans and scores, and with any other match that shared a window with one of them."""
    done: list[Hit] = []
    while hits:
        refined = _refined(model, query, hits)
        done += refined
        hits = [other for hit in refined if (other := _left_out(hit, query, done))]
    return done


def _left_out(hit: Hit, query: Query, done: list[Hit]) -> Hit | None:
    """A window can hold the thing twice, and the span has only one of them."""
    if hit.span.shared_s(hit.window) > 0.9 * hit.window.length_s:
        return None
    arrays, rows = (
        hit.shard.arrays,
        np.arange(*_rows_within(replace(hit, row=hit.anchors[0]), hit.window.start_s, hit.window.end_s)),
    )
    scores = (hit.shard.cosines(query.vector, rows) - arrays.hubness[rows]) / query.temperature
    if hit.part.rows is not None:
        scores[~hit.part.rows[rows]] = -np.inf
    middles_s = (arrays.records["start_s"][rows] + arrays.records["end_s"][rows]) / 2
    free = scores > scores.max() - _NEARLY_AS_GOOD
    for other in done:
        if other.strand == hit.strand and other.shard is hit.shard:
            free &= ((middles_s < other.span.start_s) | (middles_s > other.span.end_s)) & ~np.isin(rows, other.anchors)
    return replace(hit, row=int(rows[free][scores[free].argmax()])) if free.any() else None


def _refined(model: "Reranker", query: Query, hits: list[Hit]) -> list[Hit]:
    from momentsearch.rerank.crops import Sentences
    from momentsearch.rerank.refine import Seeds, refine

    by_shard = defaultdict(list)
    for hit in hits:
        by_shard[hit.shard].append(hit)
    seeds = [
        Seeds(footage_of(shard, query.temperature), np.array([hit.row for hit in own]), _strands(shard, own))
        for shard, own in by_shard.items()
    ]
    refined, done = refine(model, Sentences(query.vector[None], query.words), seeds), list[Hit]()
    for shard, own in by_shard.items():
        part = slice(len(done), len(done) + len(own))
        ranges = np.array([_rows_within(hit, *span_s) for hit, span_s in zip(own, refined.spans_s[part], strict=True)])
        candidates = pool(Samples(shard.arrays.records, shard.arrays.vectors), ranges, query.background)
        scores, rows = scored_in(own[0].part, query, candidates)
        scores = scores + refined.corrections[part]
        for hit, span_s, score, row in zip(
            own, refined.spans_s[part].tolist(), scores.tolist(), rows.tolist(), strict=True
        ):
            span, attention = Span(*span_s) if span_s[0] < span_s[1] else hit.span, refined.attention[len(done)]
            done.append(
                replace(hit, span=span, score=score, row=row, anchors=(*hit.anchors, hit.row), attention=attention)
            )
    return done


def footage_of(shard: Shard, temperature: float) -> "Footage":
    from momentsearch.rerank.crops import Footage

    arrays = shard.arrays
    return Footage(arrays.records["start_s"], arrays.records["end_s"], arrays.vectors, arrays.hubness, temperature)


def _strands(shard: Shard, hits: list[Hit]) -> Ints:
    strands = shard.arrays.strands[[hit.strand for hit in hits]]
    return np.stack([strands["first"], strands["stop"]], 1)


def _rows_within(hit: Hit, start_s: float, end_s: float) -> tuple[int, int]:
    """The samples that lie mostly in the span, and the hit's best in any case."""
    _, first, stop = hit.shard.arrays.strands[hit.strand].item()
    records = hit.shard.arrays.records[first:stop]
    inside = first + np.searchsorted((records["start_s"] + records["end_s"]) / 2, [start_s, end_s])
    return min(inside[0], hit.row), max(inside[1], hit.row + 1)
