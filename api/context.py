"""The open parts of one archive, as one caller may use them."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from momentsearch.core.callers import OWNER, Caller
from momentsearch.core.settings import Settings
from momentsearch.encoders.models import Models
from momentsearch.playback import Playback, Slots
from momentsearch.search.naming import video_at
from momentsearch.search.saved import SavedSearches
from momentsearch.search.searcher import Searcher
from momentsearch.search.snapshot import Snapshot
from momentsearch.store.audit import AuditLog
from momentsearch.store.catalog import Catalog
from momentsearch.store.videos import Video

if TYPE_CHECKING:
    from momentsearch.indexer.run import Plan, Run

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Context:
    home: Path
    settings: Settings
    catalog: Catalog
    models: Models
    searcher: Searcher
    playback: Playback
    exports: Slots
    audit: AuditLog
    caller: Caller = OWNER
    served: bool = False
    """The caller came through a server, and so is on record."""

    @classmethod
    def open(cls, home: Path, settings: Settings) -> Self:
        catalog, models, serve = (
            Catalog(home, settings.catalog.url),
            Models(home, settings.encoder.device),
            settings.serve,
        )
        searcher, exports = Searcher(home, catalog, settings, models), Slots(serve.transcodes, "exports")
        return cls(
            home,
            settings,
            catalog,
            models,
            searcher,
            Playback(home, serve),
            exports,
            AuditLog(catalog, serve.audit_days),
        )

    def snapshot(self) -> Snapshot:
        return self.searcher.snapshot(self.caller)

    def video(self, video: PathLike | int) -> Video:
        snapshot = self.snapshot()
        return snapshot.video(video) if isinstance(video, int) else video_at(snapshot.videos, os.fspath(video))

    def run(self, plan: "Plan") -> "Run":
        from momentsearch.indexer.run import Run

        return Run(self.home, self.catalog, self.settings, self.models, self.searcher.videos, plan)

    def answer_saved(self, run: "Run") -> None:
        with run.step("saved searches"):
            run.report.new_for_saved = SavedSearches(self.catalog, self.searcher, OWNER).answer()

    def record(self, action: str, detail: str) -> None:
        if self.served:
            self.audit.record(self.caller.name, action, detail)
