"""The one ranking call behind the command line, Python, HTTP and the page."""

import logging
import math
import threading
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from momentsearch.core.errors import MomentSearchError
from momentsearch.encoders.encoder import Encoder
from momentsearch.search.coarse import Hit
from momentsearch.search.query import Query
from momentsearch.search.ranking import rank
from momentsearch.search.request import Request
from momentsearch.search.results import Moment, SearchResult
from momentsearch.search.scope import resolve
from momentsearch.search.snapshot import Snapshot, open_snapshot
from momentsearch.search.timing import Stopwatch
from momentsearch.store.catalog import Catalog, CatalogUnavailable
from momentsearch.store.videos import Video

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
        scope = self._scope(snapshot, request.camera, None if request.video is None else str(request.video))
        reranker = "acrn" if request.reranker == "auto" else request.reranker
        moments = []
        if scope.shards:
            encoder = self._encoder_of(snapshot)
            with watch("embed"):
                query = Query(encoder.embed_queries([request.words])[0], encoder.background, encoder.card.temperature)
            hits = rank(
                scope,
                query,
                limit=request.limit,
                model=None if reranker == "none" else _starter(reranker),
                exact=request.exact,
                watch=watch,
            )
            moments = [_moment(hit, video) for hit in hits for video in scope.videos_of[hit.content_id]]
        return SearchResult(request.query, moments[: request.limit], reranker, scope.coverage, watch.milliseconds())

    def _encoder_of(self, snapshot: Snapshot) -> Encoder:
        """The model that made the index, whatever the settings name now."""
        encoder = self._get_encoder(snapshot.encoder_name or "")
        if encoder.id != snapshot.encoder_id:
            raise MomentSearchError(
                f"The weights of '{encoder.name}' are not those that made the index; run `momentsearch index`."
            )
        return encoder


@cache
def _starter(kind: str) -> "Reranker":
    from momentsearch.rerank.weights import load_weights, starter_path

    return load_weights(starter_path(kind))


def _moment(hit: Hit, video: Video) -> Moment:
    # Hubness takes off only part of what everyday phrases score; a match has to beat them in full.
    arrays = hit.shard.arrays
    score = 1 / (1 + math.exp(-(hit.score - 4) / 2))
    return Moment(
        video=video.path,
        video_id=video.id,
        camera=video.camera,
        start_s=round(hit.span.start_s, 3),
        end_s=max(round(hit.span.end_s, 3), round(hit.span.start_s + 0.001, 3)),
        score=round(score, 4),
        weak=score < 0.5,
        best_s=round(float(arrays.records["time_s"][hit.row]), 3),
        window_s=(round(hit.window.start_s, 3), round(hit.window.end_s, 3)),
    )
