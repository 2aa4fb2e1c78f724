"""Finds the moments whose picture fits a request."""

from typing import TYPE_CHECKING

from momentsearch.core.arrays import Floats
from momentsearch.encoders.encoder import Encoder
from momentsearch.search.confidence import with_confidence
from momentsearch.search.examples import example_direction
from momentsearch.search.joining import pieces_of
from momentsearch.search.moments import found_moment, within_scope
from momentsearch.search.query import Query, embed_words, words_of
from momentsearch.search.ranking import are_apart, rank
from momentsearch.search.request import Request
from momentsearch.search.results import Moment
from momentsearch.search.scope import Scope
from momentsearch.search.snapshot import Snapshot
from momentsearch.search.timing import Stopwatch
from momentsearch.store.timeline import Piece

if TYPE_CHECKING:
    from momentsearch.rerank.model import Reranker

_EXAMPLE_BESIDE_WORDS = 0.4
_EXCLUSION = 0.8


def picture_moments(
    request: Request, snapshot: Snapshot, scope: Scope, encoder: Encoder, model: "Reranker | None", watch: Stopwatch
) -> list[Moment]:
    """At least request.limit of them, best first, if there are that many; for request.every, all confident ones."""
    reads_words = bool(model and model.reads_words)
    with watch("embed"):
        words = embed_words(encoder, [request.words]) if reads_words else None
        query = Query(
            query_vector(request, snapshot, encoder),
            encoder.background,
            encoder.card.temperature,
            words,
            request.has_example,
        )
    spoken, limit = words_of(request.words) if reads_words else [], request.limit
    plain = "" if request.exclude or request.has_example else request.words
    while True:
        hits = rank(scope, query, limit=limit, model=model, exact=request.exact, watch=watch)
        moments, joined = [], list[tuple[Piece, Moment]]()
        for hit, score in with_confidence(hits, snapshot.shards.values(), query, plain):
            for video in scope.videos_of[hit.content_id]:
                if any(
                    p.video is video and p.span.repeats(hit.span) and not are_apart(m.box, hit.box) for p, m in joined
                ):
                    continue
                if pieces := within_scope(pieces_of(hit, video, snapshot, query), video, scope):
                    moments.append(found_moment(hit, video, pieces, score, spoken))
                    joined += [(piece, moments[-1]) for piece in pieces if piece != Piece(video, hit.span)]
        enough = (
            sum(moment.weak for moment in moments) > len(moments) / 3
            if request.every
            else len(moments) >= request.limit
        )
        if enough or len(hits) < limit:
            return moments
        limit *= 4 if request.every else 2


def query_vector(request: Request, snapshot: Snapshot, encoder: Encoder) -> Floats:
    wanted, unwanted = request.wanted_and_unwanted
    texts = [text for text in (wanted, *unwanted) if text]
    vectors, everyday = list(encoder.embed_queries(texts)), encoder.background.mean(0)
    vector = vectors.pop(0) if wanted else everyday
    if request.has_example:
        vector = vector + example_direction(request, snapshot, encoder) * (_EXAMPLE_BESIDE_WORDS if wanted else 1)
    for other in vectors:
        # Only what the unwanted has of its own counts against a picture: "a red car" must not cancel "a car".
        ours, theirs = vector - everyday, other - everyday
        vector = vector - _EXCLUSION * (theirs - max(float(theirs @ ours / (ours @ ours + 1e-9)), 0) * ours)
    return vector
