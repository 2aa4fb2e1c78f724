"""The Python interface. The command line, HTTP and the page all go through it."""

import os
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from momentsearch.core.errors import MomentSearchError, UsageError
from momentsearch.core.files import typed_path
from momentsearch.core.settings import RerankerName, Settings, default_home, load_settings
from momentsearch.core.spans import Span
from momentsearch.core.transcripts import Line
from momentsearch.encoders.models import Models
from momentsearch.encoders.runtimes import choose_device
from momentsearch.indexer.report import IndexReport, Progress
from momentsearch.search.moments import moment_at
from momentsearch.search.naming import video_at
from momentsearch.search.request import Request, SearchOptions, checked_query, tidy
from momentsearch.search.results import Moment, SearchResult
from momentsearch.search.saved import SavedSearches
from momentsearch.search.searcher import Searcher
from momentsearch.store import tables
from momentsearch.store.cache import MediaCache
from momentsearch.store.catalog import Catalog
from momentsearch.store.lock import writer_lock
from momentsearch.store.rerankers import chosen, read_winners
from momentsearch.store.transcripts import Transcript
from momentsearch.store.verdicts import Verdict, read_verdicts, record_verdict
from momentsearch.store.videos import Video

if TYPE_CHECKING:
    from momentsearch.export import Exported
    from momentsearch.learning.adapting import TrainingReport
    from momentsearch.playback import Playable
    from momentsearch.status import Status

PathLike = str | os.PathLike[str]


