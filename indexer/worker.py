"""The pure part of indexing: a file goes in, chunks of samples come out. Nothing here writes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from momentsearch.core.samples import SAMPLE, Samples
from momentsearch.encoders.encoder import Encoder
from momentsearch.indexer.decoder import Decoder
from momentsearch.indexer.decoding import ChunkEnd, Job, Position, decode, hash_file
from momentsearch.indexer.repeats import RepeatEncoder


@dataclass(frozen=True, slots=True)
class Chunk:
    samples: Samples
    end: ChunkEnd
    pictures_embedded: int


class WorkerLost(Exception):
    """Its machine is gone, which is no fault of the file's."""


class Worker(Protocol):
    """Takes one file at a time."""

    def digest(self, path: str, size: int) -> str: ...

    def extract(self, job: Job) -> Iterator[Chunk | Position]: ...

    def close(self) -> None: ...


class LocalWorker:
    def __init__(self, encoder: Encoder, timeout_s: float, threads: int) -> None:
        self._encoder, self._decoder, self._threads = encoder, Decoder(timeout_s), threads

    def digest(self, path: str, size: int) -> str:
        """In the decoder's process too, since a read from a dead mount never returns."""
        return "".join(self._decoder.run(hash_file, path, size))

    def extract(self, job: Job) -> Iterator[Chunk | Position]:
        """The decoder works ahead while the encoder is busy, by a bounded number of batches."""
        nothing = Samples(np.empty(0, SAMPLE), np.empty((0, self._encoder.card.dimensions), np.float32))
        parts, repeats = [nothing], RepeatEncoder(self._encoder)
        for message in self._decoder.run(decode, job, self._threads):
            if isinstance(message, Position):
                yield message
            elif isinstance(message, ChunkEnd):
                yield Chunk(Samples.join(parts), message, repeats.embedded)
                parts, repeats = [nothing], RepeatEncoder(self._encoder)  # so that a resumed run gives the same
            elif len(message.records):
                parts.append(Samples(message.records, repeats.embed(message.pictures)))

    def close(self) -> None:
        self._decoder.close()


def local_workers(encoder: Encoder, timeout_s: float, count: int, cores: int) -> list[LocalWorker]:
    """They share the encoder."""
    encoder.prepare_for_indexing()
    return [LocalWorker(encoder, timeout_s, max(1, cores // count)) for _ in range(count)]
