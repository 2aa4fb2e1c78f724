"""The pure part of indexing: a file goes in, chunks of samples come out. Nothing here writes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from momentsearch.core.samples import SAMPLE, Samples
from momentsearch.encoders.encoder import Encoder
from momentsearch.indexer.decoder import Decoder
from momentsearch.indexer.decoding import ChunkEnd, Job, Position, decode
from momentsearch.indexer.repeats import RepeatEncoder


@dataclass(frozen=True, slots=True)
class Chunk:
    samples: Samples
    end: ChunkEnd
    pictures_embedded: int


def extract(job: Job, decoder: Decoder, encoder: Encoder) -> Iterator[Chunk | Position]:
    """The decoder works ahead while the encoder is busy, by a bounded number of batches."""
    nothing = Samples(np.empty(0, SAMPLE), np.empty((0, encoder.card.dimensions), np.float32))
    parts, repeats = [nothing], RepeatEncoder(encoder)
    for message in decoder.run(decode, job):
        if isinstance(message, Position):
            yield message
        elif isinstance(message, ChunkEnd):
            yield Chunk(Samples.join(parts), message, repeats.embedded)
            parts, repeats = [nothing], RepeatEncoder(encoder)  # so that a resumed run gives the same
        elif len(message.records):
            parts.append(Samples(message.records, repeats.embed(message.pictures)))
