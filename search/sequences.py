"""Order in time: "A, then B within 60 s"."""

import re
from dataclasses import dataclass, replace

from momentsearch.core.clock import seconds_in
from momentsearch.core.spans import Span
from momentsearch.search.moments import moment_at
from momentsearch.search.results import Moment
from momentsearch.search.snapshot import Snapshot

_SEQUENCE = re.compile(
    r"(.+?),? (?:(?:and )?then|followed by),? (.+?),? within (\d{1,6}(?:\.\d+)?|an?) ?"
    r"(s|secs?|seconds?|m|mins?|minutes?|h|hours?)\.?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Sequence:
    first: str
    second: str
    within_s: float


def parse_sequence(words: str) -> Sequence | None:
    """Only with "within", since "then" alone is common in a plain description."""
    match = _SEQUENCE.fullmatch(words)
    return Sequence(match[1], match[2], seconds_in(match[3], match[4])) if match else None


def in_sequence(firsts: list[Moment], seconds: list[Moment], within_s: float, snapshot: Snapshot) -> list[Moment]:
    """A span over each pair on one camera, as sure as its weaker half. Best first, and no moment is used twice."""

    def placed(moment: Moment) -> tuple[object, Span]:
        video = snapshot.video(moment.video_id)
        start = video.start or 0
        return snapshot.timelines.line_of.get(video, [video])[0], Span(start + moment.start_s, start + moment.end_s)

    later = [(moment, *placed(moment)) for moment in seconds]
    pairs = []
    for first in firsts:
        line, span = placed(first)
        for second, other_line, other in later:
            same_thing = span.iou(other) > 0.5 and first.box == second.box
            if other_line == line and span.start_s < other.start_s <= span.end_s + within_s and not same_thing:
                pairs.append(
                    (
                        min(first.score, second.score),
                        span.end_s - other.start_s,
                        first,
                        second,
                        other.end_s - span.start_s,
                    )
                )
    found, used = [], set[int]()
    for score, _, first, second, length_s in sorted(pairs, key=lambda pair: pair[:2], reverse=True):
        if not {id(first), id(second)} & used:
            used |= {id(first), id(second)}
            video, span = (
                snapshot.video(first.video_id),
                Span(first.start_s, max(first.end_s, first.start_s + length_s)),
            )
            moment = moment_at(snapshot.timelines.pieces(video, span), score)
            found.append(
                replace(moment, best_s=first.best_s, sources=tuple(dict.fromkeys(first.sources + second.sources)))
            )
    return found
