"""Keeps small array work on the calling thread."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_inside = 0
_blas_limit: Any = None


@contextmanager
def single_threaded() -> Iterator[None]:
    """BLAS and OpenMP workers spin after each call, and take the cores from the encoder: a search ran twice as long."""
    global _inside, _blas_limit
    blas, openmp = _pools("torch" in sys.modules, "faiss" in sys.modules)
    with _lock:  # the BLAS limit is the whole process's, so the last to leave lifts it
        _inside += 1
        _blas_limit = _blas_limit or blas.limit(limits=1)
    try:
        with openmp.limit(limits=1):
            yield
    finally:
        with _lock:
            _inside -= 1
            if not _inside:
                _blas_limit.restore_original_limits()
                _blas_limit = None


@cache
def _pools(*_loaded: bool) -> tuple[Any, Any]:
    controller = ThreadpoolController()
    return controller.select(internal_api="openblas"), controller.select(user_api="openmp")
