"""Runs that are started from the page or over HTTP, and go on in the background."""

import logging
import os
import threading
from dataclasses import dataclass
from typing import Any

from momentsearch.archive import Archive
from momentsearch.core.clock import zone_named
from momentsearch.core.errors import Busy, Forbidden, MomentSearchError, UsageError
from momentsearch.core.files import typed_path
from momentsearch.indexer.report import Progress
from momentsearch.store.clocks import is_within

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class RunState:
    running: bool
    progress: Progress | None
    """Of a run that this server started."""
    error: str | None
    """Why the last such run stopped."""


class Runner:
    def __init__(self) -> None:
        self._running = threading.Lock()
        self._progress: Progress | None = None
        self._error: str | None = None

    def start(self, archive: Archive, folder: str | None = None, timezone: str | None = None, **options: bool) -> None:
        archive.caller.require_admin(
            of_all_cameras=folder is not None or timezone is not None or options.get("accept_missing", False)
        )
        folders = [] if folder is None else [_allowed(archive, folder)]
        zone_named(timezone or "")
        if archive.is_being_changed or not self._running.acquire(blocking=False):
            raise Busy("A run is under way; wait for it to end.")
        self._error = None
        threading.Thread(target=self._run, args=[archive, folders, timezone, options], daemon=True).start()

    def advance(self, progress: Progress) -> None:
        self._progress = progress

    def state(self, archive: Archive) -> RunState:
        running = self._running.locked() or archive.is_being_changed
        return (
            RunState(running, None, None)
            if archive.caller.cameras
            else RunState(running, self._progress if running else None, self._error)
        )

    def _run(self, archive: Archive, folders: list[str], timezone: str | None, options: dict[str, Any]) -> None:
        try:
            archive.index(*folders, timezone=timezone, on_progress=self.advance, **options)
        except MomentSearchError as error:
            self._error = str(error)
            log.warning("The run failed: %s", error)
        finally:
            self._progress = None
            self._running.release()


def _allowed(archive: Archive, given: str) -> str:
    roots = archive.settings.serve.roots
    if not roots:
        raise Forbidden("No folder may be added from here; list those that may as serve.roots in config.toml.")
    try:
        path = os.path.realpath(typed_path(given.strip().strip("\"'")))
    except ValueError:
        raise UsageError("That is not a folder's name.") from None
    if not any(is_within(path, os.path.realpath(archive.home / os.path.expanduser(root))) for root in roots):  # noqa: PTH111
        raise Forbidden(f"Only folders below {', '.join(roots)} may be added from here.")
    if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        raise UsageError(f"The folder {path} does not exist; check its name, and that its disk is mounted.")
    return path
