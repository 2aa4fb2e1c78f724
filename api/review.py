"""What someone needs beside a moment to judge it, and to see where it lies among the recordings."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo
from functools import lru_cache
from pathlib import Path

from momentsearch.context import Context
from momentsearch.core.spans import Span, joined
from momentsearch.core.transcripts import Line
from momentsearch.search.relevance import Relevance
from momentsearch.search.request import Request
from momentsearch.search.results import Moment
from momentsearch.search.snapshot import Snapshot
from momentsearch.store.timeline import SEAM_S, on_clock
from momentsearch.store.transcripts import Transcript
from momentsearch.store.videos import Video

_CONTEXT_S = 10.0
_TRANSCRIPT_S = 60.0


@dataclass(frozen=True, slots=True)
class Review:
    around: Span
    """The moment with some seconds on either side, as far as they were recorded."""
    relevance: list[float]
    """At even steps over `around`, from 0 to 1."""
    transcript: list[Line]
    plays_as_it_is: bool
    has_picture: bool
    has_sound: bool
    clock_start: float | None
    """Of the video's first frame, in seconds since 1970, if a recorder named it so."""


@dataclass(frozen=True, slots=True)
class Recording:
    camera: str
    zone: tzinfo
    spans: list[Span]
    """What is indexed, in seconds since 1970."""
    still: tuple[int, float] | None
    """A video id and a time that show the camera's latest view."""

    def hours_by_day(self) -> dict[str, float]:
        hours = defaultdict[str, float](float)
        for span in self.spans:
            at = span.start_s
            while at < span.end_s:
                day = datetime.fromtimestamp(at, self.zone).date()
                until = min(datetime.combine(day + timedelta(1), time(), self.zone).timestamp(), span.end_s)
                hours[day.isoformat()] += (until - at) / 3600
                at = max(until, at + 1e-3)
        return hours


def reviews(context: Context, request: Request, moments: list[Moment]) -> list[Review]:
    if not moments:
        return []
    snapshot, found = context.snapshot(), []
    relevance = Relevance(request, snapshot, context.searcher.encoder_of(snapshot), context.models)
    for moment in moments:
        video, margin_s = snapshot.video(moment.video_id), max(_CONTEXT_S, (moment.end_s - moment.start_s) / 4)
        end_s = max(snapshot.timelines.unbroken_until_s(video, moment.end_s + margin_s), moment.end_s)
        around, facts = Span(max(moment.start_s - margin_s, 0), end_s), video.facts
        assert facts
        near = [
            line
            for line in lines_of(context.home, snapshot, video, "speech", None)
            if around.start_s - _TRANSCRIPT_S < line.start_s < around.end_s + _TRANSCRIPT_S
        ]
        track = next(
            (line.group for line in near if line.start_s == moment.start_s and line.text in (moment.text or "")), 0
        )
        said = [line for line in near if line.group == track]
        curve, direct = (
            relevance.curve(video, around, moment.sources[0]),
            facts.browser_type and end_s < video.duration_s + 0.01,
        )
        found.append(
            Review(
                around,
                curve,
                said,
                bool(direct),
                bool(facts.width),
                facts.has_sound,
                video.start if video.setup.named_start else None,
            )
        )
    return found


def lines_of(home: Path, snapshot: Snapshot, video: Video, source: str, track: int | None) -> list[Line]:
    text = snapshot.texts.get((video.id, source))
    lines = Transcript(home, text.key).read()[0] if text and text.key else []
    return [line for line in lines if source == "screen" or track in (None, line.group)]


@lru_cache(maxsize=1)
def recordings(snapshot: Snapshot) -> list[Recording]:
    by_camera = defaultdict(list)
    for video in (video for video in snapshot.videos if video.searchable):
        by_camera[video.camera].append(video)
    found = []
    for camera, own in sorted(by_camera.items()):
        spans = joined((on_clock(video) for video in own if video.start is not None), gap_s=SEAM_S)
        shown = max(
            (v for v in own if v.facts and v.facts.width),
            key=lambda v: (v.state == "indexed", v.start or 0),
            default=None,
        )
        found.append(
            Recording(camera, own[0].setup.zone, spans, (shown.id, min(1, shown.duration_s / 2)) if shown else None)
        )
    return found
