"""Thumbnails and playable clips, made on demand and kept within a size."""

import os
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from momentsearch.core.files import atomically


class MediaCache:
    """A file's name starts with its content's digest, so that all of one content can be erased."""

    def __init__(self, home: Path, most_bytes: int) -> None:
        self.folder, self._most_bytes = home / "cache", most_bytes
        self._lock = threading.Lock()
        self._making: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._bytes: int | None = None

    def get(self, name: str, make: Callable[[Path], object]) -> Path:
        path = self.folder / name
        with self._lock:
            turn = self._making.setdefault(name, threading.Semaphore())
        with turn:  # a player asks for several ranges at once, and they share one transcode
            try:
                os.utime(path)
            except FileNotFoundError:
                with atomically(path) as scratch:
                    make(scratch)
                self._trim(path)
        return path

    def erase(self, digests: Collection[str]) -> None:
        """A clip may run on from another content into one of these, so all clips go."""
        for path in self.folder.glob("[!.]*"):
            if path.suffix != ".jpg" or path.name.partition("-")[0] in digests:
                path.unlink(missing_ok=True)

    def _trim(self, newest: Path) -> None:
        with self._lock:
            if self._bytes is not None:
                self._bytes += newest.stat().st_size
                if self._bytes <= self._most_bytes:
                    return
            files = []
            for path in self.folder.glob("[!.]*"):
                with suppress(FileNotFoundError):
                    files.append((path.stat(), path))
            self._bytes = sum(status.st_size for status, _ in files)
            for status, path in sorted(files, key=lambda file: file[0].st_mtime):
                if self._bytes > 0.9 * self._most_bytes and path != newest:
                    path.unlink(missing_ok=True)
                    self._bytes -= status.st_size
