"""The part of a run that follows the pictures: each video's words, published as they come."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from momentsearch.core.errors import MediaError, MomentSearchError, NotFound, first_line
from momentsearch.core.settings import Settings
from momentsearch.encoders.encoder import Encoder
from momentsearch.indexer.decoder import Decoder
from momentsearch.indexer.report import IndexReport, Progress, TimeIsUp
from momentsearch.indexer.sidecars import sidecars_by_video
from momentsearch.indexer.survey import MOST_FAILURES, Survey
from momentsearch.indexer.word_publishing import WordPublisher
from momentsearch.indexer.wording import Wording
from momentsearch.store.catalog import Catalog
from momentsearch.store.transcripts import Text, erase_origin, read_texts
from momentsearch.store.videos import Video

_PUBLISH_EVERY_S = 30.0


@dataclass(frozen=True, slots=True)
class _Task:
    video: Video
    text: Text
    sidecars: list[str]
    forbidden: bool
    """The stage is turned off, for every copy of this footage."""


class WordStage:
    def __init__(
        self, home: Path, catalog: Catalog, settings: Settings, publisher: WordPublisher, report: IndexReport
    ) -> None:
        self._home, self._catalog, self._settings = home, catalog, settings
        self._publisher, self._report = publisher, report

    def run(
        self,
        found: Survey,
        videos: list[Video],
        encoder: Encoder,
        on_progress: Callable[[Progress], None],
        *,
        retry: bool,
    ) -> None:
        tasks, ready, due = list(self._tasks(found, videos, retry)), list[Text](), time.monotonic() + _PUBLISH_EVERY_S
        # Subtitles cost least and speech most, so most is searchable soonest in this order.
        tasks.sort(key=lambda task: (not task.sidecars, task.text.source == "speech", -(task.video.start or 0)))

        def step(done: int, fraction: float) -> None:
            nonlocal ready, due
            if time.monotonic() > due:
                self._publisher.publish(ready)
                ready, due = [], time.monotonic() + _PUBLISH_EVERY_S
            overall, path = (done + fraction) / len(tasks), tasks[done].video.path
            on_progress(Progress(done, len(tasks), overall, self._report.footage_s, path, "words"))

        with closing(Decoder(self._settings.index.decoder_timeout_s)) as decoder:
            wording = Wording(self._home, self._settings.words, encoder, decoder)
            try:
                for done, task in enumerate(tasks):
                    step(done, 0)
                    text = self._attempt(wording, task, partial(step, done))
                    ready.append(text)
            except TimeIsUp:
                self._report.left += len({task.video.id for task in tasks[done:]})
        self._publisher.publish(ready)

    def _tasks(self, found: Survey, videos: list[Video], retry: bool) -> Iterator[_Task]:
        with self._catalog.reading() as connection:
            known = read_texts(connection)
        beside = sidecars_by_video(found.subtitles, found.present)
        allowed = {(video.digest, "speech") for video in videos if video.setup.speech}
        allowed |= {(video.digest, "screen") for video in videos if video.setup.screen != "never"}
        for video in (
            video
            for video in videos
            if video.state == "indexed" and video.path in found.present and not video.is_partial
        ):
            own, setup = beside.get(video.path, []), video.setup
            said = [setup.speech and self._settings.words.speech_model, *(entry.signature for entry in own)]
            for source, inputs, sidecars in ("speech", said, own), ("screen", [setup.screen], []):
                old, recipe = known.get((video.id, source)), f"{video.digest} {inputs}"
                failures = old.failures if old and old.recipe == recipe else None
                if failures is None or (failures and (retry or failures < MOST_FAILURES)):
                    text = Text(video.id, source, recipe, failures=failures or 0)
                    yield _Task(video, text, [entry.path for entry in sidecars], (video.digest, source) not in allowed)

    def _attempt(self, wording: Wording, task: _Task, on_step: Callable[[float], None]) -> Text:
        video, text = task.video, task.text
        if task.forbidden:
            erase_origin(self._home, video.digest or "", text.source)
        try:
            found = (
                wording.said(video, task.sidecars, on_step)
                if text.source == "speech"
                else wording.shown(video, on_step)
            )
            if found.key:
                self._publisher.worded(found.key)
        except (MomentSearchError, RuntimeError) as error:  # the libraries behind speech and OCR raise RuntimeError
            cause = self._report.failures[video.path] = f"Its {text.source} was not read: {first_line(error)}."
            # A model that cannot be had is no fault of the file's, which is then never set aside.
            failures = text.failures + 1 if isinstance(error, MediaError | NotFound) else 1
            return replace(text, error=cause, failures=failures)
        if found.warning:
            self._report.warnings[video.path] = found.warning
        self._report.transcripts += bool(found.key)
        return replace(text, origin=found.origin, key=found.key, error=found.warning, failures=0)
