"""Converts a model once, and keeps count of the time that loading models takes."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from momentsearch.core.errors import MomentSearchError
from momentsearch.core.files import atomically

log = logging.getLogger(__name__)

_clock = threading.local()


def prepared(target: Path, name: str, setting: str, *command: object) -> Path:
    """Runs `python -m COMMAND... FOLDER`, so that torch's copy of the weights is gone before the model is used."""
    if not target.exists():
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                log.info("Preparing the model %s; this happens once.", name)
                with atomically(target) as scratch:
                    arguments = [sys.executable, "-P", "-m", *map(str, command), str(scratch)]
                    if (done := subprocess.run(arguments, capture_output=True, text=True)).returncode:
                        cause = (done.stderr.strip().splitlines() or ["the conversion was killed"])[-1]
                        raise MomentSearchError(
                            f"Cannot load the model '{name}' ({cause}); set {setting} in config.toml to another."
                        )
    return target


@contextmanager
def loading() -> Iterator[None]:
    before_s, started = loading_s(), time.perf_counter()
    try:
        yield
    finally:
        _clock.seconds = before_s + time.perf_counter() - started


def loading_s() -> float:
    """How long this thread has spent loading models."""
    return getattr(_clock, "seconds", 0.0)
