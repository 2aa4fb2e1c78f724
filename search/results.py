"""What a search returns."""

from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, slots=True)
class Attention:
    """How much L-Net weighed each word at each step around the moment."""

    words: list[str]
    times_s: list[float]
    weights: list[list[float]]
    """One row for each time, which adds up to 1."""


@dataclass(frozen=True, slots=True)
class FilePart:
    video: str
    video_id: int
    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Moment:
    video: str
    """The file's absolute path."""
    camera: str
    start_s: float
    end_s: float
    """From the first frame of `video`. It lies beyond the file where the moment runs on into the camera's next."""
    start_time: str | None = None
    """The clock time of start_s, in ISO 8601 with an offset, where it is known."""
    end_time: str | None = None
    score: float
    """From 0 to 1."""
    weak: bool
    """No confident match. It is returned all the same, since it may be the one that matters."""
    sources: tuple[str, ...] = ("picture",)
    box: tuple[float, float, float, float] | None = None
    text: str | None = None
    video_id: int
    best_s: float
    """The frame that matches best."""
    window_s: tuple[float, float]
    """The span that coarse retrieval found, before the reranker moved it."""
    parts: tuple[FilePart, ...] = ()
    """The moment in each file that it lies in."""
    verdict: str | None = None
    """right or wrong, if someone judged this moment for this query."""
    attention: Attention | None = None

    @staticmethod
    def from_dict(given: dict[str, Any]) -> "Moment":
        plain = {name: tuple(value) if isinstance(value, list) else value for name, value in given.items()}
        attention = given["attention"] and _made(Attention, given["attention"])
        return _made(Moment, plain, parts=tuple(_made(FilePart, part) for part in given["parts"]), attention=attention)


@dataclass(frozen=True, slots=True)
class Gap:
    """A time at which a camera has no indexed recording."""

    camera: str
    start_time: str
    end_time: str


@dataclass(frozen=True, slots=True)
class Coverage:
    searched_s: float = 0.0
    videos_not_searched: int = 0
    """Those that pass the filters but are pending or failed, and those that a time or a zone cannot place."""
    without_clock_s: float = 0.0
    """Footage that a time filter could not place."""
    gaps: tuple[Gap, ...] = ()
    """The hundred longest, in time order."""
    gap_count: int = 0
    partial_s: float = 0.0
    """Of searched_s, the footage of which only keyframes are indexed so far."""


@dataclass(frozen=True, slots=True)
class SearchResult:
    query: str
    moments: list[Moment]
    count: int
    reranker: str
    coverage: Coverage
    timings_ms: dict[str, float] = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        """As `momentsearch search --json` prints it."""
        return asdict(self)

    @staticmethod
    def from_dict(given: dict[str, Any]) -> "SearchResult":
        """Fields that only a newer server knows are left out."""
        gaps = tuple(_made(Gap, gap) for gap in given["coverage"]["gaps"])
        moments = [Moment.from_dict(moment) for moment in given["moments"]]
        return _made(SearchResult, given, moments=moments, coverage=_made(Coverage, given["coverage"], gaps=gaps))

    def to_pandas(self) -> "pandas.DataFrame":
        """One row for each moment. Clock times are in UTC, since one column cannot hold several zones."""
        import pandas

        names = [part.name for part in fields(Moment) if part.name not in ("parts", "attention")]
        frame = pandas.DataFrame([[getattr(moment, name) for name in names] for moment in self.moments], columns=names)
        for name in "start_time", "end_time":
            frame[name] = pandas.to_datetime(frame[name], utc=True, format="ISO8601")
        return frame


def _made(kind: Any, given: dict[str, Any], **converted: Any) -> Any:
    return kind(**{part.name: given[part.name] for part in fields(kind) if part.name in given} | converted)
