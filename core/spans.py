"""Stretches of time within one video."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from momentsearch.core.errors import UsageError


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """Seconds from a video's first frame: start_s included, end_s not."""

    start_s: float
    end_s: float

    def __post_init__(self) -> None:
        if not -math.inf < self.start_s < self.end_s < math.inf:
            raise UsageError(f"A span must end after it starts; got {self.start_s:g} to {self.end_s:g} s.")

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    def shared_s(self, other: "Span") -> float:
        return max(0.0, min(self.end_s, other.end_s) - max(self.start_s, other.start_s))

    def iou(self, other: "Span") -> float:
        shared_s = self.shared_s(other)
        return shared_s / (self.length_s + other.length_s - shared_s)

    def matches(self, other: "Span") -> bool:
        """Whether the two are much the same moment."""
        return self.iou(other) >= 0.4

    def repeats(self, other: "Span") -> bool:
        """Whether someone who watched the longer of the two has seen most of the shorter."""
        return self.shared_s(other) > 0.5 * min(self.length_s, other.length_s)


def joined(spans: Iterable[Span], *, gap_s: float = 0.0) -> list[Span]:
    """The union in time order, with gaps of up to gap_s closed."""
    union: list[Span] = []
    for span in sorted(spans):
        if union and span.start_s <= union[-1].end_s + gap_s:
            union[-1] = Span(union[-1].start_s, max(union[-1].end_s, span.end_s))
        else:
            union.append(span)
    return union


def clock_face(seconds: float) -> str:
    """A position as players show it: 1:05.5, or 2:01:05.5."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{tenths / 10:04.1f}"


def duration(seconds: float) -> str:
    """A length in the unit that suits it."""
    return (
        f"{seconds / 3600:.1f} h"
        if seconds >= 5400
        else f"{seconds / 60:.1f} min"
        if seconds >= 90
        else f"{seconds:.1f} s"
    )
