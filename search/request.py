"""Everything that a search can be asked, checked once for all interfaces."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from momentsearch.core.errors import UsageError
from momentsearch.core.settings import RerankerName

LONGEST_QUERY = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    query: str
    limit: int
    reranker: str = "auto"
    camera: str | None = None
    video: str | Path | None = None
    exact: bool = False

    def __post_init__(self) -> None:
        checked_query(self.query)
        if self.limit < 1:
            raise UsageError(f"The limit must be 1 or more; got {self.limit}.")
        if self.reranker not in get_args(RerankerName):
            raise UsageError(f"There is no reranker '{self.reranker}'; choose {', '.join(get_args(RerankerName))}.")

    @property
    def words(self) -> str:
        return tidy(self.query)


def checked_query(query: str) -> str:
    if len(query) > LONGEST_QUERY:
        raise UsageError(f"The query has {len(query):,} characters; shorten it to {LONGEST_QUERY:,} or fewer.")
    if not tidy(query):
        raise UsageError('The query is empty; describe what to find, such as "a red car".')
    return query


def tidy(text: str) -> str:
    """Text as it reads, whatever came along when it was pasted."""
    visible = "".join(
        c for c in text if c.isspace() or c == "\u200c" or unicodedata.category(c) not in ("Cc", "Cf", "Cs")
    )
    return " ".join(unicodedata.normalize("NFKC", visible).split())
