"""Thumbnails and playable media for the archive's videos."""

from dataclasses import dataclass
from pathlib import Path

from momentsearch.core.errors import MomentSearchError, UsageError
from momentsearch.core.spans import Span
from momentsearch.media.clips import PREVIEW, Part, write_clip
from momentsearch.media.frames import Source
from momentsearch.media.pictures import jpeg, picture_at
from momentsearch.store.cache import MediaCache
from momentsearch.store.videos import Video

LONGEST_PREVIEW_S = 1800
_THUMBNAIL_PIXELS = 480


class NotFound(MomentSearchError):
    """There is no such video, or its file is not there now."""


@dataclass(frozen=True, slots=True)
class Playable:
    path: Path
    media_type: str


def part_of(video: Video, span: Span) -> Part:
    """What there is of the span in the video."""
    facts = video.facts
    if facts is None or not Path(video.path).is_file():
        raise NotFound(f"{video.path} cannot be read now; check that its folder is online.")
    if span.end_s <= 0 or span.start_s >= facts.duration_s:
        raise UsageError(f"{Path(video.path).name} runs from 0 to {facts.duration_s:g} s; choose a time within it.")
    within = Span(max(span.start_s, 0), min(span.end_s, facts.duration_s))
    return Part(Source(Path(video.path), facts.origin_s, facts.regular), facts, within)


def thumbnail(cache: MediaCache, video: Video, time_s: float) -> Path:
    def make(path: Path) -> None:
        part = part_of(video, Span(time_s, time_s + 1))
        if not part.facts.width:
            raise NotFound(f"{video.path} has sound only.")
        path.write_bytes(jpeg(picture_at(part.source, time_s + 0.001, longest=_THUMBNAIL_PIXELS)))

    return cache.get(f"{video.digest}-{time_s:.3f}.jpg", make)


def plays_as_it_is(video: Video) -> bool:
    return bool(video.facts and video.facts.browser_type)


def playable(cache: MediaCache, video: Video, span: Span | None) -> Playable:
    """With a span, a clip of just those seconds. Without, the file itself, if browsers can play it."""
    if span is None:
        part = part_of(video, Span(0, 1))
        if not part.facts.browser_type:
            raise UsageError("Browsers cannot play this file as it is; ask for a start and an end.")
        return Playable(part.source.path, part.facts.browser_type)
    if span.length_s > LONGEST_PREVIEW_S:
        raise UsageError(f"At most {LONGEST_PREVIEW_S} s can be converted for playing; ask for a shorter span.")
    name = f"{video.digest}-{span.start_s:.3f}-{span.end_s:.3f}.mp4"
    return Playable(cache.get(name, lambda path: write_clip([part_of(video, span)], path, PREVIEW)), "video/mp4")
