"""Finds videos and cameras by the names that people type."""

import difflib
import os
from contextlib import suppress
from pathlib import Path

from momentsearch.core.errors import UsageError
from momentsearch.core.files import typed_path
from momentsearch.search.request import tidy
from momentsearch.store.clocks import is_within
from momentsearch.store.videos import Video


def videos_at(videos: list[Video], given: str) -> list[Video]:
    """The video at a path, or all below a folder; failing that, those whose path ends as given."""
    with suppress(ValueError):  # no file can have such a name
        for path in str(typed_path(given)), os.path.realpath(typed_path(given)):
            if given and (found := [video for video in videos if is_within(video.path, path)]):
                return found
    ending = os.sep + _folded(str(Path(given))).lstrip(os.sep)
    if found := [video for video in videos if _folded(video.path).endswith(ending)]:
        return found
    raise UsageError(f"The archive has no video at {given}; `momentsearch status --videos` lists those that it has.")


def cameras_named(videos: list[Video], given: str) -> set[str]:
    names = {video.camera for video in videos}
    if found := {given} & names or {name for name in names if _folded(name) == _folded(given)}:
        return found
    nearest = difflib.get_close_matches(given, names, n=8, cutoff=0)
    raise UsageError(f"There is no camera '{given}'; the archive has {', '.join(nearest) or 'none yet'}.")


def _folded(text: str) -> str:
    return (text.strip() if text.isascii() else tidy(text)).casefold()


def video_at(videos: list[Video], given: str) -> Video:
    """The one indexed video that the path names."""
    video, *others = videos_at(videos, given)
    if others:
        raise UsageError(f"'{given}' fits {len(others) + 1} videos; give more of its path.")
    if not video.searchable:
        raise UsageError(f"'{given}' is {video.state}, not indexed.")
    return video
