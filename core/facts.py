"""What decoding a content taught us about it."""

from dataclasses import dataclass
from pathlib import Path

from momentsearch.core.spans import Span


@dataclass(frozen=True, slots=True)
class Facts:
    duration_s: float
    origin_s: float | None = 0.0
    """The timestamp of the first frame."""
    regular: bool = True
    """Every time is its timestamp less the origin, so seeking is safe."""
    width: int = 0
    """Upright and in square pixels; 0 where there is only sound."""
    height: int = 0
    has_sound: bool = False
    has_subtitles: bool | None = None
    """None where the content was indexed before this was looked for."""
    browser_type: str | None = None
    """The media type under which browsers play the file as it is, at its true times."""
    damage: str | None = None
    created: float | None = None
    """The clock time that the container gives, in seconds since 1970."""
    keyframes_only: bool = False
    """What falls between keyframes is not indexed yet."""


@dataclass(frozen=True, slots=True)
class Source:
    """An indexed file, with what is needed to find a time in it again."""

    path: Path
    origin_s: float | None
    regular: bool


@dataclass(frozen=True, slots=True)
class Part:
    """What a clip takes from one file."""

    source: Source
    facts: Facts
    span: Span
