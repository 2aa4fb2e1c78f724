"""Cuts clips to the frame, as H.264 and AAC in MP4, which plays everywhere."""

import heapq
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from momentsearch.core.errors import Busy
from momentsearch.core.facts import Part
from momentsearch.media.frames import pictures_from
from momentsearch.media.pictures import Scaler, fitted, quarter_turns
from momentsearch.media.sound import sound_between

_TICK = Fraction(1, 90_000)
_SOUND_RATE = 48_000

closing_down = threading.Event()
"""Ends the clips that are being written, which could else keep a stopping server for hours."""


@dataclass(frozen=True, slots=True)
class Quality:
    longest: int
    preset: str
    crf: int
    layout: str = "+faststart"


PREVIEW = Quality(1280, "ultrafast", 25)
FRAGMENT = Quality(1280, "ultrafast", 25, "+empty_moov+default_base_moof+frag_keyframe")
"""For a player that joins short pieces as they come."""
EVIDENCE = Quality(8192, "veryfast", 17)


def write_clip(parts: Sequence[Part], target: Path, quality: Quality) -> None:
    """The parts one after another, at the size of the first."""
    with av.open(f"file:{target}", "w", format="mp4", container_options={"movflags": quality.layout}) as output:
        tracks: list[Iterator[tuple[float, av.Packet]]] = []
        if (first := parts[0].facts).width:
            width, height = fitted((first.width, first.height), quality.longest)
            options = {"preset": quality.preset, "crf": str(quality.crf), "bf": "0"}
            picture = output.add_stream("libx264", 30, options, width=width, height=height, pix_fmt="yuv420p")
            picture.time_base = picture.cctx.time_base = _TICK
            picture.cctx.thread_type = "AUTO"
            tracks.append(_picture_packets(picture, parts))
        if any(part.facts.has_sound for part in parts):
            # FFmpeg's default coder can search for ever where sound follows digital silence.
            sound = output.add_stream("aac", _SOUND_RATE, {"aac_coder": "fast"}, layout="stereo")
            tracks.append(_sound_packets(sound, parts))
        for _, packet in heapq.merge(*tracks, key=lambda timed: timed[0]):
            if closing_down.is_set():
                raise Busy("The server is stopping.")
            output.mux(packet)


def _picture_packets(stream: av.VideoStream, parts: Sequence[Part]) -> Iterator[tuple[float, av.Packet]]:
    scaler, ticks, total_s = Scaler(), [], sum(part.span.length_s for part in parts)  # type: ignore[var-annotated]
    next_tick: dict[int, int] = {}

    def timed(packets: list[av.Packet]) -> Iterator[tuple[float, av.Packet]]:
        for packet in packets:
            tick = packet.pts or 0
            packet.duration = next_tick.pop(tick, max(round(total_s / _TICK), tick + 1)) - tick
            yield float(tick * _TICK), packet

    held: list[av.Packet] = []
    before_s = 0.0
    for part in parts:
        for time_s, frame in pictures_from(part.source, part.span.start_s):
            if time_s >= part.span.end_s - 1e-6:
                break
            tick = round((before_s + max(time_s - part.span.start_s, 0)) / _TICK)
            if ticks:
                tick = next_tick[ticks[0]] = max(tick, ticks[0] + 1)
            ticks[:] = [tick]
            yield from timed(held)  # a packet's length is known only once the next frame is
            if quarter_turns(frame):
                frame = av.VideoFrame.from_ndarray(
                    scaler.upright(frame, stream.cctx.width, stream.cctx.height), format="rgb24"
                )
            frame.pts, frame.time_base, frame.pict_type = tick, _TICK, av.video.frame.PictureType.NONE
            held = stream.encode(frame)
        before_s += part.span.length_s
    yield from timed([*held, *stream.encode(None)])


def _sound_packets(stream: av.AudioStream, parts: Sequence[Part]) -> Iterator[tuple[float, av.Packet]]:
    written = 0
    for part in parts:
        for block in sound_between(part.source, part.span.start_s, part.span.end_s, rate=_SOUND_RATE, layout="stereo"):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block, np.float32), format="fltp", layout="stereo")
            frame.sample_rate, frame.pts = _SOUND_RATE, written
            written += block.shape[1]
            yield from ((written / _SOUND_RATE, packet) for packet in stream.encode(frame))
    yield from ((written / _SOUND_RATE, packet) for packet in stream.encode(None))
