"""The state of an archive."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from momentsearch.context import Context
from momentsearch.core.transcripts import WORD_SOURCES
from momentsearch.encoders import runtimes
from momentsearch.encoders.encoder import prepared_folder
from momentsearch.indexer.reading import samples_per_minute
from momentsearch.store import nearest
from momentsearch.store.clocks import unused_sections
from momentsearch.store.rerankers import chosen, read_winners
from momentsearch.store.runs import RunStatus, read_runs
from momentsearch.store.tables import archive, folders
from momentsearch.store.transcripts import Text, read_texts
from momentsearch.store.videos import State
from momentsearch.upkeep.problems import last_runs, problems_of
from momentsearch.upkeep.schedule import is_scheduled, next_night


@dataclass(frozen=True, slots=True)
class WordStatus:
    state: str
    """subtitles, speech or screen where it has words; else none, pending or failed"""
    error: str | None = None

    @staticmethod
    def of(text: Text | None) -> "WordStatus":
        if text is None:
            return WordStatus("pending")
        return WordStatus("failed" if text.failures else text.origin or "none", text.error)


@dataclass(frozen=True, slots=True)
class VideoStatus:
    id: int
    path: str
    state: State
    duration_s: float | None
    camera: str
    start_time: str | None
    start_time_from: str
    """path, container or unknown; unknown is followed by the cause where a name is ambiguous."""
    error: str | None
    """Why it failed or is offline; for an indexed video, what was lost to damage."""
    width: int | None
    height: int | None
    words: dict[str, WordStatus]
    """For speech and for screen."""


@dataclass(frozen=True, slots=True)
class FolderStatus:
    path: str
    offline: str | None


@dataclass(frozen=True, slots=True)
class Status:
    home: str
    catalog: str
    encoder: str
    """The model that made the index."""
    encoder_runtime: str
    index_runtime: str
    samples_per_minute: int
    reranker: str
    reranker_weights: str | None
    """Which weights it has, and by how much they won."""
    footage_s: float
    counts: dict[str, int]
    folders: list[FolderStatus]
    unused_settings: list[str]
    """Sections of config.toml for a camera or folder that the archive does not have."""
    last_run: RunStatus | None
    last_night: RunStatus | None
    next_night: str | None
    scheduled: bool
    """Whether a process is running that will start it."""
    quiet_cameras: dict[str, str]
    """Each camera that had stopped producing files at the last run, with the time of its last."""
    problems: list[str]
    """What someone should look at."""
    videos: list[VideoStatus]

    def to_dict(self) -> dict[str, Any]:
        """As `momentsearch status --json` prints it."""
        return asdict(self)


def read_status(context: Context, *, every_video: bool) -> Status:
    home, catalog, settings, caller = context.home, context.catalog, context.settings, context.caller
    videos = context.searcher.videos(caller)
    with catalog.reading() as connection:
        state = connection.execute(sa.select(archive)).one()
        kind, winner = chosen(read_winners(connection), settings.search.reranker)
        texts = read_texts(connection)
        remembered = [FolderStatus(row.path, row.offline) for row in connection.execute(sa.select(folders))]
    troubled = {text.video_id for text in texts.values() if text.error}
    quiet: dict[str, str] = next(
        (run.report.get("quiet_cameras", {}) for run in read_runs(catalog, 2) if run.report), {}
    )
    last_run, last_night = last_runs(context)
    unused = unused_sections(settings, [(video.path, video.camera) for video in videos])
    if caller.cameras:  # these speak of every camera
        remembered, unused = [], []
    device = runtimes.choose_device(settings.encoder.device)
    return Status(
        home=str(home) if caller.admin else "",
        catalog=catalog.name if caller.admin else "",
        encoder=state.encoder_name or settings.encoder.model,
        encoder_runtime=runtimes.describe(device, state.encoder_id and prepared_folder(state.encoder_id)),
        index_runtime=nearest.describe(device),
        samples_per_minute=samples_per_minute(settings),
        reranker=kind,
        reranker_weights=str(winner) if winner else None if kind == "none" else "the starter weights",
        footage_s=round(sum(video.facts.duration_s for video in videos if video.searchable and video.facts), 3),
        counts=dict(Counter(video.state for video in videos)),
        folders=remembered,
        unused_settings=unused,
        last_run=last_run,
        last_night=last_night,
        next_night=next_night(settings.night),
        scheduled=is_scheduled(home),
        quiet_cameras={camera: last for camera, last in quiet.items() if caller.sees(camera)},
        problems=problems_of(context),
        videos=[
            VideoStatus(
                id=video.id,
                path=video.path,
                state=video.state,
                duration_s=round(video.facts.duration_s, 3) if video.facts else None,
                camera=video.camera,
                start_time=video.clock_time(0),
                start_time_from=video.start_from,
                error=video.error,
                width=video.facts.width or None if video.facts else None,
                height=video.facts.height or None if video.facts else None,
                words={source: WordStatus.of(texts.get((video.id, source))) for source in WORD_SOURCES},
            )
            for video in videos
            if every_video or video.error or video.id in troubled
        ],
    )
