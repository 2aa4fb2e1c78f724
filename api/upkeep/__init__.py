"""Keeping an archive well: nights, checks, backups and erasure."""

import os
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

from momentsearch.context import Context, PathLike
from momentsearch.core.clock import zone_named
from momentsearch.core.files import typed_path
from momentsearch.indexer.report import Progress
from momentsearch.store.runs import RunStatus, read_runs
from momentsearch.upkeep.nights import Night, run_night, tell
from momentsearch.upkeep.schedule import Schedule

if TYPE_CHECKING:
    from momentsearch.archive import Archive
    from momentsearch.upkeep.backups import Backup
    from momentsearch.upkeep.removal import Removed
    from momentsearch.upkeep.verifying import Fault


class Upkeep:
    def __init__(self, archive: "Archive", context: Context) -> None:
        self._archive, self._context = archive, context

    def night(self, on_progress: Callable[[Progress], None] | None = None) -> Night:
        """Runs the nightly job now."""
        now = datetime.now(zone_named(self._context.settings.night.timezone))
        night = run_night(self._archive, self._context, f"{now:%Y-%m-%dT%H:%M}", on_progress)
        tell(self._context.settings.night.webhook, night)
        return night

    def schedule(self, on_progress: Callable[[Progress], None] | None = None) -> Schedule:
        """Runs each night when it is due, for as long as its `with` block lasts."""
        return Schedule(self._archive, self._context, on_progress)

    def runs(self, limit: int = 20) -> list[RunStatus]:
        """The newest first."""
        return read_runs(self._context.catalog, limit)

    def verify(self, *, repair: bool = False, sources: bool = False) -> "list[Fault]":
        """Checks checksums, and the catalog against the files. With `sources`, it reads every video too."""
        from momentsearch.upkeep.verifying import verify

        return verify(self._context, self._archive.index, repair=repair, sources=sources)

    def backup(self, output: PathLike, *, overwrite: bool = False) -> "Backup":
        from momentsearch.upkeep.backups import back_up

        return back_up(self._context, typed_path(output), overwrite=overwrite)

    def remove(self, *paths: PathLike, camera: str | None = None, cases: bool = False) -> "Removed":
        """Erases all that was derived from these videos, and keeps them out. With `cases`, their clips go too."""
        from momentsearch.upkeep.removal import remove_videos

        return remove_videos(self._context, [os.fspath(path) for path in paths], camera, cases=cases)

    def readmit(self, *paths: PathLike) -> int:
        """Lets the next run index removed files again: those below the paths, or all."""
        from momentsearch.upkeep.removal import readmit

        return readmit(self._context, [os.fspath(path) for path in paths])
