"""Turns hits into the moments that users see."""

from dataclasses import replace

from momentsearch.core.spans import Span
from momentsearch.search.coarse import Hit
from momentsearch.search.confidence import CONFIDENT
from momentsearch.search.results import Attention, Moment
from momentsearch.store.videos import Video


def moment_at(video: Video, span: Span, score: float = 1.0) -> Moment:
    start_s, end_s = _rounded(span)
    return Moment(
        video=video.path,
        video_id=video.id,
        camera=video.camera,
        start_s=start_s,
        end_s=end_s,
        score=round(score, 4),
        weak=score < CONFIDENT,
        best_s=round((start_s + end_s) / 2, 3),
        window_s=(start_s, end_s),
    )


def found_moment(hit: Hit, video: Video, score: float, words: list[str]) -> Moment:
    record, attention = hit.shard.arrays.records[hit.row], None
    if hit.attention:
        times_s, weights = hit.attention
        attention = Attention(
            words, times_s.round(3).tolist(), weights[:, : len(words)].astype(float).round(3).tolist()
        )
    best_s = round(min(max(float(record["time_s"]), hit.span.start_s), hit.span.end_s), 3)
    return replace(moment_at(video, hit.span, score), best_s=best_s, window_s=_rounded(hit.window), attention=attention)


def _rounded(span: Span) -> tuple[float, float]:
    start_s = round(span.start_s, 3)
    return start_s, max(round(span.end_s, 3), round(start_s + 0.001, 3))
