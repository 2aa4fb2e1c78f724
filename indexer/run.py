"""One run: survey the folders, read what is new, publish as it goes, and erase what is past keeping."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from momentsearch.core.clock import zone_named
from momentsearch.core.errors import MomentSearchError
from momentsearch.core.settings import Settings
from momentsearch.encoders.encoder import Encoder
from momentsearch.encoders.models import Models
from momentsearch.encoders.preparing import loading, loading_s
from momentsearch.encoders.runtimes import core_count
from momentsearch.indexer.erasing import erase_strays, erase_unheld, erase_videos, long_missing
from momentsearch.indexer.publishing import Publisher
from momentsearch.indexer.quiet import quiet_cameras
from momentsearch.indexer.reading import Advanced, Failed, Lanes, Read
from momentsearch.indexer.report import IndexReport, Progress, TimeIsUp
from momentsearch.indexer.survey import Surveyor, Task, remember
from momentsearch.indexer.vanishing import settle_vanished
from momentsearch.indexer.word_publishing import WordPublisher
from momentsearch.indexer.word_stage import WordStage
from momentsearch.indexer.worker import Worker, local_workers
from momentsearch.store.catalog import Catalog
from momentsearch.store.runs import on_record
from momentsearch.store.tables import archive, folders, runs, videos
from momentsearch.store.videos import Video

_PUBLISH_EVERY_S = 30.0
_PUBLISH_EVERY_FILES = 2000


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    folders: Sequence[Path] = ()
    timezone: str | None = None
    retry: bool = False
    accept_missing: bool = False
    stop_at: float | None = None
    """In seconds since 1970."""
    keyframes_first: bool = False
    ray: str | None = None
    night: str | None = None
    on_progress: Callable[[Progress], None] | None = None


class Run:
    def __init__(
        self,
        home: Path,
        catalog: Catalog,
        settings: Settings,
        models: Models,
        get_videos: Callable[[], list[Video]],
        plan: Plan,
    ) -> None:
        self._home, self._catalog, self._settings, self._models = home, catalog, settings, models
        self._get_videos, self._plan, self.report = get_videos, plan, IndexReport()
        self._words = WordPublisher(home, catalog, models, settings.words.text_model, self.report)

    @contextmanager
    def recorded(self) -> Iterator[IndexReport]:
        """Indexes. What the block then does is part of the run, and of its outcome."""
        if self._plan.timezone is not None:
            zone_named(self._plan.timezone)
        with self._catalog.sole_writer():
            folder_ids = remember(self._catalog, self._plan.folders, self._plan.timezone)
            with on_record(self._catalog, self.report, self._plan.night):
                try:
                    self._index(folder_ids)
                    yield self.report
                except OSError as error:
                    cause = f"Cannot write to {self._home} ({error.strerror or error}); make room there and run again."
                    raise MomentSearchError(cause) from error

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        started = time.perf_counter() - loading_s()
        yield
        taken_s = self.report.steps_s.get(name, 0) + time.perf_counter() - loading_s() - started
        self.report.steps_s[name] = round(taken_s, 3)

    def check_time(self) -> None:
        if self._plan.stop_at is not None and time.time() >= self._plan.stop_at:
            raise TimeIsUp

    def _index(self, folder_ids: Sequence[int]) -> None:
        plan, report, retention = self._plan, self.report, self._settings.retention
        encoder = self._models.encoder(self._settings.encoder.model)
        publisher = Publisher(self._home, self._catalog, encoder, report)
        with self.step("retention"):  # first, since it may make the room that the rest needs
            now = time.time()
            expired = [video for video in self._get_videos() if video.setup.has_expired(video.modified or now, now)]
            erase_videos(self._catalog, [video.id for video in expired], keep_out=False)
            erase_unheld(self._home, self._catalog, {video.content_id or 0 for video in expired})
            report.erased = len(expired)
        with self.step("compact"):
            self._compact(publisher)
        with self.step("survey"), self._catalog.reading() as connection:
            # A new encoder has to see every folder before it can take over.
            if (answering := connection.scalar(sa.select(archive.c.encoder_id))) not in (None, encoder.id):
                folder_ids = connection.scalars(sa.select(folders.c.id)).all()
            known_up_to = connection.scalar(sa.select(sa.func.max(videos.c.id))) or 0
            first_run = connection.execute(sa.select(runs.c.started).order_by(runs.c.id).limit(1)).scalar_one()
        with self.step("survey"):
            found = self._surveyor(encoder).survey(folder_ids)
        report.unchanged, report.set_aside, report.offline = found.unchanged, found.set_aside, found.offline
        report.too_old = found.too_old
        with self.step("pictures"):
            if plan.keyframes_first and (new := [task for task in found.tasks if task.known_digest is None]):
                self._read(new, encoder, publisher, keyframes_only=True)
                found.tasks = self._surveyor(encoder).survey(folder_ids).tasks
            if found.tasks and not report.left:
                self._read(found.tasks, encoder, publisher)
            if not report.left:  # else what has vanished may have moved to a file that is not read yet
                share = 1 if plan.accept_missing else retention.outage_share
                settle_vanished(self._catalog, found.vanished, known_up_to, share, report)
            publisher.forget_empty_folders()
            publisher.switch_encoder(without_offline=plan.accept_missing)
        with self.step("words"):
            if not report.left:
                stage = WordStage(self._home, self._catalog, self._settings, self._words, report)
                stage.run(found, self._get_videos(), encoder, self._advance, retry=plan.retry)
        with self.step("retention"):
            if not report.left:  # else what is missing or unheld may lie in a file that is not read yet
                erase_videos(self._catalog, gone := long_missing(self._catalog, retention.grace_days), keep_out=False)
                erase_unheld(self._home, self._catalog)
                report.erased += len(gone)
            erase_strays(self._home, self._catalog, (answering, encoder.id), retention.grace_days)
            report.quiet_cameras = quiet_cameras(self._get_videos(), first_run.timestamp(), time.time())
        with self.step("compact"):
            self._compact(publisher)
        report.seconds = round(sum(report.steps_s.values()), 3)

    def _surveyor(self, encoder: Encoder) -> Surveyor:
        wishes = {"retry": self._plan.retry, "accept_missing": self._plan.accept_missing}
        return Surveyor(self._catalog, self._home, self._settings, encoder.id, **wishes)

    def _compact(self, publisher: Publisher) -> None:
        for one in publisher, self._words:
            one.compact()
            one.sweep()

    def _advance(self, progress: Progress) -> None:
        if self._plan.on_progress:
            self._plan.on_progress(progress)
        self.check_time()

    @contextmanager
    def _workers(self, encoder: Encoder, files: int) -> Iterator[Sequence[Worker]]:
        index, workers = self._settings.index, list[Worker]()
        with ExitStack() as cluster:
            if self._plan.ray:
                from momentsearch.indexer.cluster import ray_workers

                with loading():
                    device = self._settings.encoder.device
                    workers += cluster.enter_context(
                        ray_workers(self._plan.ray, encoder, device, index.decoder_timeout_s, files)
                    )
            else:
                at_once, cores = min(index.decoders or files, files), max(core_count(), index.decoders)
                workers += local_workers(encoder, index.decoder_timeout_s, at_once, cores)
            yield workers

    def _read(self, tasks: list[Task], encoder: Encoder, publisher: Publisher, *, keyframes_only: bool = False) -> None:
        report, total_bytes = self.report, sum(task.entry.size for task in tasks) or 1
        ready: list[Read] = []
        fractions: dict[Task, float] = {}
        files_done, bytes_done, stage = 0, 0.0, "keyframes" if keyframes_only else "pictures"
        with (
            self._workers(encoder, len(tasks)) as workers,
            closing(
                Lanes(self._home, self._settings, encoder, workers, keyframes_only=keyframes_only).events(tasks)
            ) as events,
            suppress(TimeIsUp),
        ):
            due = time.monotonic() + _PUBLISH_EVERY_S / 6
            for event in events:
                before = fractions.pop(event.task, 0.0)
                if isinstance(event, Advanced):
                    now = fractions[event.task] = max(before, event.fraction)
                    report.frames_encoded += event.pictures
                    report.footage_s = round(report.footage_s + event.footage_s * (not keyframes_only), 3)
                else:
                    now, files_done = 1.0, files_done + 1
                    if not isinstance(event, Failed):
                        ready.append(event)
                    elif not keyframes_only:  # else the full pass has the last word
                        publisher.fail(event)
                bytes_done += (now - before) * event.task.entry.size
                fraction = min(bytes_done / total_bytes, 1)
                self._advance(
                    Progress(files_done, len(tasks), fraction, report.footage_s, event.task.entry.path, stage)
                )
                if ready and (time.monotonic() > due or len(ready) >= _PUBLISH_EVERY_FILES):
                    publisher.publish(ready)
                    self._compact(publisher)
                    ready, due = [], time.monotonic() + _PUBLISH_EVERY_S
        publisher.publish(ready)
        report.left = len(tasks) - files_done
