"""Reads many files at once, each into the feature store."""

import logging
import queue
import threading
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakValueDictionary

from momentsearch.core.errors import MediaError, MomentSearchError, Unreadable
from momentsearch.core.facts import Facts
from momentsearch.core.files import remove, signature_of
from momentsearch.core.settings import Settings
from momentsearch.encoders.encoder import Encoder
from momentsearch.encoders.runtimes import choose_device, cpu_precision
from momentsearch.indexer.decoding import Job, Position
from momentsearch.indexer.sampling import Sampling
from momentsearch.indexer.scan import Entry
from momentsearch.indexer.survey import Task
from momentsearch.indexer.worker import Worker, WorkerLost
from momentsearch.store.clocks import Clocks
from momentsearch.store.features import DamagedStore, Features

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Advanced:
    task: Task
    fraction: float = 0.0
    footage_s: float = 0.0
    pictures: int = 0


@dataclass(frozen=True, slots=True)
class Read:
    task: Task
    digest: str
    facts: Facts
    grew: bool
    """It starts with all that the file held before."""


@dataclass(frozen=True, slots=True)
class Failed:
    task: Task
    cause: str
    unreadable: bool


Event = Advanced | Read | Failed


class Lanes:
    """Threads that each drive one worker, and store what it gives."""

    def __init__(
        self, home: Path, settings: Settings, encoder: Encoder, workers: Sequence[Worker], *, keyframes_only: bool
    ) -> None:
        self._keyframes_only = keyframes_only
        self._home, self._encoder, self._workers = home, encoder, workers
        self._sampling = Sampling(encoder.card.picture_size, samples_per_minute(settings))
        self._clocks = Clocks(settings)
        self._waiting: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        self._events: queue.SimpleQueue[Event | BaseException] = queue.SimpleQueue()
        self._content_locks: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._lock, self._stopping = threading.Lock(), threading.Event()

    def events(self, tasks: Sequence[Task]) -> Generator[Event, None, None]:
        """Ends when every task is read or has failed. Closing it early stops the work."""
        for task in tasks:
            self._waiting.put(task)
        threads = [threading.Thread(target=self._work, args=[worker], daemon=True) for worker in self._workers]
        for thread in threads:
            thread.start()
        try:
            left, lanes = len(tasks), len(threads)
            while left:
                if isinstance(event := self._events.get(), WorkerLost):
                    log.warning("A worker was lost (%s); the others take its file.", event)
                    if not (lanes := lanes - 1):
                        raise MomentSearchError("Every worker was lost; check the cluster, and run again.")
                elif isinstance(event, BaseException):
                    raise event
                else:
                    left -= not isinstance(event, Advanced)
                    yield event
        finally:
            self._stopping.set()
            for worker in self._workers:
                self._waiting.put(None)
                worker.close()
            for thread in threads:
                thread.join()

    def _work(self, worker: Worker) -> None:
        with closing(worker):
            while (task := self._waiting.get()) and not self._stopping.is_set():
                try:
                    self._events.put(self._read(task, worker))
                except MediaError as error:
                    self._events.put(Failed(task, str(error), isinstance(error, Unreadable)))
                except BaseException as error:
                    self._waiting.put(task)
                    return self._events.put(error)

    def _read(self, task: Task, worker: Worker) -> Read:
        path, size, known = task.entry.path, task.entry.size, task.known_digest
        if not size:
            raise MediaError("The file is empty.")
        content = known if task.untouched and known else worker.digest(path, size)
        known = known or task.forerunner_digest
        grew = 0 < task.known_size < size and worker.digest(path, task.known_size) == known
        with self._lock:
            turn = self._content_locks.setdefault(content, threading.Semaphore())
        with turn:  # of two copies, the second finds the work done
            features = Features(self._home, self._encoder.id, content)
            try:
                if grew and known:
                    features.continue_from(Features(self._home, self._encoder.id, known))
                facts, covered_s, complete = features.progress()
            except DamagedStore:
                remove(features.folder)
                facts, covered_s, complete = features.progress()
            if self._keyframes_only and not complete:
                features = Features(self._home, self._encoder.id, content, keyframes_only=True)
                facts, covered_s, complete = features.progress()
            if not complete:
                sampling = replace(self._sampling, ignore=self._clocks.setup(path, task.folder, None).ignore)
                facts = self._extract(
                    task, Job(Path(path), sampling, covered_s, facts, self._keyframes_only), worker, features, content
                )
        assert facts is not None
        return Read(task, content, facts, grew)

    def _extract(self, task: Task, job: Job, worker: Worker, features: Features, content: str) -> Facts:
        covered_s, entry = job.from_s, task.entry
        for item in worker.extract(job):
            if self._stopping.is_set():
                raise MediaError("The run was stopped.")
            if isinstance(item, Position):
                self._events.put(Advanced(task, min(item.time_s / (item.expected_s or float("inf")), 1)))
            elif not (end := item.end).last:
                features.append(item.samples, end.facts, covered_s=end.covered_s, last=False)
                self._events.put(Advanced(task, 0, end.covered_s - covered_s, item.pictures_embedded))
                covered_s = end.covered_s
            else:
                last = item
        if _signature(entry) != entry.signature and worker.digest(entry.path, entry.size) != content:
            remove(features.folder)
            raise MediaError("The file was rewritten while it was being read; the next run takes it again.")
        features.append(last.samples, end.facts, covered_s=end.covered_s, last=True)
        self._events.put(Advanced(task, 0, end.covered_s - covered_s, last.pictures_embedded))
        return end.facts


def samples_per_minute(settings: Settings) -> int:
    """Unless it is set: as many as this machine's encoder can afford."""
    if settings.index.samples_per_minute:
        return settings.index.samples_per_minute
    return 30 if choose_device(settings.encoder.device) == "cuda" or cpu_precision() != "f32" else 20


def _signature(entry: Entry) -> str:
    """A source that cannot be read fails alone, whereas an OSError from the home folder ends the run."""
    try:
        return signature_of(Path(entry.path).stat())
    except OSError as error:
        raise Unreadable(f"The file cannot be read: {error.strerror}.") from error
