"""Clips to hand over."""

import os
from dataclasses import dataclass
from pathlib import Path

from momentsearch.core.clock import iso
from momentsearch.core.errors import UsageError
from momentsearch.core.files import atomically
from momentsearch.core.spans import Span
from momentsearch.media.clips import EVIDENCE, write_clip
from momentsearch.playback import parts_of
from momentsearch.search.snapshot import Snapshot
from momentsearch.store.timeline import SEAM_S, Piece, gaps_in
from momentsearch.store.videos import Video

LONGEST_EXPORT_S = 12 * 3600


@dataclass(frozen=True, slots=True)
class Exported:
    path: str
    duration_s: float
    sources: list[str]
    notes: list[str]
    """What was asked for and is not in the clip."""


def export_span(snapshot: Snapshot, video: Video, span: Span, target: Path, *, overwrite: bool) -> Exported:
    if span.length_s > LONGEST_EXPORT_S:
        raise UsageError(
            f"At most {LONGEST_EXPORT_S // 3600} hours can be exported as one clip; choose a shorter range."
        )
    if not (pieces := snapshot.timelines.pieces(video, span)):
        raise UsageError(
            f"Nothing was recorded from {span.start_s:g} to {span.end_s:g} s; the file ends at {video.duration_s:g} s."
        )
    if target.suffix.lower() not in (".mp4", ".m4a", ".m4v", ".mov"):
        raise UsageError(f"Clips are MP4 files; give {target.name} the ending .mp4.")
    if target.exists() and not overwrite:
        raise UsageError(f"{target} exists; choose another name, or ask to overwrite it.")
    if target.exists() and os.path.realpath(target) in (os.path.realpath(other.path) for other in snapshot.videos):
        raise UsageError(f"{target} is one of the archive's videos, which are never written to; choose another name.")
    parts = parts_of(pieces)
    with atomically(target) as scratch:
        write_clip(parts, scratch, EVIDENCE)
    duration_s = round(sum(piece.span.length_s for piece in pieces), 3)
    return Exported(str(target.absolute()), duration_s, [p.video.path for p in pieces], _left_out(video, span, pieces))


def _left_out(video: Video, span: Span, pieces: list[Piece]) -> list[str]:
    if video.start is None:
        return [f"The video ends at {video.duration_s:g} s."] if span.end_s > video.duration_s + SEAM_S else []
    recorded = [Span((p.video.start or 0) + p.span.start_s, (p.video.start or 0) + p.span.end_s) for p in pieces]
    gaps, zone = gaps_in(recorded, video.start + span.start_s, video.start + span.end_s), video.setup.zone
    return [f"Nothing was recorded from {iso(gap.start_s, zone)} to {iso(gap.end_s, zone)}." for gap in gaps]
