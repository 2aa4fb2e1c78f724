"""The one ranking call behind the command line, Python, HTTP and the page."""

import logging
import math
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from momentsearch.core.callers import OWNER, Caller
from momentsearch.core.errors import MomentSearchError, NotFound
from momentsearch.core.settings import Settings
from momentsearch.encoders.encoder import Encoder
from momentsearch.encoders.models import Models
from momentsearch.encoders.runtimes import choose_device
from momentsearch.search.fusion import fused
from momentsearch.search.judged import with_verdicts
from momentsearch.search.moments import moment_at, within_scope
from momentsearch.search.pictures import picture_moments
from momentsearch.search.request import Filters, Request
from momentsearch.search.results import Moment, SearchResult
from momentsearch.search.scope import Scope, resolve
from momentsearch.search.sequences import in_sequence, parse_sequence
from momentsearch.search.snapshot import Snapshot, open_snapshot
from momentsearch.search.timing import Stopwatch
from momentsearch.search.words import quoted_phrases, word_moments
from momentsearch.store.catalog import Catalog, CatalogUnavailable
from momentsearch.store.rerankers import chosen, weights_path
from momentsearch.store.verdicts import Verdict, read_verdicts
from momentsearch.store.videos import Video, read_videos

if TYPE_CHECKING:
    from momentsearch.rerank.model import Reranker

log = logging.getLogger(__name__)

_LEAST_SOUGHT = 10
_LARGE_ARCHIVE = 300_000  # samples
_PAGES_KEPT = 600 << 20


