"""Turns hits into the moments that users see."""

from dataclasses import replace

from momentsearch.core.spans import Span
from momentsearch.search.coarse import Hit
from momentsearch.search.confidence import CONFIDENT
from momentsearch.search.results import Attention, FilePart, Moment
from momentsearch.search.scope import Scope
from momentsearch.store.timeline import Piece
from momentsearch.store.videos import Video


def moment_at(pieces: list[Piece], score: float = 1.0) -> Moment:
    first, last = pieces[0], pieces[-1]
    start_s, end_s = _rounded(first.span.start_s, last.span.end_s + _lead_s(first.video, last.video))
    return Moment(
        video=first.video.path,
        video_id=first.video.id,
        camera=first.video.camera,
        start_s=start_s,
        end_s=end_s,
        start_time=first.video.clock_time(start_s),
        end_time=first.video.clock_time(end_s),
        score=round(score, 4),
        weak=score < CONFIDENT,
        best_s=round((first.span.start_s + first.span.end_s) / 2, 3),
        window_s=(start_s, end_s),
        parts=tuple(FilePart(p.video.path, p.video.id, *_rounded(p.span.start_s, p.span.end_s)) for p in pieces),
    )


def found_moment(hit: Hit, video: Video, pieces: list[Piece], score: float, words: list[str]) -> Moment:
    """`video` is the one that holds the hit, which need not be the first of the pieces."""
    lead_s, attention = _lead_s(pieces[0].video, video), None
    if hit.attention:
        times_s, weights = hit.attention
        rows = weights[:, : len(words)].astype(float).round(3).tolist()
        attention = Attention(words, (times_s + lead_s).round(3).tolist(), rows)
    moment, best_s = (
        moment_at(pieces, score),
        (hit.box_s or float(hit.shard.arrays.records["time_s"][hit.row])) + lead_s,
    )
    return replace(
        moment,
        box=hit.box and tuple(round(edge, 4) for edge in hit.box),  # type: ignore[arg-type]
        best_s=round(min(max(best_s, moment.start_s), moment.end_s), 3),
        window_s=_rounded(hit.window.start_s + lead_s, hit.window.end_s + lead_s),
        attention=attention,
    )


def within_scope(pieces: list[Piece], video: Video, scope: Scope) -> list[Piece]:
    """What the filters leave of the pieces, in one stretch around the one in `video`."""
    kept: list[Piece | None] = []
    for piece in pieces:
        spans = scope.partly.get(piece.video, [piece.span])
        best = max(spans, key=piece.span.shared_s)
        passes = piece.video in scope.videos_of.get(piece.video.content_id or 0, []) and piece.span.shared_s(best)
        ends = max(best.start_s, piece.span.start_s), min(best.end_s, piece.span.end_s)
        kept.append(Piece(piece.video, Span(*ends)) if passes else None)
    first = stop = next(index for index, piece in enumerate(pieces) if piece.video is video)
    while stop < len(kept) and kept[stop]:
        stop += 1
    while first < stop and first and kept[first - 1]:
        first -= 1
    return [piece for piece in kept[first:stop] if piece]


def _lead_s(first: Video, other: Video) -> float:
    return (other.start or 0) - (first.start or 0)


def _rounded(start_s: float, end_s: float) -> tuple[float, float]:
    start_s = round(start_s, 3)
    return start_s, max(round(end_s, 3), round(start_s + 0.001, 3))
