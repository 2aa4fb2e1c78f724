"""Lists the media files under a folder, without reading any."""

import os
import stat
import threading
from collections import deque
from collections.abc import Collection
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from pathlib import Path

from momentsearch.core.files import signature_of
from momentsearch.media.container import SUFFIXES
from momentsearch.media.subtitles import SUBTITLE_SUFFIXES

# Bins and thumbnail stores of Windows, macOS, Synology, QNAP and Linux. Names that start with a dot are skipped too.
_SYSTEM_FOLDERS = frozenset(
    {"$recycle.bin", "system volume information", "__macosx", "@eadir", "#recycle", "#snapshot", "@recycle"}
    | {"@recently-snapshot", "lost+found"}
)


@dataclass(frozen=True, slots=True)
class Entry:
    path: str
    size: int
    modified_ns: int
    signature: str

    @staticmethod
    def of(path: str, status: os.stat_result) -> "Entry":
        return Entry(path, status.st_size, status.st_mtime_ns, signature_of(status))


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    subtitles: list[Entry] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    """Folders that could not be listed and links that lead nowhere, each with the cause."""
    steps: int = 0


def scan(root: str, *, leave_out: Collection[Path], timeout_s: float) -> Listing:
    """A dead network mount never answers, so the listing is given up once it makes no progress."""
    listing, done, steps = Listing(), Future[None](), -1

    def work() -> None:
        try:
            _list_into(listing, root, leave_out)
            done.set_result(None)
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    while steps != (steps := listing.steps):
        if wait([done], timeout_s).done:
            done.result()
            return listing
    return Listing(unreadable={root: f"It did not answer for {timeout_s:g} s"})


def _list_into(listing: Listing, root: str, leave_out: Collection[Path]) -> None:
    waiting = deque([root])
    seen = {_identity(path) for path in leave_out if os.path.exists(path)}  # noqa: PTH110 - Path.exists raises on a stale mount
    while waiting:
        folder = waiting.pop()
        try:
            if (identity := _identity(folder)) in seen:
                continue
            seen.add(identity)
            with os.scandir(folder) as children:
                items = sorted(children, key=lambda item: item.name)
        except OSError as error:
            listing.unreadable[folder] = error.strerror or "unreadable"
            continue
        if folder != root and any(item.name == "archive-id" for item in items):
            continue  # the home of some archive, with its clips
        for item in items:
            name, listing.steps = item.name.lower(), listing.steps + 1
            if name.startswith(".") or name in _SYSTEM_FOLDERS:
                continue
            try:
                status = item.stat()
            except OSError as error:
                listing.unreadable[item.path] = error.strerror or "unreadable"
                continue
            if stat.S_ISDIR(status.st_mode):
                # Links come last, so that a folder which can be reached both ways keeps its own name.
                (waiting.appendleft if item.is_symlink() else waiting.append)(item.path)
            elif stat.S_ISREG(status.st_mode) and name[name.rfind(".") :] in SUFFIXES:
                listing.entries.append(Entry.of(item.path, status))
            elif stat.S_ISREG(status.st_mode) and name[name.rfind(".") :] in SUBTITLE_SUFFIXES:
                listing.subtitles.append(Entry.of(item.path, status))


def _identity(folder: str | Path) -> tuple[int, int | str]:
    status = Path(folder).stat()
    return status.st_dev, status.st_ino or os.path.realpath(folder)  # some network shares give every folder inode 0
