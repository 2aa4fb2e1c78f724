"""Clips to hand over."""

import os
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from momentsearch.core.clock import iso, parse_instant
from momentsearch.core.errors import UsageError
from momentsearch.core.files import atomically, safe_name
from momentsearch.core.spans import Span
from momentsearch.search.naming import cameras_named
from momentsearch.search.snapshot import Snapshot
from momentsearch.store.timeline import SEAM_S, Piece, gaps_in
from momentsearch.store.videos import Video

LONGEST_EXPORT_S = 12 * 3600


@dataclass(frozen=True, slots=True)
class Cut:
    """What a clip will hold."""

    pieces: list[Piece]
    notes: list[str]
    """What was asked for and is not in it."""

    @property
    def duration_s(self) -> float:
        return round(sum(piece.span.length_s for piece in self.pieces), 3)

    @property
    def name(self) -> str:
        video, start_s = self.pieces[0].video, self.pieces[0].span.start_s
        when = (video.clock_time(start_s) or "")[:19].replace(
            ":", "-"
        ) or f"{Path(video.path).stem[:40]}_{start_s:.0f}s"
        return f"{safe_name(video.camera)}_{safe_name(when)}.mp4"

    def write(self, target: Path) -> None:
        from momentsearch.media.clips import EVIDENCE, write_clip

        parts = [piece.part() for piece in self.pieces]
        with atomically(target) as scratch:
            write_clip(parts, scratch, EVIDENCE)


@dataclass(frozen=True, slots=True)
class Exported:
    path: str
    duration_s: float
    sources: list[str]
    notes: list[str]
    """What was asked for and is not in the clip."""


def cut_from_video(snapshot: Snapshot, video: Video, span: Span) -> Cut:
    _check_length(span.length_s)
    if not (pieces := snapshot.timelines.pieces(video, span)):
        raise UsageError(
            f"Nothing was recorded from {span.start_s:g} to {span.end_s:g} s; the file ends at {video.duration_s:g} s."
        )
    if video.start is None:
        return Cut(pieces, [f"The video ends at {video.duration_s:g} s."] * (span.end_s > video.duration_s + SEAM_S))
    return Cut(pieces, _gaps(pieces, Span(video.start + span.start_s, video.start + span.end_s)))


def cut_from_camera(snapshot: Snapshot, camera: str, since: str | datetime, until: str | datetime) -> Cut:
    names, line_of = cameras_named(snapshot.videos, camera), snapshot.timelines.line_of
    if not (firsts := [video for video, line in line_of.items() if video.camera in names and video is line[0]]):
        raise UsageError(f"No video of '{camera}' has a clock time; export by video and seconds.")
    zone, now = firsts[0].setup.zone, time.time()
    start, end = parse_instant(since, zone, now), parse_instant(until, zone, now, is_end=True)
    if end <= start:
        raise UsageError(f"The clip would end at {iso(end, zone)}, which is not after its start at {iso(start, zone)}.")
    clock, pieces, others = Span(start, end), list[Piece](), 0
    channels = [own for first in firsts if (own := snapshot.timelines.between(first, clock))]
    # A recorder may have changed how it names its files, so channels that follow one another are joined.
    for own in sorted(channels, key=lambda own: -Cut(own, []).duration_s):
        _check_length(Cut(own, []).duration_s)
        taken = [_on_clock(piece) for piece in pieces]
        free = [piece for piece in own if all(_on_clock(piece).shared_s(span) <= SEAM_S for span in taken)]
        pieces, others = pieces + free, others + len(own) - len(free)
    _check_length(Cut(pieces, []).duration_s)
    if not pieces:
        raise UsageError(f"'{camera}' recorded nothing from {iso(start, zone)} to {iso(end, zone)}.")
    notes = [f"{others} more files of this camera overlap the same time; export them by video."] * bool(others)
    return Cut(sorted(pieces, key=_on_clock), _gaps(pieces, clock) + notes)


def check_target(videos: list[Video], target: Path, endings: tuple[str, ...], *, overwrite: bool) -> None:
    if target.is_dir():
        raise UsageError(f"{target} is a folder; name a file in it that ends in {endings[0]}.")
    if target.suffix.lower() not in endings:
        raise UsageError(f"Give {target.name} the ending {endings[0]}.")
    if target.exists() and not overwrite:
        raise UsageError(f"{target} exists; choose another name, or give --overwrite.")
    if target.exists() and os.path.realpath(target) in (os.path.realpath(other.path) for other in videos):
        raise UsageError(f"{target} is one of the archive's videos, which are never written to; choose another name.")


def _check_length(length_s: float) -> None:
    if length_s > LONGEST_EXPORT_S:
        raise UsageError(
            f"At most {LONGEST_EXPORT_S // 3600} hours can be exported as one clip; choose a shorter range."
        )


def _on_clock(piece: Piece) -> Span:
    return Span((piece.video.start or 0) + piece.span.start_s, (piece.video.start or 0) + piece.span.end_s)


def _gaps(pieces: list[Piece], clock: Span) -> list[str]:
    gaps, zone = gaps_in(map(_on_clock, pieces), clock.start_s, clock.end_s), pieces[0].video.setup.zone
    return [f"Nothing was recorded from {iso(gap.start_s, zone)} to {iso(gap.end_s, zone)}." for gap in gaps]
