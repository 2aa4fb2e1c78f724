"""The Python interface. The command line, HTTP and the page all go through it."""

import copy
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from momentsearch.cases import Cases
from momentsearch.context import Context, PathLike
from momentsearch.core.callers import Caller
from momentsearch.core.clock import zone_named
from momentsearch.core.errors import MomentSearchError, UsageError
from momentsearch.core.files import typed_path
from momentsearch.core.places import default_home
from momentsearch.core.settings import RerankerName, Settings, load_settings
from momentsearch.core.spans import Span
from momentsearch.core.timetable import Timetable
from momentsearch.core.transcripts import Line
from momentsearch.encoders.runtimes import choose_device
from momentsearch.export import Cut, Exported, check_target, cut_from_camera, cut_from_video
from momentsearch.indexer.report import IndexReport, Progress
from momentsearch.playback import Playable
from momentsearch.review import Recording, Review, lines_of, recordings, reviews
from momentsearch.search.moments import moment_at
from momentsearch.search.request import Request, SearchOptions, checked_query, tidy
from momentsearch.search.results import Moment, SearchResult
from momentsearch.search.saved import SavedSearches
from momentsearch.store import tables
from momentsearch.store.audit import AuditLine
from momentsearch.store.rerankers import chosen, read_winners
from momentsearch.store.tokens import Tokens
from momentsearch.store.verdicts import Verdict, read_verdicts, record_verdict
from momentsearch.store.videos import Video
from momentsearch.upkeep import Upkeep
from momentsearch.upkeep.problems import problems_of

if TYPE_CHECKING:
    from momentsearch.learning.adapting import TrainingReport
    from momentsearch.remote import RemoteArchive
    from momentsearch.status import Status
    from momentsearch.upkeep.backups import Backup


