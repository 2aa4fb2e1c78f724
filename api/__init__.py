"""Type a sentence, get the seconds of video in which it happens. Start with `Archive.open()`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from momentsearch.core.errors import MomentSearchError, UsageError
from momentsearch.core.privacy import silence_libraries

silence_libraries()

if TYPE_CHECKING:
    from momentsearch.archive import Archive
    from momentsearch.indexer.report import IndexReport, Progress
    from momentsearch.search.results import Moment, SearchResult
    from momentsearch.status import Status

__all__ = ["Archive", "IndexReport", "Moment", "MomentSearchError", "Progress", "SearchResult", "Status", "UsageError"]

_MODULES = {
    "Archive": "archive",
    "IndexReport": "indexer.report",
    "Moment": "search.results",
    "Progress": "indexer.report",
    "SearchResult": "search.results",
    "Status": "status",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a decoder process, which imports this package too, starts fast.
    if name not in _MODULES:
        raise AttributeError(f"module 'momentsearch' has no attribute '{name}'")
    return getattr(import_module(f"momentsearch.{_MODULES[name]}"), name)
