"""Everything that a search can be asked, checked once for all interfaces."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypedDict, get_args

from momentsearch.core.boxes import Box, parse_box
from momentsearch.core.errors import UsageError
from momentsearch.core.settings import RerankerName
from momentsearch.search.results import Moment

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_QUERY = 1000


class SearchOptions(TypedDict, total=False):
    """The keyword arguments of `Archive.search`. None is the same as leaving one out."""

    limit: int | None
    every: bool
    """Every confident match, in time order, whatever the limit."""
    camera: str | None
    video: str | os.PathLike[str] | None
    """A file's path, a folder, or the end of a path."""
    since: str | datetime | None
    until: str | datetime | None
    """Without an offset, times are in each camera's own zone."""
    hours: str | None
    weekdays: str | None
    zone: str | Sequence[float] | None
    source: str | None
    """picture, speech or screen"""
    image: "str | os.PathLike[str] | bytes | Image | None"
    like: Moment | None
    """More like this moment."""
    region: str | Sequence[float] | None
    """The part of the image, or of the best frame of `like`, that is the example."""
    exclude: str | None
    """The same as "but not ..." in the query."""
    reranker: str | None
    exact: bool
    """Scores every candidate, without FAISS."""


@dataclass(frozen=True, slots=True)
class Filters:
    camera: str | None = None
    video: str | None = None
    since: str | datetime | None = None
    until: str | datetime | None = None
    hours: str | None = None
    weekdays: str | None = None
    zone: Box | None = None
    source: str | None = None
    contents: tuple[int, int] | None = None
    """Only contents with an id above the first, up to the second."""

    @property
    def by_clock(self) -> bool:
        return any(part is not None for part in (self.since, self.until, self.hours, self.weekdays))


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    query: str
    limit: int = 10
    every: bool = False
    filters: Filters = field(default_factory=Filters)
    image: Any = None
    like: Moment | None = None
    region: Box | None = None
    exclude: str | None = None
    reranker: str = "auto"
    exact: bool = False

    @staticmethod
    def of(query: str, options: SearchOptions) -> "Request":
        if unknown := options.keys() - SearchOptions.__annotations__.keys():
            raise TypeError(f"search() has no option '{unknown.pop()}'")
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        given |= {name: parse_box(given[name]) for name in ("zone", "region") if name in given}
        given |= {"video": os.fspath(given["video"])} if "video" in given else {}
        filters = Filters(**{part.name: given.pop(part.name) for part in fields(Filters) if part.name in given})
        return Request(query=query, filters=filters, **given)

    def __post_init__(self) -> None:
        has_example = self.has_example
        for text in [self.query] * (bool(self.query.strip()) or not has_example) + [self.exclude] * bool(self.exclude):
            checked_query(text or "")
        if self.image is not None and self.like is not None:
            raise UsageError("Give either an image or a moment as the example, not both.")
        if self.region and not has_example:
            raise UsageError("A region is a part of an example image; to search a part of the picture, give a zone.")
        if self.filters.source not in (None, "picture", "speech", "screen"):
            raise UsageError(f"There is no source '{self.filters.source}'; choose picture, speech or screen.")
        if self.filters.source not in (None, "picture") and (has_example or self.filters.zone):
            raise UsageError("An example or a zone searches the picture, so it cannot go with another source.")
        if self.limit < 1:
            raise UsageError(f"The limit must be 1 or more; got {self.limit}.")
        if self.reranker not in get_args(RerankerName):
            raise UsageError(f"There is no reranker '{self.reranker}'; choose {', '.join(get_args(RerankerName))}.")

    def __str__(self) -> str:
        given = [f"{part.name} {value}" for part in fields(Filters) if (value := getattr(self.filters, part.name))]
        given += ["an image"] * (self.image is not None) + [f"but not {self.exclude}"] * bool(self.exclude)
        given += [f"like {self.like.video} at {self.like.best_s:g} s"] if self.like else []
        return self.words + (f" ({'; '.join(given)})" if given else "")

    @property
    def has_example(self) -> bool:
        return self.image is not None or self.like is not None

    @property
    def words(self) -> str:
        return tidy(self.query)

    @property
    def wanted_and_unwanted(self) -> tuple[str, list[str]]:
        wanted, *unwanted = re.split(r'(?i),? but not (?=(?:[^"]*"[^"]*")*[^"]*$)', self.words)
        return wanted, [text for text in (*unwanted, self.exclude) if text]


def checked_query(query: str) -> str:
    if len(query) > LONGEST_QUERY:
        raise UsageError(f"The query has {len(query):,} characters; shorten it to {LONGEST_QUERY:,} or fewer.")
    if not tidy(query):
        raise UsageError('The query is empty; describe what to find, such as "a red car".')
    return query


def tidy(text: str) -> str:
    """Text as it reads, whatever came along when it was pasted."""
    hidden = "Cc", "Cf", "Cs"
    visible = "".join(c for c in text if c.isspace() or c == "\u200c" or unicodedata.category(c) not in hidden)
    return " ".join(unicodedata.normalize("NFKC", visible).split())
