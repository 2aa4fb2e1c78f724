"""Builds a shard from stored samples. No frame is decoded and nothing is embedded."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from momentsearch.core.arrays import Floats
from momentsearch.core.samples import Samples
from momentsearch.core.scoring import HUB_SHARE, hubness_of
from momentsearch.indexer.candidates import cut
from momentsearch.store.codes import widen
from momentsearch.store.shards import CANDIDATE, CONTENT, STRAND, ShardArrays, pool, write_shard


def build_shard(home: Path, encoder_id: str, background: Floats, contents: Iterable[tuple[int, Samples]]) -> str:
    """`contents` gives each content's id with its samples, and is not empty."""
    content_rows: list[tuple[int, int, int]] = []
    strands: list[tuple[int, int, int]] = []
    parts, row, count = [], 0, 0
    candidates, hubs = [np.empty(0, CANDIDATE)], [np.empty(0, np.float32)]
    margins = np.full(len(background), -1, np.float32)
    for content_id, samples in contents:
        first_candidate = count
        parts.append(samples[:0])
        for strand in _strands(samples):
            own = pool(wide := Samples(strand.records, widen(strand.vectors)), cut(wide), background)
            own["strand"], own["first"], own["stop"] = len(strands), own["first"] + row, own["stop"] + row
            hubs.append(hubness_of(fits := wide.vectors @ background.T))
            margins = np.maximum(margins, (fits - hubs[-1][:, None] / HUB_SHARE).max(0))
            strands.append((len(content_rows), row, row + len(strand)))
            candidates.append(own)
            parts.append(strand)
            row, count = row + len(strand), count + len(own)
        content_rows.append((content_id, first_candidate, count))
    everything = Samples.join(parts)
    arrays = ShardArrays(
        contents=np.array(content_rows, CONTENT),
        strands=np.array(strands, STRAND),
        candidates=np.concatenate(candidates),
        records=everything.records,
        vectors=everything.vectors,
        hubness=np.concatenate(hubs),
        phrase_margins=margins,
    )
    return write_shard(home, encoder_id, arrays, background)


def _strands(samples: Samples) -> list[Samples]:
    order = np.lexsort((samples.records["start_s"], samples.records["track"]))
    tracks = np.split(order, 1 + np.flatnonzero(np.diff(samples.records["track"][order])))
    return [samples[rows] for rows in tracks if len(rows)]
