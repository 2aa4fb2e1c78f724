"""Thumbnails and playable media for the archive's videos."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import xxhash

from momentsearch.core.errors import Busy, NotFound, UsageError
from momentsearch.core.settings import ServeSettings
from momentsearch.core.spans import Span
from momentsearch.store.cache import MediaCache
from momentsearch.store.timeline import Piece, Timelines
from momentsearch.store.videos import Video

LONGEST_PREVIEW_S = 1800
_THUMBNAIL_PIXELS = 480


@dataclass(frozen=True, slots=True)
class Playable:
    path: Path
    media_type: str


class Slots:
    """Lets a few do something costly at once, and refuses the rest."""

    def __init__(self, count: int, what: str) -> None:
        self._free, self._refusal = threading.Semaphore(count), f"{count} {what} are under way; try again shortly."

    @contextmanager
    def taken(self) -> Iterator[None]:
        if not self._free.acquire(timeout=0.5):
            raise Busy(self._refusal)
        try:
            yield
        finally:
            self._free.release()


class Playback:
    def __init__(self, home: Path, settings: ServeSettings) -> None:
        self._cache = MediaCache(home, settings.cache_mb << 20)
        self._transcodes, self._stills = (
            Slots(settings.transcodes, "conversions"),
            threading.Semaphore(settings.transcodes),
        )

    def thumbnail(self, timelines: Timelines, video: Video, time_s: float) -> Path:
        from momentsearch.media.pictures import jpeg, picture_at

        piece = _pieces(timelines, video, Span(time_s - 0.1 * (0 <= video.duration_s - time_s < 0.01), time_s + 3))[0]
        if not (piece.video.facts and piece.video.facts.width):
            raise NotFound(f"{video.path} has sound only.")

        def make(path: Path) -> None:
            with self._stills:
                path.write_bytes(
                    jpeg(picture_at(piece.video.source(), piece.span.start_s + 1e-3, longest=_THUMBNAIL_PIXELS))
                )

        return self._cache.get(f"{piece.video.digest}-{piece.span.start_s:.3f}.jpg", make)

    def playable(self, timelines: Timelines, video: Video, span: Span | None, *, fragment: bool) -> Playable:
        """With a span, a clip of just those seconds. Without, the file itself, if browsers can play it."""
        from momentsearch.media.clips import FRAGMENT, PREVIEW, write_clip

        if span is None:
            if not (video.facts and video.facts.browser_type):
                raise UsageError("Browsers cannot play this file as it is; ask for a start and an end.")
            return Playable(video.source().path, video.facts.browser_type)
        if span.length_s > LONGEST_PREVIEW_S:
            raise UsageError(f"At most {LONGEST_PREVIEW_S} s can be converted for playing; ask for a shorter span.")
        pieces = _pieces(timelines, video, span)

        def make(path: Path) -> None:
            with self._transcodes.taken():
                write_clip([piece.part() for piece in pieces], path, FRAGMENT if fragment else PREVIEW)

        key = xxhash.xxh3_64_hexdigest(repr([fragment, *((p.video.digest, p.span) for p in pieces)]).encode())
        return Playable(self._cache.get(f"{pieces[0].video.digest}-{key}.mp4", make), "video/mp4")


def _pieces(timelines: Timelines, video: Video, span: Span) -> list[Piece]:
    if not (pieces := timelines.pieces(video, span)):
        raise UsageError(f"{Path(video.path).name} runs from 0 to {video.duration_s:g} s; choose a time within it.")
    return pieces
