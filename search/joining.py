"""Gives a hit its whole extent: that of the thing followed, and across the seams between files."""

from dataclasses import replace

import numpy as np

from momentsearch.core.boxes import area, shared_area
from momentsearch.core.samples import CHUNK_S, WHOLE_PICTURE
from momentsearch.core.spans import Span
from momentsearch.search.coarse import Hit
from momentsearch.search.query import Query
from momentsearch.search.snapshot import Snapshot
from momentsearch.store.codes import widen
from momentsearch.store.timeline import Piece
from momentsearch.store.videos import Video

_AT_EDGE_S = 1.0
_PASSING_S = 45.0
_NOTICEABLE = 0.04  # of the picture
_ONE_OF_MANY = 1.0  # log odds: a picture has many parts, so one of them fits by chance more often than the whole
_STILL_MATCHES = 4.0  # log odds below the hit's best sample
_MOST_SEAMS = 100


def with_track(hit: Hit) -> Hit:
    """Something that came and went within a short while is one moment, from when it appears until it leaves."""
    arrays = hit.shard.arrays
    record, own = arrays.records[hit.row], arrays.records[hit.shard.rows_of(hit.content_id)]
    if record["track"] == WHOLE_PICTURE:
        time_s = record["time_s"]
        showing = (own["track"] >= 0) & (own["start_s"] <= time_s) & (time_s < own["end_s"])
        # The whole picture answers for a track only if that is what fills it, and nothing else moves as much.
        if len(large := own[showing & (area(own["box"]) >= _NOTICEABLE)]) != 1:
            return hit
        record = large[0]
    else:
        hit = replace(hit, score=hit.score - _ONE_OF_MANY)
    hit = replace(hit, box=tuple(record["box"].tolist()), box_s=float(record["time_s"]))
    track = own[own["track"] == record["track"]]
    whole = Span(float(track["start_s"][0]), float(track["end_s"][-1]))
    stays_throughout = whole.start_s < _AT_EDGE_S and whole.end_s > own["end_s"].max() - _AT_EDGE_S
    return (
        hit if record["track"] >= 0 and (whole.length_s > _PASSING_S or stays_throughout) else replace(hit, span=whole)
    )


def pieces_of(hit: Hit, video: Video, snapshot: Snapshot, query: Query) -> list[Piece]:
    """The hit in this video, with what continues it before and after."""
    pieces = [Piece(video, hit.span)]
    for forward in False, True:
        for _ in range(_MOST_SEAMS):
            end = -1 if forward else 0
            if not (more := _continuation(hit, pieces[end], snapshot, query, forward=forward)):
                break
            if more.video is pieces[end].video:
                both = pieces[end].span, more.span
                pieces[end] = Piece(more.video, Span(min(both).start_s, max(span.end_s for span in both)))
            else:
                pieces.insert(len(pieces) * forward, more)
    return pieces


def _continuation(hit: Hit, piece: Piece, snapshot: Snapshot, query: Query, *, forward: bool) -> Piece | None:
    edge_s, video = piece.span.end_s if forward else piece.span.start_s, piece.video
    if abs(edge_s - video.duration_s * forward) <= _AT_EDGE_S:
        if (other := (snapshot.timelines.after if forward else snapshot.timelines.before).get(video)) is None:
            return None
        video, seam_s = other, other.duration_s * (not forward)
    elif hit.box is None or abs(edge_s - (seam_s := round(edge_s / CHUNK_S) * CHUNK_S)) > _AT_EDGE_S:
        return None  # within a file only tracks are cut, where a chunk ends
    if (shard := snapshot.shard_of.get(content_id := video.content_id or 0)) is None:
        return None
    rows, ours = shard.rows_of(content_id), hit.shard.arrays.records[hit.row]
    records = shard.arrays.records[rows]
    near, far = ("start_s", "end_s") if forward else ("end_s", "start_s")
    beyond = (records[far] - seam_s) * (1 if forward else -1) > 0
    fitting = beyond & (np.abs(records[near] - seam_s) <= _AT_EDGE_S)
    if ours["track"] < WHOLE_PICTURE:
        fitting &= shared_area(records["box"], ours["box"]) > 0.9 * np.maximum(area(records["box"]), area(ours["box"]))
    else:
        fitting &= records["track"] >= (WHOLE_PICTURE if ours["track"] == WHOLE_PICTURE or forward else 0)
    cosines = widen(shard.arrays.vectors[rows][fitting]) @ query.vector
    least = float(widen(hit.shard.arrays.vectors[hit.row]) @ query.vector) - _STILL_MATCHES * query.temperature
    if not (cosines >= least).any():
        return None
    # A track is better evidence of extent than a whole picture that matches as well.
    best = records[fitting][np.argmax(np.where(cosines >= least, cosines + (records["track"][fitting] >= 0), -9))]
    run = np.flatnonzero((records["track"] == best["track"]) & beyond)[:: 1 if forward else -1]
    if best["track"] == WHOLE_PICTURE:
        run = run[: np.argmin([*(shard.cosines(query.vector, rows.start + run) >= least), False])]
    ends = sorted([seam_s, float(records[far][run[-1]])]) if len(run) else [0, 0]
    grows = video is not piece.video or ends[0] < piece.span.start_s or ends[1] > piece.span.end_s
    return Piece(video, Span(*ends)) if ends[0] < ends[1] and grows else None
