"""What a case holds."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SourceFile:
    """A file that a clip was cut from, as it was at that time."""

    path: str
    sha256: str
    size: int
    start_s: float
    end_s: float
    start_time: str | None
    end_time: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseMoment:
    id: int
    video_id: int | None
    """None once the archive no longer has this footage."""
    video: str
    """Where the footage is now, or last was."""
    camera: str
    start_s: float
    end_s: float
    start_time: str | None
    end_time: str | None
    query: str
    note: str
    gaps: list[str]
    added: str
    added_by: str
    clip_name: str
    clip_sha256: str
    sources: list[SourceFile]


@dataclass(frozen=True, slots=True)
class Case:
    id: int
    name: str
    notes: str
    created: str
    moments: list[CaseMoment]
