"""Reads many files at once, each into the feature store."""

import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from momentsearch.core.errors import MediaError
from momentsearch.core.facts import Facts
from momentsearch.core.files import digest, remove
from momentsearch.core.settings import Settings
from momentsearch.encoders.encoder import Encoder
from momentsearch.encoders.runtimes import choose_device, core_count, cpu_precision
from momentsearch.indexer.decoder import Decoder
from momentsearch.indexer.decoding import Job, Position
from momentsearch.indexer.sampling import Sampling
from momentsearch.indexer.scan import Entry
from momentsearch.indexer.survey import Task
from momentsearch.indexer.worker import extract
from momentsearch.store.clocks import Clocks
from momentsearch.store.features import DamagedStore, Features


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


Event = Advanced | Read | Failed


class Lanes:
    """Threads that each drive one decoder and share the encoder."""

    def __init__(self, home: Path, settings: Settings, encoder: Encoder, tasks: Sequence[Task]) -> None:
        self._home, self._encoder, self._tasks = home, encoder, tasks
        count = min(settings.index.decoders or core_count(), len(tasks))
        self._decoders = [Decoder(settings.index.decoder_timeout_s) for _ in range(count)]
        self._threads_each = max(1, core_count() // max(count, 1))
        self._sampling = Sampling(encoder.card.picture_size, samples_per_minute(settings))
        self._clocks = Clocks(settings)
        self._waiting: queue.SimpleQueue[Task] = queue.SimpleQueue()
        self._events: queue.SimpleQueue[Event | BaseException] = queue.SimpleQueue()
        self._content_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._stopping = threading.Event()

    def events(self) -> Generator[Event, None, None]:
        """Ends when every task is read or has failed. Closing it early stops the work."""
        for task in self._tasks:
            self._waiting.put(task)
        threads = [threading.Thread(target=self._work, args=[decoder], daemon=True) for decoder in self._decoders]
        for thread in threads:
            thread.start()
        try:
            left = len(self._tasks)
            while left:
                if isinstance(event := self._events.get(), BaseException):
                    raise event
                left -= not isinstance(event, Advanced)
                yield event
        finally:
            self._stopping.set()
            for decoder in self._decoders:
                decoder.close()
            for thread in threads:
                thread.join()

    def _work(self, decoder: Decoder) -> None:
        with suppress(queue.Empty), closing(decoder):
            while not self._stopping.is_set():
                task = self._waiting.get_nowait()
                try:
                    self._events.put(self._read(task, decoder))
                except MediaError as error:
                    self._events.put(Failed(task, str(error)))
                except BaseException as error:
                    self._events.put(error)

    def _read(self, task: Task, decoder: Decoder) -> Read:
        entry = task.entry
        if not entry.size:
            raise MediaError("The file is empty.")
        content = task.known_digest if task.untouched and task.known_digest else _reading(_digest, entry)
        grew = (
            0 < task.known_size < entry.size
            and _reading(_digest, replace(entry, size=task.known_size)) == task.known_digest
        )
        with self._content_locks[content]:  # of two copies, the second finds the work done
            features = Features(self._home, self._encoder.id, content)
            try:
                if grew and task.known_digest:
                    features.continue_from(Features(self._home, self._encoder.id, task.known_digest))
                facts, covered_s, complete = features.progress()
            except DamagedStore:
                remove(features.folder)
                facts, covered_s, complete = features.progress()
            if not complete:
                sampling = replace(self._sampling, ignore=self._clocks.setup(entry.path, task.folder, None).ignore)
                job = Job(Path(entry.path), sampling, self._threads_each, covered_s, facts)
                facts = self._extract(task, job, decoder, features)
                if _reading(_signature, entry) != entry.signature and _reading(_digest, entry) != content:
                    remove(features.folder)
                    raise MediaError("The file was rewritten while it was being read; the next run takes it again.")
        assert facts is not None
        return Read(task, content, facts, grew)

    def _extract(self, task: Task, job: Job, decoder: Decoder, features: Features) -> Facts:
        covered_s = job.from_s
        for item in extract(job, decoder, self._encoder):
            if self._stopping.is_set():
                raise MediaError("The run was stopped.")
            if isinstance(item, Position):
                self._events.put(Advanced(task, min(item.time_s / (item.expected_s or float("inf")), 1)))
            else:
                end = item.end
                features.append(item.samples, end.facts, covered_s=end.covered_s, last=end.last)
                self._events.put(Advanced(task, 0, end.covered_s - covered_s, item.pictures_embedded))
                covered_s = end.covered_s
        return end.facts


def samples_per_minute(settings: Settings) -> int:
    """Unless it is set: as many as this machine's encoder can afford."""
    if settings.index.samples_per_minute:
        return settings.index.samples_per_minute
    return 30 if choose_device(settings.encoder.device) == "cuda" or cpu_precision() != "f32" else 20


def _digest(entry: Entry) -> str:
    return digest(Path(entry.path), size=entry.size)


def _signature(entry: Entry) -> str:
    return Entry.of(entry.path, Path(entry.path).stat()).signature


def _reading(read: Callable[[Entry], str], entry: Entry) -> str:
    """A source that cannot be read fails alone, whereas an OSError from the home folder ends the run."""
    try:
        return read(entry)
    except OSError as error:
        raise MediaError(f"The file cannot be read: {error.strerror}.") from error
