"""The decoder process: reads calls from standard input and writes what is worth embedding to standard output."""

import os
import pickle
import signal
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
from av.container import InputContainer

from momentsearch.core.errors import MediaError, Unreadable, first_line
from momentsearch.core.facts import Facts
from momentsearch.core.files import digest_in_steps
from momentsearch.core.samples import CHUNK_S
from momentsearch.indexer.sampling import Batch, Sampler, Sampling
from momentsearch.media.container import browser_type, created, open_media, picture_stream, sound_stream, text_streams
from momentsearch.media.frames import Reader
from momentsearch.media.pictures import pixel_shape, shown_size

_REPORT_EVERY_S = 0.5
_REPORT_EVERY_FOOTAGE_S = 30.0
_RESUME_LEAD_S = 30.0


@dataclass(frozen=True, slots=True)
class Job:
    path: Path
    sampling: Sampling
    from_s: float = 0.0
    so_far: Facts | None = None
    keyframes_only: bool = False


@dataclass(frozen=True, slots=True)
class Position:
    """A sign of life: how far the decoder is."""

    time_s: float
    expected_s: float


@dataclass(frozen=True, slots=True)
class ChunkEnd:
    facts: Facts
    covered_s: float
    last: bool


Message = Batch | Position | ChunkEnd


def missing_codecs() -> Iterator[str]:
    yield from (name for name in ("h264", "hevc", "libx264", "aac") if name not in av.codecs_available)


def hash_file(path: str, size: int) -> Iterator[str]:
    """Empty signs of life, and then the digest."""
    try:
        yield from digest_in_steps(Path(path), size)
    except OSError as error:
        raise Unreadable(f"The file cannot be read: {error.strerror}.") from error


def decode(job: Job, threads: int, card: int | None = None) -> Iterator[Message]:
    with open_media(job.path, card=card) as container:
        stream = picture_stream(container)
        if stream is not None:
            if stream.cctx is None:
                raise MediaError("This FFmpeg has no decoder for the file's picture; convert it to H.264.")
            stream.cctx.thread_type, stream.cctx.thread_count = "AUTO", threads
            if job.keyframes_only:
                stream.cctx.skip_frame = "NONKEY"
            yield from _decode_pictures(job, container, stream)
        else:
            yield from _measure_sound(container)


def _decode_pictures(job: Job, container: InputContainer, stream: av.VideoStream) -> Iterator[Message]:
    earlier, size = job.so_far, (0, 0)
    reader = Reader(container, stream, earlier.origin_s if earlier and earlier.regular else None)
    if earlier and earlier.regular and job.from_s > _RESUME_LEAD_S:
        reader.seek(job.from_s - _RESUME_LEAD_S)
    sampler, chunk_end_s = Sampler(job.sampling), job.from_s + CHUNK_S
    sampler.begin_chunk(int(job.from_s // CHUNK_S))

    def facts() -> Facts:
        timeline = reader.timeline
        lost = dict.fromkeys(filter(None, [earlier.damage if earlier else None, timeline.damage()]))
        as_it_is = timeline.regular and abs(timeline.origin_s or 0) < 0.1 and not lost
        return Facts(
            duration_s=timeline.duration_s,
            origin_s=timeline.origin_s,
            regular=timeline.regular,
            width=size[0],
            height=size[1],
            has_sound=sound_stream(container) is not None,
            browser_type=browser_type(container) if as_it_is else None,
            damage=" ".join(lost) or None,
            created=created(container),
            has_subtitles=bool(text_streams(container)),
            keyframes_only=job.keyframes_only,
        )

    for item in _with_positions(reader):
        if isinstance(item, Position):
            yield item
            continue
        time_s, frame = item
        if size == (0, 0):
            size = shown_size(frame, pixel_shape(stream))
        if time_s >= chunk_end_s:
            yield sampler.finish(min(time_s, chunk_end_s))
            chunk_end_s = (time_s // CHUNK_S + 1) * CHUNK_S
            sampler.begin_chunk(int(time_s // CHUNK_S))
            yield ChunkEnd(facts(), chunk_end_s - CHUNK_S, last=False)
        if time_s >= job.from_s and (batch := sampler.see(time_s, frame)):
            yield batch
    if size == (0, 0):
        raise MediaError(f"No frame of the {stream.cctx.name} picture decodes; the file is damaged or empty.")
    if job.keyframes_only:  # the last keyframe is not the end, and only the full pass can tell what is damaged
        stated_s, timeline = (container.duration or 0) / av.time_base, reader.timeline
        timeline.duration_s, timeline.lost = min(max(timeline.duration_s, stated_s), timeline.duration_s + 60), []
    yield sampler.finish(reader.timeline.duration_s)
    yield ChunkEnd(facts(), reader.timeline.duration_s, last=True)


def _measure_sound(container: InputContainer) -> Iterator[Message]:
    if (stream := sound_stream(container)) is None:
        raise MediaError("The file holds neither a picture nor sound that can be decoded.")
    reader = Reader(container, stream)
    yield from (item for item in _with_positions(reader) if isinstance(item, Position))
    timeline = reader.timeline
    if not timeline.duration_s:
        raise MediaError("None of the file's sound decodes; it is damaged or empty.")
    facts = Facts(
        timeline.duration_s,
        timeline.origin_s,
        timeline.regular,
        has_sound=True,
        has_subtitles=bool(text_streams(container)),
        damage=timeline.damage(),
        created=created(container),
    )
    yield ChunkEnd(facts, facts.duration_s, last=True)


def _with_positions(reader: Reader) -> Iterator[tuple[float, av.VideoFrame] | Position]:
    expected_s, due = (reader.container.duration or 0) / av.time_base, time.monotonic() + _REPORT_EVERY_S
    reported_s = 0.0
    for time_s, frame in reader:
        if time.monotonic() > due or time_s > reported_s + _REPORT_EVERY_FOOTAGE_S:
            yield Position(time_s, expected_s)
            due, reported_s = time.monotonic() + _REPORT_EVERY_S, time_s
        yield time_s, frame


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not garble the replies

    def send(message: object) -> None:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    try:
        while True:
            task, arguments = pickle.load(sys.stdin.buffer)
            try:
                for message in task(*arguments):
                    send(message)
                send(StopIteration())
            except MediaError as error:
                send(error)
            except Exception as error:  # whatever one odd file does to FFmpeg or to us, the run goes on
                send(MediaError(f"Decoding failed: {first_line(error)}."))
    except (EOFError, BrokenPipeError):
        os._exit(0)
