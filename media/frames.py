"""Decodes a stream into frames with true times: seconds from the file's first frame."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any

import av
from av.container import InputContainer

from momentsearch.core.errors import Unreadable
from momentsearch.core.facts import Source
from momentsearch.core.spans import Span, clock_face, joined
from momentsearch.media.container import open_media, picture_stream

_JUMP_S = 1.0
_RATE_WHEN_UNKNOWN = 25
_MOST_READ_ERRORS_IN_A_ROW = 100


@dataclass
class Timeline:
    """What a pass over a stream learns of its times. Headers are not asked: they lie in both directions."""

    origin_s: float | None = None
    """The timestamp of the first frame."""
    duration_s: float = 0.0
    regular: bool = True
    """Every time is its timestamp less the origin, so seeking is safe."""
    lost: list[Span] = field(default_factory=list)

    def damage(self) -> str | None:
        spans = joined(self.lost, gap_s=_JUMP_S)
        if not spans:
            return None
        named = ", ".join(f"{clock_face(span.start_s)} to {clock_face(span.end_s)}" for span in spans[:5])
        return f"Damaged or cut short at {named}{f' and {len(spans) - 5} more places' if len(spans) > 5 else ''}."


class Reader:
    """One pass over a stream. Iterating gives (time_s, frame) in rising time, and fills in `timeline`."""

    def __init__(
        self, container: InputContainer, stream: av.VideoStream | av.AudioStream, origin_s: float | None = None
    ) -> None:
        self.container, self.stream = container, stream
        self.timeline = Timeline(origin_s)
        self._rate = float(getattr(stream, "guessed_rate", None) or _RATE_WHEN_UNKNOWN)
        self._tick_s = float(stream.time_base or 1)
        self._is_avi = container.format.name == "avi"
        self._damaged = False
        self._packets = 0
        self._start_s = 0.0

    def seek(self, time_s: float) -> None:
        """Continue from a keyframe near time_s. Only for a regular timeline whose origin is known."""
        stamp_s = time_s + (self.timeline.origin_s or 0)
        self.container.seek(int(stamp_s / self._tick_s), stream=self.stream)
        self._packets, self._start_s = self.stream.frames, time_s

    def __iter__(self) -> Iterator[tuple[float, Any]]:
        timeline, shift_s, next_s = self.timeline, 0.0, self._start_s
        last_s, last_stamp = None, math.inf
        frames: Iterator[tuple[Any, bool]] = chain(self._decode(), [(None, False)])
        for (frame, damaged), (following, _) in pairwise(frames):
            stamp, next_stamp = self._stamp_s(frame), following and self._stamp_s(following)
            if stamp is not None and next_stamp is not None and last_stamp < next_stamp < stamp - _JUMP_S:
                stamp = None  # one stamp far ahead of both its neighbours is corrupt
            time_s = None
            if stamp is not None:
                if timeline.origin_s is None:
                    timeline.origin_s = stamp - next_s
                time_s = stamp - timeline.origin_s + shift_s
            if time_s is None or (last_s is not None and time_s <= last_s):
                # The stamp is missing or repeated, or the clock was reset: count on at the stream's rate.
                if time_s is not None and next_s - time_s > _JUMP_S:
                    shift_s += next_s - time_s
                time_s = next_s
            timeline.regular = timeline.origin_s is not None and not shift_s
            if damaged and last_s is not None:
                timeline.lost.append(Span(last_s, time_s))
            last_s, last_stamp, next_s = time_s, math.inf if stamp is None else stamp, time_s + self._length_s(frame)
            timeline.duration_s = next_s
            yield time_s, frame
        if last_s is not None:
            if (promised_s := self._promised_s()) > next_s + _JUMP_S:
                timeline.lost.append(Span(next_s, promised_s))
            elif self._damaged and self.stream.type == "video":  # a tag after the last sound is no damage
                timeline.lost.append(Span(last_s, next_s))

    def _stamp_s(self, frame: av.VideoFrame | av.AudioFrame) -> float | None:
        # AVI stores no presentation times, and FFmpeg's guesses at them come out of order.
        ticks = frame.dts if self._is_avi else frame.pts
        return None if ticks is None else ticks * self._tick_s

    def _length_s(self, frame: av.VideoFrame | av.AudioFrame) -> float:
        if isinstance(frame, av.AudioFrame):
            return max(frame.samples, 1) / frame.sample_rate
        return frame.duration * self._tick_s if frame.duration > 0 and frame.pts is not None else 1 / self._rate

    def _promised_s(self) -> float:
        """The length that a finished header gives, where more than the header says that frames are missing."""
        stream = self.stream
        if self._packets < stream.frames and isinstance(stream, av.VideoStream) and stream.average_rate:
            return stream.frames / float(stream.average_rate) - (self.timeline.origin_s or 0)
        hours, _, rest = stream.metadata.get("DURATION", "").partition(":")
        minutes, _, seconds = rest.partition(":")
        try:
            return 3600 * int(hours) + 60 * int(minutes) + float(seconds) - (self.timeline.origin_s or 0)
        except ValueError:
            return 0.0

    def _decode(self) -> Iterator[tuple[Any, bool]]:
        """Each frame, and whether something before it was damaged."""
        if self.stream.cctx is None:
            return
        for packet in chain(self._demux(), [None]):
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError:
                self._damaged = True
                continue
            for frame in frames:
                yield frame, self._damaged or frame.is_corrupt
                self._damaged = False

    def _demux(self) -> Iterator[av.Packet]:
        errors = 0
        while errors < _MOST_READ_ERRORS_IN_A_ROW:
            try:
                for packet in self.container.demux(self.stream):
                    if packet.size:
                        errors, self._packets = 0, self._packets + 1
                        self._damaged |= packet.is_corrupt
                        yield packet
                return
            except OSError as error:  # the disk or the network failed, and the file may be sound
                raise Unreadable(f"The file cannot be read: {error.strerror}.") from error
            except (av.FFmpegError, IndexError):  # PyAV raises IndexError for a stream that appears mid-file
                errors, self._damaged = errors + 1, True


def pictures_from(source: Source, start_s: float) -> Iterator[tuple[float, av.VideoFrame]]:
    """The frame on screen at start_s, and all after it."""
    # A seek may land late, or on a frame that cannot be decoded alone: then step further back.
    for lead_s in (0, 5, 30, 300, start_s):
        seeks = source.regular and lead_s < start_s
        with open_media(source.path) as container:
            if (stream := picture_stream(container)) is None:
                return
            stream.cctx.thread_type = "AUTO"
            reader = Reader(container, stream, source.origin_s if seeks else None)
            if seeks:
                try:
                    reader.seek(start_s - lead_s)
                except av.FFmpegError:
                    continue
            frames, showing, following, whole = iter(reader), None, [], not seeks
            for time_s, frame in frames:
                if time_s > start_s + 1e-6:
                    following.append((time_s, frame))
                    break
                showing, whole = (time_s, frame), whole or frame.key_frame
            if whole:
                yield from chain([showing] if showing else [], following, frames)
                return