class Archive:
    """All that is indexed under one home folder. One instance can be shared by any number of threads.

    Every method raises MomentSearchError, with a message for the user, when it cannot do its job.
    """

    def __init__(self, home: Path, settings: Settings) -> None:
        self.home, self.settings = home, settings
        self._context = Context.open(home, settings)
        self._catalog, self._searcher = self._context.catalog, self._context.searcher

    @classmethod
    def open(cls, home: PathLike | None = None) -> Self:
        """Opens the archive in `home`, or makes it. The default is MOMENTSEARCH_HOME, else the user's data folder."""
        folder = _made(home)
        return cls(folder, load_settings(folder))

    @staticmethod
    def connect(url: str, token: str | None = None) -> "RemoteArchive":
        """The archive of a running server, with the same `search`."""
        from momentsearch.remote import RemoteArchive

        return RemoteArchive(url, token)

    @staticmethod
    def restore(backup: PathLike, home: PathLike | None = None, *, replace: bool = False) -> "Backup":
        """Fills a home and its catalog, SQLite or PostgreSQL, from a backup. Unless `replace`, both must be new."""
        from momentsearch.upkeep.backups import restore

        return restore(typed_path(backup), _made(home), replace=replace)

    def as_seen_by(self, caller: Caller) -> Self:
        """The same archive for someone who came through a server: within their token's limits, and on record."""
        view = copy.copy(self)
        view._context = replace(self._context, caller=caller, served=True)
        return view

    @property
    def id(self) -> str:
        return self._catalog.archive_id

    @property
    def caller(self) -> Caller:
        return self._context.caller

    @property
    def saved(self) -> SavedSearches:
        """Searches that each run answers on its new footage."""
        return SavedSearches(self._catalog, self._searcher, self.caller)

    @property
    def cases(self) -> Cases:
        return Cases(self._context)

    @property
    def upkeep(self) -> Upkeep:
        """Nights, checks, backups and erasure."""
        self.caller.require_admin(of_all_cameras=True)
        return Upkeep(self, self._context)

    @property
    def is_being_changed(self) -> bool:
        return self._catalog.has_writer()

    @property
    def tokens(self) -> Tokens:
        self.caller.require_admin(of_all_cameras=True)
        return Tokens(self._catalog)

    def index(
        self,
        *folders: PathLike,
        timezone: str | None = None,
        retry: bool = False,
        accept_missing: bool = False,
        stop_by: str | datetime | None = None,
        keyframes_first: bool = False,
        ray: str | None = None,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> IndexReport:
        """Indexes what is new or changed in the folders, and remembers them. With none, refreshes all.

        A file that cannot be read does not raise: it is in the report's `failures`. After three such runs it is
        set aside until it changes, or `retry` is given.
        `timezone` is that of the times in the file names, and is remembered. `accept_missing` says that what
        looks like an outage is a deletion. `stop_by` is a time of day, and `ray` the address of a cluster.
        `keyframes_first` makes a backlog searchable early, in part.
        """
        from momentsearch.indexer.run import Plan

        self.caller.require_admin(of_all_cameras=accept_missing)
        self._context.record("run", ", ".join(map(str, folders)) or "all folders")
        if isinstance(stop_by, str):
            zone = zone_named(self.settings.night.timezone)
            stop_by = Timetable(stop_by).after(datetime.now(zone)).replace(tzinfo=zone)
        plan = Plan(
            folders=[Path(folder) for folder in folders],
            timezone=timezone,
            retry=retry,
            accept_missing=accept_missing,
            stop_at=stop_by.timestamp() if stop_by else None,
            keyframes_first=keyframes_first,
            ray=ray,
            on_progress=on_progress,
        )
        with (run := self._context.run(plan)).recorded() as report:
            self._context.answer_saved(run)
        return report

    def search(self, query: str = "", **options: Unpack[SearchOptions]) -> SearchResult:
        """The moments that match the sentence, or an example, best first. SearchOptions explains each option.

        The query may say "A but not B", or "A, then B within 60 s".
        """
        request = self._request(query, options)
        result = self._searcher.search(request, self.caller)
        self._context.record("search", str(request))
        return result

    def moment(self, video: PathLike | int, time_s: float, end_s: float | None = None) -> Moment:
        """A moment of one's own choosing in a video, named by path or id. Without an end, it lasts a second."""
        source, span = self._context.video(video), Span(time_s, time_s + 1 if end_s is None else end_s)
        if not (pieces := self._context.snapshot().timelines.pieces(source, span)):
            raise UsageError(f"{source.path} runs from 0 to {source.duration_s:g} s; choose a time within it.")
        return replace(moment_at(pieces), best_s=pieces[0].span.start_s) if end_s is None else moment_at(pieces)

    def review(self, moments: list[Moment], query: str = "", **options: Unpack[SearchOptions]) -> list[Review]:
        """For each moment: the seconds around it, how well they fit the search, and what is said there."""
        return reviews(self._context, self._request(query, options), moments)

    def recordings(self) -> list[Recording]:
        """Each camera, with the clock times for which it has indexed footage."""
        return recordings(self._context.snapshot())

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
        seen = {video.id for video in self._context.snapshot().videos}
        with self._catalog.reading() as connection:
            return [verdict for verdict in read_verdicts(connection) if verdict.video_id in seen]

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
        with self._catalog.sole_writer():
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

    def status(self, *, videos: bool = True) -> "Status":
        """Every video with its state, the last run, and the code paths in use.

        With videos=False, only those with a problem are listed.
        """
        from momentsearch.status import read_status

        return read_status(self._context, every_video=videos)

    def problems(self) -> list[str]:
        """What someone should look at: `status().problems`, at a cost that does not grow with the archive."""
        return problems_of(self._context)

    def audit(self, limit: int = 100, *, who: str | None = None, skip: int = 0) -> list[AuditLine]:
        """What was searched, viewed and exported through a server, the newest first."""
        self.caller.require_admin(of_all_cameras=True)
        return self._context.audit.newest(limit, who=who, skip=skip)

    def record(self, action: str, detail: str) -> None:
        """Adds a line to the audit log, for a caller who came through a server."""
        self._context.record(action, detail)

    def video(self, video_id: int) -> Video:
        """The video that a moment's `video_id` names."""
        return self._context.video(video_id)

    def cut(self, video: PathLike | int, start_s: float, end_s: float) -> Cut:
        """What `export` would write, and what it would leave out."""
        return cut_from_video(self._context.snapshot(), self._context.video(video), Span(start_s, end_s))

    def cut_camera(self, camera: str, since: str | datetime, until: str | datetime) -> Cut:
        """What `export_camera` would write, and what it would leave out."""
        return cut_from_camera(self._context.snapshot(), camera, since, until)

    def export(
        self, video: PathLike | int, start_s: float, end_s: float, output: PathLike, *, overwrite: bool = False
    ) -> Exported:
        """Cuts a clip from a video, named by path or id. Past its end, it runs on into the camera's next files."""
        return self.export_cut(self.cut(video, start_s, end_s), output, overwrite=overwrite)

    def export_camera(
        self, camera: str, since: str | datetime, until: str | datetime, output: PathLike, *, overwrite: bool = False
    ) -> Exported:
        """Cuts what a camera recorded between two clock times, across its files."""
        return self.export_cut(self.cut_camera(camera, since, until), output, overwrite=overwrite)

    def export_cut(self, cut: Cut, output: PathLike, *, overwrite: bool = False) -> Exported:
        target = typed_path(output)
        check_target(self._searcher.videos(), target, (".mp4", ".m4a", ".m4v", ".mov"), overwrite=overwrite)
        with self._context.exports.taken():
            cut.write(target)
        self._context.record("export", f"{cut.name}, {cut.duration_s:g} s from {cut.pieces[0].video.path}")
        return Exported(str(target), cut.duration_s, [piece.video.path for piece in cut.pieces], cut.notes)

    def transcript(self, video: PathLike | int, source: str = "speech", *, track: int = 0) -> list[Line]:
        """The sentences that are said in a video or, for "screen", the lines on its slides.

        Where there are subtitles in several languages, `track` counts them from 0.
        """
        found = self._context.video(video)
        self._context.record("view", f"the words of {found.path}")
        return lines_of(self.home, self._context.snapshot(), found, source, track)

    def chapters(self, video: PathLike | int) -> list[Line]:
        """Each slide's title, with the span for which the slide shows."""
        slides = [list(own) for _, own in groupby(self.transcript(video, "screen"), lambda line: line.group)]
        return [replace(own[0], start_s=min(x.start_s for x in own), end_s=max(x.end_s for x in own)) for own in slides]

    def thumbnail(self, video_id: int, time_s: float) -> Path:
        """A JPEG of the frame at time_s, in the cache."""
        video = self.video(video_id)
        self._context.record("view", f"a still of {video.path}")
        return self._context.playback.thumbnail(self._context.snapshot().timelines, video, time_s)

    def playable(self, video_id: int, span: Span | None = None, *, fragment: bool = False) -> Playable:
        """A file that browsers play: the span converted into the cache or, without one, the video itself."""
        video = self.video(video_id)
        self._context.record("view", video.path)
        return self._context.playback.playable(self._context.snapshot().timelines, video, span, fragment=fragment)

    def close(self) -> None:
        self._context.audit.flush()
        self._catalog.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request(self, query: str, options: SearchOptions) -> Request:
        defaults = self.settings.search
        options["limit"] = defaults.limit if options.get("limit") is None else options["limit"]
        options["reranker"] = options.get("reranker") or defaults.reranker
        return Request.of(query, options)

    def _labels(self, path: PathLike) -> list[Verdict]:
        from momentsearch.learning.labels import read_labels

        return read_labels(Path(path), self._searcher.snapshot().videos)


def _made(home: PathLike | None) -> Path:
    folder = typed_path(default_home() if home is None else home)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise MomentSearchError(
            f"Cannot make the home folder {folder} ({error.strerror}); set MOMENTSEARCH_HOME to another."
        ) from error
    return folder
