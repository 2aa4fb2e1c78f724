"""One camera's consecutive files as one recording."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from momentsearch.core.facts import Part
from momentsearch.core.spans import Span, joined
from momentsearch.store.videos import Video

SEAM_S = 2.0
"""Names give whole seconds, and recorders drop a moment between files. More than this is a gap."""


@dataclass(frozen=True, slots=True)
class Piece:
    video: Video
    span: Span

    def part(self) -> Part:
        source = self.video.source()
        assert self.video.facts
        return Part(source, self.video.facts, self.span)


class Timelines:
    def __init__(self, videos: Iterable[Video]) -> None:
        placed = sorted((v for v in videos if v.start is not None and v.searchable), key=on_clock)
        counts, lines = Counter(video.setup.channel for video in placed), defaultdict[object, list[Video]](list)
        self.line_of: dict[Video, list[Video]] = {}
        """The files of a video's own channel, in time order."""
        for video in placed:
            # Names that each start in their own way, with an event's number say, are no channels.
            channel = video.setup.channel
            (line := lines[channel if counts[channel] > 1 else channel[:2]]).append(video)
            self.line_of[video] = line
        self.after: dict[Video, Video] = {}
        for own in lines.values():
            for index, video in enumerate(own):
                # The very next one may be a copy, or a second stream of the same minutes.
                end = on_clock(video).end_s
                for other in own[index + 1 : index + 6]:
                    if abs(on_clock(other).start_s - end) <= SEAM_S < on_clock(other).end_s - end + SEAM_S:
                        self.after.setdefault(video, other)
        self.before = {other: video for video, other in self.after.items()}

    def pieces(self, video: Video, span: Span) -> list[Piece]:
        """The span, counted from the video's first frame, in each file that it runs on into."""
        if video.start is None or span.end_s <= video.duration_s + 1e-3:
            return _cut(video, span)
        return _cut(video, span) + self.between(
            video, Span(video.start + max(span.start_s, video.duration_s), video.start + span.end_s)
        )

    def between(self, first: Video, clock: Span) -> list[Piece]:
        """What the video's channel recorded between two clock times, each second once."""
        pieces, reached = list[Piece](), clock.start_s
        for video in self.line_of.get(first, []):
            own = on_clock(video)
            if min(own.end_s, clock.end_s) - max(own.start_s, reached) > 1e-3:
                pieces += _cut(video, Span(reached - own.start_s, clock.end_s - own.start_s))
                reached = own.end_s
        return pieces

    def unbroken_until_s(self, video: Video, wanted_s: float) -> float:
        """How far towards wanted_s, counted from the video's first frame, the recording runs without a gap."""
        last = video
        while (end_s := on_clock(last).end_s - on_clock(video).start_s) < wanted_s and last in self.after:
            last = self.after[last]
        return min(end_s, wanted_s)


def on_clock(video: Video) -> Span:
    return Span(video.start or 0, (video.start or 0) + max(video.duration_s, 1e-3))


def gaps_in(recorded: Iterable[Span], since: float | None, until: float | None) -> list[Span]:
    """Between the recordings and, where a range is given, between them and its ends."""
    union = joined(recorded, gap_s=SEAM_S)
    first = union[0].start_s if since is None and union else since
    last = union[-1].end_s if until is None and union else until
    if first is None or last is None:
        return []
    edges = zip([first, *(span.end_s for span in union)], [*(span.start_s for span in union), last], strict=True)
    return [Span(max(a, first), min(b, last)) for a, b in edges if min(b, last) - max(a, first) > SEAM_S]


def _cut(video: Video, span: Span) -> list[Piece]:
    start_s, end_s = max(span.start_s, 0), min(span.end_s, video.duration_s)
    return [Piece(video, Span(start_s, end_s))] if end_s - start_s > 1e-3 else []
