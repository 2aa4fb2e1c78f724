"""The one ranking call behind the command line, Python, HTTP and the page."""

import logging
import threading
from collections.abc import Callable
from functools import lru_cache
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from momentsearch.core.errors import MomentSearchError
from momentsearch.encoders.encoder import Encoder
from momentsearch.search.confidence import confidences
from momentsearch.search.judged import with_verdicts
from momentsearch.search.moments import found_moment, moment_at
from momentsearch.search.query import Query, embed_words, words_of
from momentsearch.search.ranking import rank
from momentsearch.search.request import Request
from momentsearch.search.results import Moment, SearchResult
from momentsearch.search.scope import Scope, resolve
from momentsearch.search.snapshot import Snapshot, open_snapshot
from momentsearch.search.timing import Stopwatch
from momentsearch.store.catalog import Catalog, CatalogUnavailable
from momentsearch.store.rerankers import chosen, weights_path
from momentsearch.store.verdicts import Verdict, read_verdicts

if TYPE_CHECKING:
    from momentsearch.rerank.model import Reranker

log = logging.getLogger(__name__)


class Searcher:
    def __init__(self, home: Path, catalog: Catalog, device: str, get_encoder: Callable[[str], Encoder]) -> None:
        self._home, self._catalog, self._device, self._get_encoder = home, catalog, device, get_encoder
        self._snapshot: Snapshot | None = None
        self._lock = threading.Lock()
        self._scope = lru_cache(maxsize=32)(resolve)

    def snapshot(self) -> Snapshot:
        """The newest published state; or, while the catalog does not answer, the last that was seen."""
        try:
            generation = self._catalog.generation()
            with self._lock:
                if self._snapshot is None or self._snapshot.generation < generation:
                    self._snapshot = open_snapshot(self._home, self._catalog, self._device, self._snapshot)
                    self._scope.cache_clear()
        except CatalogUnavailable as error:
            if self._snapshot is None:
                raise
            log.warning("%s Searching the index as it last stood.", error)
        return self._snapshot

    def search(self, request: Request) -> SearchResult:
        watch, snapshot = Stopwatch(), self.snapshot()
        scope, (kind, _) = self._scope_of(snapshot, request), chosen(snapshot.winners, request.reranker)
        verdicts = self._verdicts(request, scope)
        model = self.model(snapshot, request.reranker) if kind != "none" and scope.shards else None
        moments = self._moments(snapshot, replace(request, limit=request.limit + len(verdicts)), scope, model, watch)
        moments = with_verdicts(moments, verdicts)[: request.limit]
        return SearchResult(request.query, moments, kind, scope.coverage, watch.milliseconds())

    def trial(self, request: Request, model: "Reranker | None") -> list[Moment]:
        """What this model would answer, without the help of verdicts."""
        snapshot = self.snapshot()
        return self._moments(snapshot, request, self._scope_of(snapshot, request), model, Stopwatch())[: request.limit]

    def model(self, snapshot: Snapshot, name: str) -> "Reranker":
        from momentsearch.rerank.weights import starter_path

        kind, winner = chosen(snapshot.winners, name)
        return _load(weights_path(self._home, winner.file) if winner else starter_path(kind), snapshot.encoder_id)

    def encoder_of(self, snapshot: Snapshot) -> Encoder:
        """The model that made the index, whatever the settings name now."""
        encoder = self._get_encoder(snapshot.encoder_name or "")
        if encoder.id != snapshot.encoder_id:
            raise MomentSearchError(
                f"The weights of '{encoder.name}' are not those that made the index; run `momentsearch index`."
            )
        return encoder

    def _scope_of(self, snapshot: Snapshot, request: Request) -> Scope:
        return self._scope(snapshot, request.camera, None if request.video is None else str(request.video))

    def _moments(
        self, snapshot: Snapshot, request: Request, scope: Scope, model: "Reranker | None", watch: Stopwatch
    ) -> list[Moment]:
        if not scope.shards:
            return []
        encoder, reads_words = self.encoder_of(snapshot), bool(model and model.reads_words)
        with watch("embed"):
            words = embed_words(encoder, [request.words]) if reads_words else None
            query = Query(
                encoder.embed_queries([request.words])[0], encoder.background, encoder.card.temperature, words
            )
        hits = rank(scope, query, limit=request.limit, model=model, exact=request.exact, watch=watch)
        scores, spoken = confidences(hits, query, scope), words_of(request.words) if reads_words else []
        return [
            found_moment(hit, video, score, spoken)
            for hit, score in zip(hits, scores, strict=True)
            for video in scope.videos_of[hit.content_id]
        ]

    def _verdicts(self, request: Request, scope: Scope) -> list[tuple[Verdict, Moment]]:
        verdicts = []
        with suppress(CatalogUnavailable), self._catalog.reading() as connection:
            verdicts = read_verdicts(connection, request.words)
        videos = {video.id: video for own in scope.videos_of.values() for video in own} if verdicts else {}
        return [(one, moment_at(videos[one.video_id], one.span)) for one in verdicts if one.video_id in videos]


@lru_cache(maxsize=8)
def _load(path: Path, encoder_id: str | None) -> "Reranker":
    from momentsearch.rerank.weights import load_weights

    return load_weights(path, encoder_id)