class Searcher:
    def __init__(self, home: Path, catalog: Catalog, settings: Settings, models: Models) -> None:
        self._home, self._catalog, self._settings, self._models = home, catalog, settings, models
        self._device = choose_device(settings.encoder.device)
        self._snapshot: Snapshot | None = None
        self._listed: tuple[int, list[Video]] = -1, []
        self._process, self._trimmed_at = psutil.Process(), 0
        self._lock = threading.Lock()
        self._scope = lru_cache(maxsize=32)(resolve)

    def snapshot(self, caller: Caller = OWNER) -> Snapshot:
        """The newest published state; or, while the catalog does not answer, the last that was seen."""
        try:
            generation = self._catalog.generation()
            with self._lock:
                if self._snapshot is None or self._snapshot.generation < generation:
                    self._snapshot = open_snapshot(
                        self._home, self._catalog, self._settings, self._device, self._snapshot
                    )
                    self._scope.cache_clear()
        except CatalogUnavailable as error:
            if self._snapshot is None:
                raise
            log.warning("%s Searching the index as it last stood.", error)
        return self._snapshot.limited_to(caller)

    def videos(self, caller: Caller = OWNER) -> list[Video]:
        """As the snapshot has them, but without opening the index, which may be damaged."""
        generation, (listed, videos) = self._catalog.generation(), self._listed
        if (snapshot := self._snapshot) and snapshot.generation >= listed:
            listed, videos = snapshot.generation, snapshot.videos
        if listed != generation:
            with self._catalog.reading() as connection:
                self._listed = generation, (videos := read_videos(connection, self._settings, videos))
        return [video for video in videos if caller.sees(video.camera)] if caller.cameras else videos

    def search(self, request: Request, caller: Caller = OWNER) -> SearchResult:
        watch, snapshot = Stopwatch(), self.snapshot(caller)
        scope, (kind, _) = self.scope_of(snapshot, request.filters), chosen(snapshot.winners, request.reranker)
        verdicts = self._verdicts(request, snapshot, scope)
        model = self.model(snapshot, request.reranker) if kind != "none" and scope.shards else None
        moments = self._moments(replace(request, limit=request.limit + len(verdicts)), snapshot, scope, model, watch)
        moments = with_verdicts(moments, verdicts, add_unfound=request.filters.zone is None)
        moments = (
            in_time_order([m for m in moments if not m.weak], snapshot) if request.every else moments[: request.limit]
        )
        if snapshot.sample_count > _LARGE_ARCHIVE and self._process.memory_info().rss > self._trimmed_at + _PAGES_KEPT:
            for shard in snapshot.shards.values():
                shard.release_pages()
            self._trimmed_at = self._process.memory_info().rss
        return SearchResult(request.query, moments, len(moments), kind, scope.coverage, watch.milliseconds())

    def trial(self, request: Request, model: "Reranker | None") -> list[Moment]:
        """What this model would answer, without the help of verdicts."""
        snapshot = self.snapshot()
        return self._moments(request, snapshot, self.scope_of(snapshot, request.filters), model, Stopwatch())[
            : request.limit
        ]

    def model(self, snapshot: Snapshot, name: str) -> "Reranker":
        from momentsearch.rerank.weights import starter_path

        kind, winner = chosen(snapshot.winners, name)
        return _load(weights_path(self._home, winner.file) if winner else starter_path(kind), snapshot.encoder_id)

    def encoder_of(self, snapshot: Snapshot) -> Encoder:
        """The model that made the index, whatever the settings name now."""
        encoder = self._models.encoder(snapshot.encoder_name or "")
        if encoder.id != snapshot.encoder_id:
            raise MomentSearchError(
                f"The weights of '{encoder.name}' are not those that made the index; run `momentsearch index`."
            )
        return encoder

    def scope_of(self, snapshot: Snapshot, filters: Filters) -> Scope:
        # "An hour ago" moves on, so such a scope is kept for a few seconds only.
        return self._scope(snapshot, filters, time.time() // 10 * 10 + 10 if filters.since or filters.until else 0)

    def _moments(
        self, request: Request, snapshot: Snapshot, scope: Scope, model: "Reranker | None", watch: Stopwatch
    ) -> list[Moment]:
        # Confidence and agreement reorder what was found, so a small limit must not narrow the search.
        request = replace(request, limit=max(request.limit, _LEAST_SOUGHT))
        if not (sequence := parse_sequence(request.words)):
            said, seen = [], []
            if scope.transcripts and not request.has_example:
                with watch("words"):
                    said = word_moments(request, snapshot, scope, self._models)
            # Quoted words must be there, and a picture has none.
            if scope.shards and (request.filters.source or not (scope.transcripts and quoted_phrases(request.words))):
                seen = picture_moments(request, snapshot, scope, self.encoder_of(snapshot), model, watch)
            return fused(seen + said) if said else seen
        # A rare pair can be made of two common things, so every confident match of each half takes part.
        halves = (replace(request, query=words, every=True, limit=40) for words in (sequence.first, sequence.second))
        firsts, seconds = (self._moments(half, snapshot, scope, model, watch) for half in halves)
        return in_sequence(firsts, seconds, sequence.within_s, snapshot)

    def _verdicts(self, request: Request, snapshot: Snapshot, scope: Scope) -> list[tuple[Verdict, Moment]]:
        verdicts, found = [], []
        if not request.has_example:
            with suppress(CatalogUnavailable), self._catalog.reading() as connection:
                verdicts = read_verdicts(connection, request.words)
        for verdict in verdicts:
            with suppress(NotFound):  # judged in a video that was published after our snapshot
                pieces = snapshot.timelines.pieces(snapshot.video(verdict.video_id), verdict.span)
                if pieces and (pieces := within_scope(pieces, pieces[0].video, scope)):
                    found.append((verdict, moment_at(pieces)))
        return found


def in_time_order(moments: list[Moment], snapshot: Snapshot) -> list[Moment]:
    """Those without a clock time come last, by file."""

    def place(moment: Moment) -> tuple[float, str, float]:
        start = snapshot.video(moment.video_id).start
        return math.inf if start is None else start + moment.start_s, moment.video, moment.start_s

    return sorted(moments, key=place)


@lru_cache(maxsize=8)
def _load(path: Path, encoder_id: str | None) -> "Reranker":
    from momentsearch.rerank.weights import load_weights

    return load_weights(path, encoder_id)
