"""One ranking across picture, speech and screen."""

from collections import defaultdict
from dataclasses import replace

from momentsearch.core.spans import Span
from momentsearch.search.confidence import CONFIDENT
from momentsearch.search.results import Moment

_COUNTS_FROM = 0.35
_AGREEMENT = 0.5  # sources are not independent: a slide is a picture, and is read aloud


def fused(moments: list[Moment]) -> list[Moment]:
    """The surest source gives a moment its span. Others that match there too add to its score, and to `sources`."""
    kept = defaultdict[int, list[Moment]](list)
    for moment in sorted(moments, key=lambda moment: -moment.score):
        own, span, (source,) = kept[moment.video_id], Span(moment.start_s, moment.end_s), moment.sources
        for index, better in enumerate(own):
            if better.sources[0] != source and span.repeats(other := Span(better.start_s, better.end_s)):
                if source not in better.sources and moment.score >= _COUNTS_FROM:
                    score = round(1 - (1 - better.score) * (1 - _AGREEMENT * moment.score), 4)
                    both = {"sources": (*better.sources, source), "text": better.text or moment.text}
                    own[index] = replace(better, score=score, weak=score < CONFIDENT, **both)  # type: ignore[arg-type]
                if span.iou(other) > 0.25 or span.length_s > other.length_s:
                    break
        else:
            own.append(moment)
    return sorted((moment for own in kept.values() for moment in own), key=lambda moment: -moment.score)
