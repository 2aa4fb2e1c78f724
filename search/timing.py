"""Times the stages of a search."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    def __init__(self) -> None:
        self._started = time.perf_counter()
        self._stages: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._stages[stage] = self._stages.get(stage, 0) + time.perf_counter() - started

    def milliseconds(self) -> dict[str, float]:
        seconds = {"total": time.perf_counter() - self._started, **self._stages}
        return {stage: round(1000 * value, 2) for stage, value in seconds.items()}
