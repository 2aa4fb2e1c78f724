"""Footage whose answer is known: scenes of one colour each, which the tiny model can name."""

from fractions import Fraction

import av
import numpy as np

COLOURS = {
    "red": (220, 30, 30),
    "green": (30, 200, 40),
    "blue": (30, 50, 220),
    "yellow": (230, 220, 40),
    "purple": (150, 40, 190),
    "orange": (240, 130, 20),
    "white": (240, 240, 240),
    "grey": (110, 110, 110),
}


def film(path, *scenes, rate=5, size=(96, 64), first_s=0, dropped_s=(0, 0), **options):
    """Scenes are (colour, seconds)."""
    colours = [COLOURS[colour] for colour, seconds in scenes for _ in range(round(seconds * rate))]
    frames = (
        (first_s + number / rate, np.full((size[1], size[0], 3), colour, np.uint8))
        for number, colour in enumerate(colours)
        if not dropped_s[0] <= number / rate < dropped_s[1]
    )
    return write(path, frames, rate=rate, size=size, **options)


def write(path, frames, *, rate, size, codec="libx264", sound=None, container_options=None, metadata=None, **options):
    """Frames are (time_s, pixels). Sound is (start_s, samples at 16 kHz)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", container_options=container_options) as output:
        output.metadata.update(metadata or {})
        # With more threads, an encoder that holds a bit rate writes another film each time.
        defaults = {"g": str(2 * rate), "threads": "1"} | ({"preset": "ultrafast"} if codec.startswith("libx") else {})
        defaults |= {"x265-params": "log-level=none"} if codec == "libx265" else {}
        stream = output.add_stream(codec, rate, defaults | options, width=size[0], height=size[1], pix_fmt="yuv420p")
        voice = output.add_stream("aac", 16000, {"b": "32000"}, layout="mono") if sound else None
        for time_s, pixels in frames:
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = round(time_s * rate), Fraction(1, rate)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
        if sound:
            _mux_sound(output, voice, *sound)
    return path


def recording(path, samples):
    """Sound alone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w") as output:
        _mux_sound(output, output.add_stream("aac", 16000, {"b": "32000"}, layout="mono"), 0, samples)
    return path


def tone(seconds):
    return (0.3 * np.sin(np.arange(round(16000 * seconds)) * 2 * np.pi * 440 / 16000)).astype(np.float32)


def _mux_sound(output, stream, start_s, samples):
    frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
    frame.sample_rate, frame.pts, frame.time_base = 16000, round(start_s * 16000), Fraction(1, 16000)
    output.mux([*stream.encode(frame), *stream.encode()])


def colour_of(pixels):
    mean = np.asarray(pixels, float).reshape(-1, 3).mean(0)
    return min(COLOURS, key=lambda name: np.abs(mean - COLOURS[name]).sum())


def colours_in(path):
    """Each frame's time and colour."""
    with av.open(f"file:{path}") as container:
        return [(frame.time, colour_of(frame.to_ndarray(format="rgb24"))) for frame in container.decode(video=0)]


def camera(path, seconds, *things, rate=5, size=(480, 270), disturb=None, **options):
    """A fixed camera on a grey yard. Things are (colour, start_s, end_s, box)."""
    random, (width, height) = np.random.default_rng(0), size
    yard = 110 + random.normal(0, 4, (height // 10, width // 10, 1)).repeat(10, 0).repeat(10, 1).repeat(3, 2)
    noise = random.normal(0, 2, (2 * height, width, 1))

    def frame(time_s):
        pixels = yard.copy()
        for colour, start_s, end_s, (x0, y0, x1, y1) in things:
            if start_s <= time_s < end_s:
                pixels[round(y0 * height) : round(y1 * height), round(x0 * width) : round(x1 * width)] = COLOURS[colour]
        if disturb:
            disturb(pixels, time_s)
        return (pixels + noise[random.integers(height) :][:height]).clip(0, 255).astype(np.uint8)

    return write(path, ((n / rate, frame(n / rate)) for n in range(seconds * rate)), rate=rate, size=size, **options)
