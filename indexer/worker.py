"""The pure part of indexing: a file goes in, chunks of samples come out. Nothing here writes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from momentsearch.core.samples import SAMPLE, Samples
from momentsearch.encoders.encoder import Encoder
from momentsearch.indexer.decoder import Decoder
from momentsearch.indexer.decoding import ChunkEnd, Job, Position


@dataclass(frozen=True, slots=True)
class Chunk:
    samples: Samples
    end: ChunkEnd
    pictures_embedded: int


def extract(job: Job, decoder: Decoder, encoder: Encoder) -> Iterator[Chunk | Position]:
    """The decoder works ahead while the encoder is busy, by a bounded number of batches."""
    nothing = Samples(np.empty(0, SAMPLE), np.empty((0, encoder.card.dimensions), np.float32))
    parts, embedded = [nothing], 0
    for message in decoder.decode(job):
        if isinstance(message, Position):
            yield message
        elif isinstance(message, ChunkEnd):
            yield Chunk(Samples.join(parts), message, embedded)
            parts, embedded = [nothing], 0
        elif len(message.records):
            parts.append(Samples(message.records, encoder.embed_pictures(message.pictures)))
            embedded += len(message.pictures)
