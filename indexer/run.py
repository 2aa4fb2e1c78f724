"""One run: survey the folders, read what is new, and publish as it goes."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from momentsearch.core.clock import zone_named
from momentsearch.core.errors import MomentSearchError, first_line
from momentsearch.core.settings import Settings
from momentsearch.encoders.encoder import Encoder
from momentsearch.encoders.models import Models
from momentsearch.encoders.preparing import loading_s
from momentsearch.indexer.publishing import Publisher
from momentsearch.indexer.reading import Advanced, Failed, Lanes, Read
from momentsearch.indexer.report import IndexReport, Progress
from momentsearch.indexer.survey import Task, remember, survey
from momentsearch.indexer.word_publishing import WordPublisher
from momentsearch.indexer.word_stage import WordStage
from momentsearch.store.catalog import Catalog
from momentsearch.store.lock import writer_lock
from momentsearch.store.tables import archive, folders, runs

_PUBLISH_EVERY_S = 30.0
_PUBLISH_EVERY_FILES = 2000


class Run:
    def __init__(
        self,
        home: Path,
        catalog: Catalog,
        settings: Settings,
        models: Models,
        on_progress: Callable[[Progress], None] | None,
    ) -> None:
        self._home, self._catalog, self._settings, self._models = home, catalog, settings, models
        self._on_progress = on_progress or (lambda progress: None)
        self.report = IndexReport()

    def index(
        self,
        given: Sequence[Path],
        answer_saved: Callable[[], dict[str, int]],
        *,
        timezone: str | None,
        retry: bool,
    ) -> IndexReport:
        if timezone is not None:
            zone_named(timezone)
        with writer_lock(self._home):
            folder_ids = remember(self._catalog, given, timezone)
            with self._on_record():
                encoder = self._models.encoder(self._settings.encoder.model)
                started = time.perf_counter() - loading_s()
                publisher = Publisher(self._home, self._catalog, encoder, self.report)
                publisher.compact()
                publisher.sweep()
                found = survey(self._catalog, self._home, self._scope(folder_ids, encoder), encoder.id, retry=retry)
                self.report.unchanged, self.report.set_aside = found.unchanged, found.set_aside
                self.report.offline = found.offline
                if found.tasks:
                    encoder.prepare_for_indexing()
                    self._read(found.tasks, encoder, publisher)
                publisher.mark_missing(found.vanished)
                publisher.drop_replaced()
                publisher.switch_encoder()
                publisher.compact()
                publisher.sweep()
                worded = WordPublisher(
                    self._home, self._catalog, self._models, self._settings.words.text_model, self.report
                )
                words = WordStage(self._home, self._catalog, self._settings, worded, self.report)
                words.run(found, encoder, self._on_progress, retry=retry)
                self.report.seconds = round(time.perf_counter() - loading_s() - started, 3)
                self.report.new_for_saved = answer_saved()
        return self.report

    def _scope(self, folder_ids: Sequence[int], encoder: Encoder) -> Sequence[int]:
        """A new encoder has to see every folder before it can take over."""
        with self._catalog.reading() as connection:
            if connection.scalar(sa.select(archive.c.encoder_id)) in (None, encoder.id):
                return folder_ids
            return connection.scalars(sa.select(folders.c.id)).all()

    def _read(self, tasks: list[Task], encoder: Encoder, publisher: Publisher) -> None:
        report, total_bytes = self.report, sum(task.entry.size for task in tasks) or 1
        ready: list[Read] = []
        fractions: dict[Task, float] = {}
        files_done, bytes_done, due = 0, 0.0, time.monotonic() + _PUBLISH_EVERY_S / 6
        with closing(Lanes(self._home, self._settings, encoder, tasks).events()) as events:
            for event in events:
                before = fractions.pop(event.task, 0.0)
                if isinstance(event, Advanced):
                    now = fractions[event.task] = max(before, event.fraction)
                    report.frames_encoded += event.pictures
                    report.footage_s = round(report.footage_s + event.footage_s, 3)
                else:
                    now, files_done = 1.0, files_done + 1
                    publisher.fail(event) if isinstance(event, Failed) else ready.append(event)
                bytes_done += (now - before) * event.task.entry.size
                fraction = min(bytes_done / total_bytes, 1)
                self._on_progress(Progress(files_done, len(tasks), fraction, report.footage_s, event.task.entry.path))
                if ready and (time.monotonic() > due or len(ready) >= _PUBLISH_EVERY_FILES):
                    publisher.publish(ready)
                    publisher.compact()
                    publisher.sweep()
                    ready, due = [], time.monotonic() + _PUBLISH_EVERY_S
        publisher.publish(ready)

    @contextmanager
    def _on_record(self) -> Iterator[None]:
        with self._catalog.writing() as connection:
            # We hold the lock, so whatever still claims to be running was killed.
            connection.execute(runs.update().where(runs.c.outcome == "running").values(outcome="interrupted"))
            begin = runs.insert().values(started=datetime.now(UTC), outcome="running")
            run_id = connection.execute(begin.returning(runs.c.id)).scalar_one()

        def end(outcome: str, error: str | None = None) -> None:
            values = dict(ended=datetime.now(UTC), outcome=outcome, error=error, report=asdict(self.report))
            with self._catalog.writing() as connection:
                connection.execute(runs.update().where(runs.c.id == run_id).values(values))

        try:
            yield
        except BaseException as error:
            if isinstance(error, OSError):
                cause = f"Cannot write to {self._home} ({error.strerror or error}); make room there and run again."
                error = MomentSearchError(cause)
            with suppress(MomentSearchError):
                end("failed" if isinstance(error, Exception) else "interrupted", first_line(error))
            raise error
        end("done" if self.report.complete else "partial")
