"""Subtitles, slides and a synthetic voice."""

import io
import shutil
import subprocess
import wave

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.signal import resample_poly

from momentsearch.core.transcripts import Line, formatted
from support import unavailable
from support.films import write

TALK = [
    (1, 4, "Good morning, and welcome back."),
    (4, 8, "The homework is due on Friday."),
    (20, 24, "An attacker can simply try every key."),
    (24, 29, "If the key is short, a laptop finds it in an afternoon."),
    (29, 33, "So please hand in your forms at the office."),
    (45, 50, "We met at the café in Zürich."),
    (52, 58, "今天我们讨论机器学习的基本概念。"),
]


def subtitles(path, cues=TALK, encoding="utf-8"):
    path.write_text(formatted([Line(*cue) for cue in cues], path.suffix[1:].lower()), encoding)
    return path


def voice(text):
    """Samples at 16 kHz."""
    if not shutil.which("espeak-ng"):
        unavailable("espeak-ng")
    sound = subprocess.check_output(["espeak-ng", "-v", "en-us", "-s", "140", "--stdout"], input=text.encode())
    with wave.open(io.BytesIO(sound)) as file:
        return resample_poly(np.frombuffer(file.readframes(len(sound)), np.int16) / 2**15, 320, 441).astype(np.float32)


def slides(path, *states, **options):
    """States are (lines, seconds); the first line is the title."""
    pictures = []
    for lines, seconds in states:
        draw = ImageDraw.Draw(picture := Image.new("RGB", (960, 540), "white"))
        for number, text in enumerate(lines):
            draw.text((50, 40 + 90 * number), text, "black", ImageFont.load_default(30 if number else 46))
        pictures += [np.asarray(picture)] * (2 * seconds)
    return write(path, ((n / 2, pixels) for n, pixels in enumerate(pictures)), rate=2, size=(960, 540), **options)
