"""FAISS: finds the entries of a shard that lie nearest to a query, on the GPU where there is one."""

import logging
import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from momentsearch.core.arrays import Floats, Ints
from momentsearch.core.errors import first_line

log = logging.getLogger(__name__)

GPU_MOST_RESULTS = 2048
_GPU_LOCK = threading.Lock()  # indexes on a card share its scratch memory, and are not thread-safe
_BLOCK = 65536


def entry_vectors(vectors: Floats, hubness: Floats) -> Floats:
    """Vectors with their hubness as one more number, padded to the width that FAISS's SIMD code needs."""
    padded = np.zeros((len(vectors), (vectors.shape[1] // 16 + 1) * 16), np.float32)
    padded[:, : vectors.shape[1]], padded[:, vectors.shape[1]] = vectors, hubness
    return padded


def write_index(path: Path, entries: Floats) -> None:
    import faiss

    index = faiss.IndexScalarQuantizer(entries.shape[1], faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT)
    if len(entries):
        index.train(entries)
        index.add(entries)
    path.write_bytes(faiss.serialize_index(index).data)  # Python's own write tells a full disk from other faults


def describe(device: str) -> str:
    return "FAISS on the GPU" if _has_gpu(device) else "FAISS on the CPU"


class NearestIndex:
    def __init__(self, path: Path, device: str) -> None:
        import faiss

        self._index = faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC)
        self.size: int = self._index.ntotal
        self._on_gpu = self._copy_to_gpu() if _has_gpu(device) and self.size else None

    def search(self, query: Floats, count: int) -> Ints:
        """Up to `count` entries, the nearest first. It takes no filter, since FAISS may ignore one on a GPU."""
        probe, count = entry_vectors(query[None], np.array([-1.0])), min(count, self.size)
        if self._on_gpu is not None and count <= GPU_MOST_RESULTS:
            with _GPU_LOCK:
                found = self._on_gpu.search(probe, count)[1][0]
        else:
            found = self._index.search(probe, count)[1][0]
        return found[found >= 0]

    def _copy_to_gpu(self) -> Any:
        try:
            with _GPU_LOCK:
                index = _empty_gpu_index(self._index.d)
                for first in range(0, self.size, _BLOCK):
                    index.add(self._index.reconstruct_n(first, min(_BLOCK, self.size - first)))
            return index
        except (RuntimeError, MemoryError) as error:
            log.warning("A shard does not fit on the GPU (%s), and is searched on the CPU.", first_line(error))
            return None


def _has_gpu(device: str) -> bool:
    if device != "cuda":
        return False
    import faiss

    return faiss.get_num_gpus() > 0


def _empty_gpu_index(width: int) -> Any:
    import faiss

    config = faiss.GpuIndexFlatConfig()
    config.useFloat16 = True
    return faiss.GpuIndexFlatIP(_gpu_resources(), width, config)


@cache
def _gpu_resources() -> Any:
    import faiss

    resources = faiss.StandardGpuResources()
    resources.setTempMemory(256 << 20)
    return resources
