"""What a run tells its caller, while it goes and when it ends."""

from dataclasses import dataclass, field


class TimeIsUp(Exception):
    """A run has reached its time to stop. What it has done is published."""


@dataclass(frozen=True, slots=True)
class Progress:
    files_done: int
    files: int
    fraction: float
    """Of the bytes that this run has to read."""
    footage_s: float
    current: str
    stage: str = "pictures"
    """keyframes if asked for, pictures, words, and in a night training"""


@dataclass
class IndexReport:
    added: int = 0
    changed: int = 0
    moved: int = 0
    unchanged: int = 0
    missing: int = 0
    failed: int = 0
    set_aside: int = 0
    """Not tried, since they failed in three runs and have not changed."""
    erased: int = 0
    """Videos that were past their retention, or missing for longer than the grace period."""
    too_old: int = 0
    """Files that were passed over, since they are past their retention."""
    left: int = 0
    """Files that it did not get to before its time to stop."""
    frames_encoded: int = 0
    transcripts: int = 0
    footage_s: float = 0.0
    """Decoded in this run."""
    seconds: float = 0.0
    """Leaves out loading the models."""
    failures: dict[str, str] = field(default_factory=dict)
    """Each failed file's path, with the cause."""
    warnings: dict[str, str] = field(default_factory=dict)
    """Each file that was indexed only in part, with what was lost."""
    offline: dict[str, str] = field(default_factory=dict)
    """Each folder that could not be read, with the cause."""
    new_for_saved: dict[str, int] = field(default_factory=dict)
    """How many moments each saved search gained."""
    quiet_cameras: dict[str, str] = field(default_factory=dict)
    """Each camera that has stopped producing files, with the time of its last."""
    training: str | None = None
    """What came of it, if a night trained the reranker."""
    trained_on: list[float] | None = None
    steps_s: dict[str, float] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        return not self.failures and not self.offline and not self.left
