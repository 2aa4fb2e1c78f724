"""Thumbnails and playable media for the archive's videos."""

from dataclasses import dataclass
from pathlib import Path

import xxhash

from momentsearch.core.errors import NotFound, UsageError
from momentsearch.core.spans import Span
from momentsearch.media.clips import PREVIEW, Part, write_clip
from momentsearch.media.pictures import jpeg, picture_at
from momentsearch.store.cache import MediaCache
from momentsearch.store.timeline import Piece, Timelines
from momentsearch.store.videos import Video

LONGEST_PREVIEW_S = 1800
_THUMBNAIL_PIXELS = 480


@dataclass(frozen=True, slots=True)
class Playable:
    path: Path
    media_type: str


def parts_of(pieces: list[Piece]) -> list[Part]:
    return [Part(piece.video.source(), piece.video.facts, piece.span) for piece in pieces if piece.video.facts]


def thumbnail(cache: MediaCache, timelines: Timelines, video: Video, time_s: float) -> Path:
    piece = _pieces(timelines, video, Span(time_s - 0.1 * (0 <= video.duration_s - time_s < 0.01), time_s + 3))[0]
    if not (piece.video.facts and piece.video.facts.width):
        raise NotFound(f"{video.path} has sound only.")

    def make(path: Path) -> None:
        path.write_bytes(jpeg(picture_at(piece.video.source(), piece.span.start_s + 1e-3, longest=_THUMBNAIL_PIXELS)))

    return cache.get(f"{piece.video.digest}-{piece.span.start_s:.3f}.jpg", make)


def plays_as_it_is(video: Video) -> bool:
    return bool(video.facts and video.facts.browser_type)


def playable(cache: MediaCache, timelines: Timelines, video: Video, span: Span | None) -> Playable:
    """With a span, a clip of just those seconds. Without, the file itself, if browsers can play it."""
    if span is None:
        if not (video.facts and video.facts.browser_type):
            raise UsageError("Browsers cannot play this file as it is; ask for a start and an end.")
        return Playable(video.source().path, video.facts.browser_type)
    if span.length_s > LONGEST_PREVIEW_S:
        raise UsageError(f"At most {LONGEST_PREVIEW_S} s can be converted for playing; ask for a shorter span.")
    pieces = _pieces(timelines, video, span)
    key = xxhash.xxh3_64_hexdigest(repr([(piece.video.digest, piece.span) for piece in pieces]).encode())
    path = cache.get(f"{video.digest}-{key}.mp4", lambda path: write_clip(parts_of(pieces), path, PREVIEW))
    return Playable(path, "video/mp4")


def _pieces(timelines: Timelines, video: Video, span: Span) -> list[Piece]:
    if not (pieces := timelines.pieces(video, span)):
        raise UsageError(f"{Path(video.path).name} runs from 0 to {video.duration_s:g} s; choose a time within it.")
    return pieces
