"""How well each instant around a moment fits a request: the curve beneath the player."""

from functools import cached_property

import numpy as np

from momentsearch.core.arrays import Floats, Records
from momentsearch.core.spans import Span
from momentsearch.core.threads import single_threaded
from momentsearch.encoders.encoder import Encoder
from momentsearch.encoders.models import Models
from momentsearch.search.pictures import query_vector
from momentsearch.search.request import Request
from momentsearch.search.snapshot import Snapshot
from momentsearch.search.words import asked_for
from momentsearch.store.timeline import Piece
from momentsearch.store.videos import Video

_POINTS = 160


class Relevance:
    def __init__(self, request: Request, snapshot: Snapshot, encoder: Encoder, models: Models) -> None:
        self._request, self._snapshot, self._encoder, self._models = request, snapshot, encoder, models

    @single_threaded()
    def curve(self, video: Video, span: Span, source: str) -> list[float]:
        """At even steps over the span, from 0 where it fits least to 1 where it fits best."""
        times_s, values = span.start_s + (np.arange(_POINTS) + 0.5) * span.length_s / _POINTS, np.full(_POINTS, -np.inf)
        for piece in self._snapshot.timelines.pieces(video, span):
            records, scores = self._pictures(piece) if source == "picture" else self._words(piece, source)
            own_s = times_s[:, None] - ((piece.video.start or 0) - (video.start or 0))
            showing = (records["start_s"] <= own_s) & (own_s < records["end_s"])
            values = np.maximum(values, np.where(showing, scores, -np.inf).max(1, initial=-np.inf))
        if not len(known := values[np.isfinite(values)]):
            return []
        return np.maximum((values - known.min() + 1e-3) / (np.ptp(known) + 1e-3), 0).round(3).tolist()

    def _pictures(self, piece: Piece) -> tuple[Records, Floats]:
        if (shard := self._snapshot.shard_of.get(content_id := piece.video.content_id or 0)) is None:
            return _NOTHING
        own = shard.rows_of(content_id)
        rows = own.start + np.flatnonzero(_within(shard.arrays.records[own], piece.span))
        return shard.arrays.records[rows], shard.cosines(self._vector, rows) - shard.arrays.hubness[rows]

    def _words(self, piece: Piece, source: str) -> tuple[Records, Floats]:
        if (text := self._snapshot.texts.get((piece.video.id, source))) is None:
            return _NOTHING
        shard = self._snapshot.word_shards[text.shard or ""]
        lines = shard.lines[shard.lines_of(shard.numbers[text.key or ""])]
        lines = lines[_within(lines, piece.span)]
        asked = asked_for(self._request, self._snapshot, self._models.embedder(shard.embedder_name))
        return lines, asked.likeness(shard, lines["alone"])

    @cached_property
    def _vector(self) -> Floats:
        return query_vector(self._request, self._snapshot, self._encoder)


_NOTHING = np.empty(0, [("start_s", "f8"), ("end_s", "f8")]), np.empty(0)


def _within(records: Records, span: Span) -> np.ndarray:
    return (records["start_s"] < span.end_s) & (records["end_s"] > span.start_s)
