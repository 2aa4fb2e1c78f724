"""Lets calls that arrive while one is being served share the next pass."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")


class Batcher(Generic[Asked, Answer]):
    """A lone call waits for nothing. Whoever gets the turn serves all who are waiting."""

    def __init__(self, serve: Callable[[list[Asked]], Sequence[Answer]], turn: "threading.Lock | None" = None) -> None:
        self._serve, self._turn, self._lock = serve, turn or threading.Lock(), threading.Lock()
        self._waiting: list[tuple[Asked, Future[Answer]]] = []

    def __call__(self, asked: Asked) -> Answer:
        with self._lock:
            self._waiting.append((asked, answer := Future[Answer]()))
        with self._turn:
            if not answer.done():
                with self._lock:
                    batch, self._waiting = self._waiting, []
                try:
                    for (_, waiting), given in zip(batch, self._serve([own for own, _ in batch]), strict=True):
                        waiting.set_result(given)
                except BaseException as error:
                    for _, waiting in (one for one in batch if not one[1].done()):
                        waiting.set_exception(error)
        return answer.result()