class Archive:
    """All that is indexed under one home folder. One instance can be shared by any number of threads.

    Every method raises MomentSearchError, with a message for the user, when it cannot do its job.
    """

    def __init__(self, home: Path, settings: Settings) -> None:
        self.home, self.settings = home, settings
        self._models = Models(home, settings.encoder.device)
        self._catalog = Catalog(home, settings.catalog.url)
        self._searcher = Searcher(home, self._catalog, settings, self._models)
        self.saved = SavedSearches(self._catalog, self._searcher)
        """Searches that each run answers on its new footage."""
        self._cache = MediaCache(home, settings.serve.cache_mb << 20)

    @classmethod
    def open(cls, home: PathLike | None = None) -> Self:
        """Opens the archive in `home`, or makes it. The default is MOMENTSEARCH_HOME, else the user's data folder."""
        folder = typed_path(default_home() if home is None else home)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise MomentSearchError(
                f"Cannot make the home folder {folder} ({error.strerror}); set MOMENTSEARCH_HOME to another."
            ) from error
        return cls(folder, load_settings(folder))

    def index(
        self,
        *folders: PathLike,
        timezone: str | None = None,
        retry: bool = False,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> IndexReport:
        """Indexes what is new or changed in the folders, and remembers them. With none, refreshes all.

        A file that cannot be read does not raise: it is in the report's `failures`. After three such runs it is
        set aside until it changes, or `retry` is given.
        `timezone` is that of the times in the file names, and is remembered.
        """
        from momentsearch.indexer.run import Run

        run = Run(self.home, self._catalog, self.settings, self._models, on_progress)
        return run.index([Path(f) for f in folders], self.saved.answer, timezone=timezone, retry=retry)

    def search(self, query: str = "", **options: Unpack[SearchOptions]) -> SearchResult:
        """The moments that match the sentence, or an example, best first. SearchOptions explains each option.

        The query may say "A but not B", or "A, then B within 60 s".
        """
        defaults = self.settings.search
        options["limit"] = defaults.limit if options.get("limit") is None else options["limit"]
        options["reranker"] = options.get("reranker") or defaults.reranker
        return self._searcher.search(Request.of(query, options))

    def moment(self, video: PathLike | int, time_s: float) -> Moment:
        """The second around a time in a video, named by path or id, for use as `like`."""
        source = self._named(video)
        if not (pieces := self._searcher.snapshot().timelines.pieces(source, Span(time_s, time_s + 1))):
            raise UsageError(f"{source.path} runs from 0 to {source.duration_s:g} s; choose a time within it.")
        return replace(moment_at(pieces), best_s=pieces[0].span.start_s)

    def judge(
        self,
        query: str,
        moment: Moment,
        right: bool | None,
        *,
        start_s: float | None = None,
        end_s: float | None = None,
    ) -> None:
        """Records that a moment is right or wrong for the query; None withdraws the verdict.

        With start_s or end_s it is right with those boundaries. The search reorders at once, and `train` learns.
        """
        given = Span(moment.start_s, moment.end_s)
        span = Span(given.start_s if start_s is None else start_s, given.end_s if end_s is None else end_s)
        video, words = self.video(moment.video_id), tidy(checked_query(query))
        if span.start_s < 0 or span.start_s >= video.duration_s:
            raise UsageError(f"{span.start_s:g} to {span.end_s:g} s does not lie within {video.path}.")
        with self._catalog.writing() as connection:
            record_verdict(connection, words, video, given, None)
            record_verdict(connection, words, video, span, right)

    def verdicts(self) -> list[Verdict]:
        with self._catalog.reading() as connection:
            return read_verdicts(connection)

    def train(
        self,
        labels: PathLike | None = None,
        *,
        model: str = "acrn",
        config: str = "tuned",
        epochs: int | None = None,
        seed: int = 0,
        on_progress: Callable[[float, str], None] = lambda fraction, label: None,
    ) -> "TrainingReport":
        """Adapts a reranker to this archive, its verdicts and any labels. It is used only if it wins."""
        from momentsearch.learning.adapting import Adaptation
        from momentsearch.rerank.training import Recipe

        recipe = Recipe(epochs or 2, 1.5e-3, seed=seed, device=choose_device(self.settings.encoder.device))
        with writer_lock(self.home):
            given = [] if labels is None else self._labels(labels)
            return Adaptation(self.home, self._catalog, self._searcher, model, config, recipe).run(given, on_progress)

    def evaluate(
        self,
        labels: PathLike | None = None,
        *,
        reranker: RerankerName = "auto",
        on_progress: Callable[[float, str], None] = lambda fraction, label: None,
    ) -> dict[str, dict[str, float]]:
        """R@n at IoU m and mIoU, "within_video" and "over_archive", on the labels or else on the verdicts."""
        from momentsearch.learning.scoring import score_archive

        given = self.verdicts() if labels is None else self._labels(labels)
        return score_archive(self._searcher, given, reranker, on_progress)

    def roll_back(self) -> str:
        """Goes back to the weights that were in use before the last that won, and says which those are."""
        with self._catalog.publishing() as connection:
            if not (winners := read_winners(connection)):
                raise UsageError("The starter weights are in use, so there is nothing to roll back.")
            connection.execute(tables.rerankers.delete().where(tables.rerankers.c.id == winners[0].id))
        kind, winner = chosen(winners[1:], "auto")
        return f"{kind}, with {winner or 'the starter weights'}"

    def status(self) -> "Status":
        """Every video with its state, the last run, and the code paths in use."""
        from momentsearch.status import read_status

        return read_status(self.home, self._catalog, self.settings)

    def video(self, video_id: int) -> Video:
        """The video that a moment's `video_id` names."""
        return self._searcher.snapshot().video(video_id)

    def export(
        self, video: PathLike | int, start_s: float, end_s: float, output: PathLike, *, overwrite: bool = False
    ) -> "Exported":
        """Cuts a clip from a video, named by path or id. Past its end, it runs on into the camera's next files."""
        from momentsearch.export import export_span

        return export_span(
            self._searcher.snapshot(),
            self._named(video),
            Span(start_s, end_s),
            typed_path(output),
            overwrite=overwrite,
        )

    def transcript(self, video: PathLike | int, source: str = "speech", *, track: int = 0) -> list[Line]:
        """The sentences that are said in a video or, for "screen", the lines on its slides.

        Where there are subtitles in several languages, `track` counts them from 0.
        """
        text = self._searcher.snapshot().texts.get((self._named(video).id, source))
        lines = Transcript(self.home, text.key).read()[0] if text and text.key else []
        return [line for line in lines if source == "screen" or line.group == track]

    def chapters(self, video: PathLike | int) -> list[Line]:
        """Each slide's title, with the span for which the slide shows."""
        slides = [list(own) for _, own in groupby(self.transcript(video, "screen"), lambda line: line.group)]
        return [replace(own[0], start_s=min(x.start_s for x in own), end_s=max(x.end_s for x in own)) for own in slides]

    def thumbnail(self, video_id: int, time_s: float) -> Path:
        """A JPEG of the frame at time_s, in the cache."""
        from momentsearch.playback import thumbnail

        return thumbnail(self._cache, self._searcher.snapshot().timelines, self.video(video_id), time_s)

    def playable(self, video_id: int, span: Span | None = None) -> "Playable":
        """A file that browsers play: the span converted into the cache or, without one, the video itself."""
        from momentsearch.playback import playable

        return playable(self._cache, self._searcher.snapshot().timelines, self.video(video_id), span)

    def close(self) -> None:
        self._catalog.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _named(self, video: PathLike | int) -> Video:
        return (
            self.video(video)
            if isinstance(video, int)
            else video_at(self._searcher.snapshot().videos, os.fspath(video))
        )

    def _labels(self, path: PathLike) -> list[Verdict]:
        from momentsearch.learning.labels import read_labels

        return read_labels(Path(path), self._searcher.snapshot().videos)
