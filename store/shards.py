"""A shard: the samples, candidates and FAISS index of some contents. Written once, then only read."""

import json
import uuid
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from momentsearch.core.arrays import Bools, Floats, Ints, Records, expand_ranges
from momentsearch.core.files import atomically, require_format
from momentsearch.core.samples import Samples
from momentsearch.core.scoring import blend, hubness, pooling_weights
from momentsearch.store.checksums import write_checksums
from momentsearch.store.features import DamagedStore
from momentsearch.store.nearest import NearestIndex, write_index

FORMAT = 1

CONTENT = np.dtype([("id", "i8"), ("first", "i8"), ("stop", "i8")])
"""first and stop are rows of the candidates."""
STRAND = np.dtype([("content", "i4"), ("first", "i8"), ("stop", "i8")])
"""Samples that follow one another in time: a content's whole pictures, or one track. first and stop are their rows."""
CANDIDATE = np.dtype([("strand", "i4"), ("first", "i8"), ("stop", "i8"), ("norm", "f4"), ("hubness", "f4")])
"""norm and hubness are those of the weighted sum of the candidate's vectors."""

_BLOCK = 4096


@dataclass(frozen=True)
class ShardArrays:
    contents: Records
    strands: Records
    candidates: Records
    records: Records
    vectors: Floats
    hubness: Floats
    entries: Ints
    """The candidate that each vector in the FAISS index stands for."""
    phrase_margins: Floats
    """For each background phrase, the most by which it beats the others on any sample."""


class Shard:
    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self.folder, self._device = folder, device
        try:
            require_format(folder, json.loads((folder / "shard.json").read_text())["format"], FORMAT)
            loaded = {f.name: np.asarray(np.load(folder / f"{f.name}.npy", mmap_mode="r")) for f in fields(ShardArrays)}
            self.arrays = ShardArrays(**loaded)
            self.nearest = NearestIndex(folder / "index.faiss", device)
        except (OSError, ValueError, EOFError, RuntimeError) as error:
            raise DamagedStore(f"The index in {folder} is damaged; run `momentsearch index` to rebuild it.") from error

    @cached_property
    def content_of(self) -> Ints:
        """For each candidate, its row of the contents."""
        counts = self.arrays.contents["stop"] - self.arrays.contents["first"]
        return np.repeat(np.arange(len(counts), dtype=np.int32), counts)

    @cached_property
    def vector_sum(self) -> Floats:
        """Estimated from an even spread of the samples."""
        step = len(self.arrays.vectors) // 2000 + 1
        return widen(self.arrays.vectors[::step]).sum(0) * step

    def rows_of(self, content_id: int) -> slice:
        """All of one content's samples."""
        _, first, stop = self.arrays.contents[self._places[content_id]].item()
        if first == stop:
            return slice(0, 0)
        strands = self.arrays.strands[self.arrays.candidates["strand"][[first, stop - 1]]]
        return slice(int(strands["first"][0]), int(strands["stop"][1]))

    @cached_property
    def _places(self) -> dict[int, int]:
        return {content_id: place for place, content_id in enumerate(self.arrays.contents["id"].tolist())}

    def cosines(self, query: Floats, rows: Ints) -> Floats:
        blocks = np.split(rows, range(_BLOCK, len(rows), _BLOCK))
        return np.concatenate([np.einsum("ij,j->i", widen(self.arrays.vectors[block]), query) for block in blocks])

    def score(self, query: Floats, candidates: Records, allowed: Bools | None = None) -> tuple[Floats, Ints]:
        """The exact score of each candidate, and the row of its best sample among those allowed."""
        lengths = candidates["stop"] - candidates["first"]
        rows, starts = expand_ranges(candidates["first"], candidates["stop"]), lengths.cumsum() - lengths
        distinct, places = np.unique(rows, return_inverse=True)
        records, cosines = self.arrays.records[distinct], self.cosines(query, distinct)[places]
        weights = pooling_weights(records["start_s"], records["end_s"])[places]
        pooled = np.add.reduceat(cosines * weights, starts) / candidates["norm"] - candidates["hubness"]
        scores = cosines - self.arrays.hubness[rows]
        if allowed is not None:
            scores[~allowed[rows]] = -2
        best = np.maximum.reduceat(scores, starts)
        best_rows = np.minimum.reduceat(np.where(scores == np.repeat(best, lengths), rows, rows.max()), starts)
        return blend(pooled, best), best_rows


def pool(samples: Samples, ranges: Ints, background: Floats) -> tuple[Records, Floats]:
    """A candidate for each half-open range of the samples, and its unit vector."""
    sums = np.empty((len(ranges), samples.vectors.shape[1]), np.float32)
    for index, (first, stop) in enumerate(ranges.tolist()):
        records = samples.records[first:stop]
        sums[index] = pooling_weights(records["start_s"], records["end_s"]) @ widen(samples.vectors[first:stop])
    candidates = np.zeros(len(ranges), CANDIDATE)
    candidates["first"], candidates["stop"], candidates["norm"] = *ranges.T, np.linalg.norm(sums, axis=1)
    vectors = sums / candidates["norm"][:, None]
    candidates["hubness"] = hubness(vectors, background)
    return candidates, vectors


def widen(vectors: Floats) -> Floats:
    """Stored half-precision vectors as float32. A table look-up is twice as fast as NumPy's own conversion."""
    return _WIDE.take(vectors.view(np.uint16))


_WIDE = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


def shard_folder(home: Path, name: str) -> Path:
    return home / "index" / name


def write_shard(home: Path, encoder_id: str, arrays: ShardArrays, entry_vectors: Floats) -> str:
    """Returns the new shard's name. It answers no search until the catalog names it."""
    name = uuid.uuid4().hex
    with atomically(shard_folder(home, name)) as scratch:
        scratch.mkdir()
        (scratch / "shard.json").write_text(json.dumps({"format": FORMAT, "encoder_id": encoder_id}))
        for field in fields(ShardArrays):
            np.save(scratch / f"{field.name}.npy", getattr(arrays, field.name))
        write_index(scratch / "index.faiss", entry_vectors)
        write_checksums(scratch)
    return name
