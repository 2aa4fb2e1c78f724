"""Runs decoding in a child process, because a decoder can hang or crash."""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from momentsearch.core.errors import MediaError

Item = TypeVar("Item")

# Not multiprocessing: its children import the caller's script again, which a plain script does not survive.
_COMMAND = [sys.executable, "-P", "-c", "from momentsearch.indexer.decoding import serve; serve()"]
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}  # a large frame spans hundreds of ordinary pages
_MESSAGES_AHEAD = 8


class Decoder:
    """One child, started on first use and again after a failure. Use it from one thread at a time."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._child: _Child | None = None

    def run(self, task: Callable[..., Iterator[Item]], *arguments: object) -> Iterator[Item]:
        """What the generator function yields in the child, which must be something within each timeout."""
        child = self._child = self._child or _Child()
        finished = False
        try:
            child.send((task, arguments))
            while not isinstance(message := child.receive(self._timeout_s), MediaError | StopIteration):
                yield message
            finished = True
            if isinstance(message, MediaError):
                raise message
        finally:
            if not finished:
                self.close()

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            child.kill()


class _Child:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_HUGE_PAGES | os.environ,
        )
        self._replies: queue.Queue[Any] = queue.Queue()
        self._room = threading.Semaphore(_MESSAGES_AHEAD)
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, call: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # receive() reports the death
            pickle.dump(call, self._process.stdin)
            self._process.stdin.flush()

    def receive(self, timeout_s: float) -> Any:
        try:
            message = self._replies.get(timeout=timeout_s)
        except queue.Empty:
            raise MediaError(f"The decoder made no progress for {timeout_s:g} s and was stopped.") from None
        self._room.release()
        if isinstance(message, EOFError):
            raise MediaError(f"The decoder crashed on this file (exit status {self._process.wait()}).")
        return message

    def kill(self) -> None:
        self._process.kill()
        self._room.release()
        # A process stuck on a dead mount cannot be reaped until the mount answers.
        with suppress(subprocess.TimeoutExpired, OSError):
            self._process.wait(2)
            assert self._process.stdin
            self._process.stdin.close()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as replies, suppress(EOFError, pickle.UnpicklingError):
            while self._room.acquire() and self._process.poll() is None:
                self._replies.put(pickle.load(replies))
        self._replies.put(EOFError())
