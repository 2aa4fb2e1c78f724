"""Reads a file's sound on the picture's clock."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import av
import numpy as np

from momentsearch.core.arrays import Floats
from momentsearch.core.facts import Source
from momentsearch.media.container import open_media, sound_stream
from momentsearch.media.frames import Reader

_TOLERANCE_S = 0.05
_LEAD_S = 1.0


def sound_between(source: Source, start_s: float, end_s: float, *, rate: int, layout: str) -> Iterator[Floats]:
    """(channels, samples) blocks that fill the span exactly: silence stands where the sound starts late or has gaps."""
    channels, total, given = len(av.AudioLayout(layout).channels), round((end_s - start_s) * rate), 0

    def silence(until: int) -> Iterator[Floats]:
        for first in range(given, until, rate):
            yield np.zeros((channels, min(rate, until - first)), np.float32)

    for time_s, block in _blocks(source, start_s, rate, layout):
        place = round((time_s - start_s) * rate)
        if place >= total:
            break
        if not given or abs(place - given) > _TOLERANCE_S * rate:
            yield from silence(place)
            block, given = block[:, max(given - place, 0) :], max(given, place)
        if (block := block[:, : total - given]).size:
            given += block.shape[1]
            yield block
    yield from silence(total)


def _blocks(source: Source, start_s: float, rate: int, layout: str) -> Iterator[tuple[float, Floats]]:
    with open_media(source.path) as container:
        if (stream := sound_stream(container)) is None:
            return
        reader = Reader(container, stream, source.origin_s)
        if source.regular and start_s > _LEAD_S:
            with suppress(av.FFmpegError):
                reader.seek(start_s - _LEAD_S)
        shape, resampler = None, av.AudioResampler("fltp", layout, rate)
        for time_s, frame in reader:
            if shape != (shape := (frame.format.name, frame.layout.name, frame.sample_rate)):
                resampler = av.AudioResampler("fltp", layout, rate)
            frame.pts = None
            if parts := [part.to_ndarray() for part in resampler.resample(frame)]:
                yield time_s, np.concatenate(parts, axis=1)


def mono_blocks(source: Source, start_s: float, end_s: float, rate: int) -> Iterator[Floats]:
    """The same as one channel, in blocks of some seconds."""
    blocks = sound_between(source, start_s, end_s, rate=rate, layout="mono")
    while some := list(islice(blocks, 500)):
        yield np.concatenate(some, axis=1)[0]
