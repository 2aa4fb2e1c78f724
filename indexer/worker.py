"""The pure part of indexing: a file goes in, chunks of samples come out. Nothing here writes."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from momentsearch.core.errors import MediaError, Unreadable
from momentsearch.core.samples import SAMPLE, Samples
from momentsearch.encoders.encoder import Encoder
from momentsearch.indexer.decoder import Decoder
from momentsearch.indexer.decoding import ChunkEnd, Job, Position, decode, hash_file
from momentsearch.indexer.nvdec import decodes_alike
from momentsearch.indexer.repeats import RepeatEncoder

log = logging.getLogger(__name__)

NVDEC_LANES = 12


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
    def __init__(self, encoder: Encoder, timeout_s: float, threads: int, card: int | None = None) -> None:
        self._encoder, self._decoder, self._threads, self._card = encoder, Decoder(timeout_s), threads, card

    def digest(self, path: str, size: int) -> str:
        """In the decoder's process too, since a read from a dead mount never returns."""
        try:
            return "".join(self._decoder.run(hash_file, path, size))
        except MediaError as error:
            raise Unreadable(str(error)) from None

    def extract(self, job: Job) -> Iterator[Chunk | Position]:
        """What the card stumbles on is taken up by the CPU, which alone decides that a file is at fault."""
        if self._card is not None:
            with suppress(MediaError), closing(self._extract(job, self._card)) as items:
                for item in items:
                    if isinstance(item, Chunk):
                        if item.end.facts.damage:
                            break
                        job = replace(job, from_s=item.end.covered_s, so_far=item.end.facts)
                    yield item
                else:
                    return
        yield from self._extract(job, None)

    def _extract(self, job: Job, card: int | None) -> Generator[Chunk | Position, None, None]:
        """The decoder works ahead while the encoder is busy, by a bounded number of batches."""
        nothing = Samples(np.empty(0, SAMPLE), np.empty((0, self._encoder.card.dimensions), np.float32))
        parts, repeats = [nothing], RepeatEncoder(self._encoder)
        for message in self._decoder.run(decode, job, self._threads, card):
            if isinstance(message, Position):
                yield message
            elif isinstance(message, ChunkEnd):
                yield Chunk(Samples.join(parts), message, repeats.embedded)
                parts, repeats = [nothing], RepeatEncoder(self._encoder)  # so that a resumed run gives the same
            elif len(message.records):
                parts.append(Samples(message.records, repeats.embed(message.pictures)))

    def close(self) -> None:
        self._decoder.close()


def local_workers(encoder: Encoder, timeout_s: float, files: int, cores: int) -> list[LocalWorker]:
    """One for each core and, with files enough for both, more that decode on the card. They share the encoder."""
    encoder.prepare_for_indexing()
    workers = [LocalWorker(encoder, timeout_s, max(1, cores // files)) for _ in range(min(files, cores))]
    if encoder.device == "cuda" and files > cores and has_nvdec(timeout_s):
        workers += [LocalWorker(encoder, timeout_s, 1, card=0) for _ in range(min(files - cores, NVDEC_LANES))]
    return workers


def has_nvdec(timeout_s: float) -> bool:
    with suppress(MediaError), closing(Decoder(timeout_s)) as decoder:
        if all(decoder.run(decodes_alike, 0)):
            return True
    log.warning("The GPU's video decoder does not work here, so the CPU decodes alone.")
    return False
