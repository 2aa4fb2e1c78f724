"""A shard: the samples, candidates and FAISS index of some contents. Written once, then only read."""

import json
import mmap
import os
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import repeat
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from scipy.sparse import csr_array

from momentsearch.core.arrays import Bools, Floats, Ints, Records, expand_ranges
from momentsearch.core.files import atomically, require_format
from momentsearch.core.samples import Samples
from momentsearch.core.scoring import blend, hubness, pooling_weights
from momentsearch.core.threads import single_threaded
from momentsearch.store.checksums import write_checksums
from momentsearch.store.codes import COMPACT_FROM, products, widen, write_index
from momentsearch.store.features import DamagedStore
from momentsearch.store.nearest import NearestIndex

FORMAT = 2

CONTENT = np.dtype([("id", "i8"), ("first", "i8"), ("stop", "i8")])
"""first and stop are rows of the candidates."""
STRAND = np.dtype([("content", "i4"), ("first", "i8"), ("stop", "i8")])
"""Samples that follow one another in time: a content's whole pictures, or one track. first and stop are their rows."""
CANDIDATE = np.dtype([("strand", "i4"), ("first", "i8"), ("stop", "i8"), ("norm", "f4"), ("hubness", "f4")])
"""norm and hubness are those of the weighted sum of the candidate's vectors."""

_BLOCK = 256


@dataclass(frozen=True)
class ShardArrays:
    contents: Records
    strands: Records
    candidates: Records
    records: Records
    vectors: Floats
    hubness: Floats
    phrase_margins: Floats
    """For each background phrase, the most by which it beats the others on any sample."""


class Shard:
    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self.folder, self._device = folder, device
        self.likely_on_disk = False
        with self._checked():
            self.format: int = json.loads((folder / "shard.json").read_text())["format"]
            require_format(folder, self.format, FORMAT)
            self._mapped = {f.name: np.load(folder / f"{f.name}.npy", mmap_mode="r") for f in fields(ShardArrays)}
            self.arrays = ShardArrays(**{name: np.asarray(array) for name, array in self._mapped.items()})
            self._file = os.open(folder / "vectors.npy", os.O_RDONLY)  # now, since a later run may remove the folder
            weakref.finalize(self, os.close, self._file)

    @cached_property
    def nearest(self) -> NearestIndex:
        with self._checked():  # format 1 indexed other things than samples; the next run writes such a shard anew
            return NearestIndex(
                self.folder if self.format > 1 else None, self.arrays.vectors, self.arrays.hubness, self._device
            )

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, EOFError, RuntimeError, KeyError, BadZipFile) as error:
            raise DamagedStore(f"The index in {self.folder} is damaged; run `momentsearch verify --repair`.") from error

    def release_pages(self) -> None:
        """What searches have read stays in the system's cache, and stops counting as this process's memory."""
        for array in self._mapped.values() if hasattr(mmap, "MADV_DONTNEED") else ():
            array.base.madvise(mmap.MADV_DONTNEED)

    def candidates_holding(self, rows: Ints) -> Ints:
        firsts, stops, reached = self._reaches
        if len(rows) > len(firsts) / 20:
            before = np.concatenate([[0], np.bincount(rows, minlength=len(self.arrays.records)).cumsum()])
            return np.flatnonzero(before[stops] > before[firsts])
        rows = rows.astype(np.int32)
        starts, ends = np.searchsorted(reached, rows, "right"), np.searchsorted(firsts, rows, "right")
        near = expand_ranges(starts, ends)
        return np.unique(near[stops[near] > rows.repeat(ends - starts)])

    @cached_property
    def _reaches(self) -> tuple[Ints, Ints, Ints]:
        """Candidates are in the order of their first rows."""
        firsts, stops = (self.arrays.candidates[end].astype(np.int32) for end in ("first", "stop"))
        return firsts, stops, np.maximum.accumulate(stops)

    @cached_property
    def vector_sum(self) -> Floats:
        """Estimated from an even spread of the samples."""
        step = len(self.arrays.vectors) // 2000 + 1
        return widen(self.arrays.vectors[::step]).sum(0) * step

    def rows_of(self, content_id: int) -> slice:
        """All of one content's samples."""
        return self._rows[content_id]

    @cached_property
    def _rows(self) -> dict[int, slice]:
        strands, ids = self.arrays.strands, self.arrays.contents["id"].tolist()
        edges = np.append(strands["first"], len(self.arrays.records))[
            np.searchsorted(strands["content"], range(len(ids) + 1))
        ]
        return dict(zip(ids, map(slice, edges.tolist(), edges[1:].tolist()), strict=False))

    @single_threaded()
    def cosines(self, query: Floats, rows: Ints) -> Floats:
        blocks = np.split(rows, range(_BLOCK, len(rows), _BLOCK))
        return np.concatenate([products(self._vectors_at(block), query) for block in blocks])

    def _vectors_at(self, rows: Ints) -> Floats:
        """Scattered rows of a large file are read, since the map would bring in all their neighbours too."""
        vectors = self._mapped["vectors"]
        if len(vectors) < COMPACT_FROM or not len(rows):
            return self.arrays.vectors[rows]
        firsts, size = np.flatnonzero(np.diff(rows, prepend=-2) != 1), vectors.strides[0]
        sizes = (np.diff(firsts, append=len(rows)) * size).tolist()
        places = (rows[firsts].astype(np.int64) * size + vectors.offset).tolist()
        if self.likely_on_disk and hasattr(os, "posix_fadvise"):  # a disk serves many reads at once far sooner
            list(map(os.posix_fadvise, repeat(self._file), places, sizes, repeat(os.POSIX_FADV_WILLNEED)))
        read = b"".join(map(os.pread, repeat(self._file), sizes, places))
        return np.frombuffer(read, vectors.dtype).reshape(len(rows), -1)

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


def pool(samples: Samples, ranges: Ints, background: Floats) -> Records:
    """A candidate for each half-open range of the samples."""
    rows, places = np.unique(expand_ranges(*ranges.T), return_inverse=True)
    records, edges = samples.records[rows], np.concatenate([[0], (ranges[:, 1] - ranges[:, 0]).cumsum()])
    weights = csr_array(
        (pooling_weights(records["start_s"], records["end_s"])[places], places, edges), (len(ranges), len(rows))
    )
    sums = weights @ widen(samples.vectors[rows])
    candidates = np.zeros(len(ranges), CANDIDATE)
    candidates["first"], candidates["stop"], candidates["norm"] = *ranges.T, np.linalg.norm(sums, axis=1)
    candidates["hubness"] = hubness(sums, background) / candidates["norm"]
    return candidates


def shard_folder(home: Path, name: str) -> Path:
    return home / "index" / name


def write_shard(home: Path, encoder_id: str, arrays: ShardArrays, background: Floats) -> str:
    """Returns the new shard's name. It answers no search until the catalog names it."""
    name = uuid.uuid4().hex
    with atomically(shard_folder(home, name)) as scratch:
        scratch.mkdir()
        (scratch / "shard.json").write_text(json.dumps({"format": FORMAT, "encoder_id": encoder_id}))
        for field in fields(ShardArrays):
            np.save(scratch / f"{field.name}.npy", getattr(arrays, field.name))
        write_index(scratch, arrays.vectors, arrays.hubness, background)
        write_checksums(scratch)
    return name
