"""One ranking across picture, speech and screen."""

from collections import defaultdict
from dataclasses import replace

from momentsearch.core.spans import Span
from momentsearch.search.confidence import CONFIDENT
from momentsearch.search.results import Moment

_COUNTS_FROM = 0.35
_AGREEMENT = 0.5  # sources are not independent: a slide is a picture, and is read aloud
_MUCH_LONGER = 2.0
_NEARLY_AS_SURE = 0.85


def fused(moments: list[Moment]) -> list[Moment]:
    """The surest source gives a moment its span. Others that match there too add to its score, and to `sources`."""
    kept = defaultdict[int, list[Moment]](list)
    for moment in sorted(moments, key=lambda moment: -moment.score):
        own, span, (source,) = kept[moment.video_id], _span(moment), moment.sources
        for index, better in enumerate(own):
            if better.sources[0] == source or not span.repeats(other := _span(better)):
                continue
            if source not in better.sources and moment.score >= _COUNTS_FROM:
                own[index] = _agreeing(better, moment)
            if span.iou(other) > 0.25 or span.length_s > other.length_s or own[index].sources[0] == source:
                break
        else:
            own.append(moment)
    return sorted((moment for own in kept.values() for moment in own), key=lambda moment: -moment.score)


def _agreeing(better: Moment, other: Moment) -> Moment:
    score = round(1 - (1 - better.score) * (1 - _AGREEMENT * other.score), 4)
    # A slide stays up for minutes, and the sentences that explain it are the better answer.
    stays_up = _span(better).length_s > _MUCH_LONGER * max(_span(other).length_s, 10)
    if other.sources == ("speech",) and stays_up and other.score > _NEARLY_AS_SURE * better.score:
        better, other = other, better
    sources = better.sources + other.sources
    return replace(better, score=score, weak=score < CONFIDENT, sources=sources, text=better.text or other.text)


def _span(moment: Moment) -> Span:
    return Span(moment.start_s, moment.end_s)
