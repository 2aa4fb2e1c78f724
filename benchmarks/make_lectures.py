"""Generates lectures with slides and subtitles, a few of them spoken instead, and questions about them.

The filler is the Python reference that ships with the interpreter. Speech needs espeak-ng.
"""

import argparse
import io
import random
import re
import subprocess
import tomllib
import wave
from fractions import Fraction
from pathlib import Path
from pydoc_data.topics import topics as reference

import av
import numpy as np
from harness import write_lines
from PIL import Image, ImageDraw, ImageFont

from momentsearch.core.transcripts import Line, formatted

SIZE, SOUND_RATE, WORDS_A_SECOND = (960, 540), 22_050, 2.2
LECTURE_S, SPOKEN_S, SLIDE_S = 1800, 150, 120


def filler() -> list[str]:
    paragraphs = dict.fromkeys(" ".join(p.split()) for text in reference.values() for p in text.split("\n\n"))
    prose = [re.sub(r'["*]', "", p) for p in paragraphs if re.match(r"[A-Z].{80,}\.$", p) and "==" not in p]
    return [sentence for paragraph in prose for sentence in re.split(r"(?<=\.) (?=[A-Z])", paragraph)]


def spoken(text: str) -> np.ndarray:
    sound = subprocess.check_output(["espeak-ng", "-v", "en-us", "-s", "150", "--stdout"], input=text.encode())
    with wave.open(io.BytesIO(sound)) as file:
        return np.frombuffer(file.readframes(len(sound)), np.int16)


def slide(bullets: list[str]) -> av.VideoFrame:
    draw = ImageDraw.Draw(picture := Image.new("RGB", SIZE, "white"))
    for number, text in enumerate(bullets):
        draw.text((50, 40 + 90 * number), text, "navy", ImageFont.load_default(28 if number else 42))
    return av.VideoFrame.from_image(picture)


def write_lecture(path: Path, lines: list[Line], sounds: list[np.ndarray]) -> None:
    with av.open(path, "w") as output:
        picture = output.add_stream("libx264", 1, {"preset": "ultrafast", "g": "60"}, width=SIZE[0], height=SIZE[1])
        voice = output.add_stream("aac", SOUND_RATE, {"b": "48000"}, layout="mono") if sounds else None
        bullets: list[str] = []
        for second in range(int(lines[-1].end_s) + 1):
            if second % (SLIDE_S // 4) == 0:
                words = next((line for line in lines if line.end_s > second), lines[-1]).text.split()
                bullets = [*bullets, " ".join(words[:6])] if second % SLIDE_S else [" ".join(words[:4])]
                frame = slide(bullets).reformat(format="yuv420p")
            frame.pts, frame.time_base = second, Fraction(1)
            output.mux(picture.encode(frame))
        output.mux(picture.encode())
        if voice:
            sound = av.AudioFrame.from_ndarray(np.concatenate(sounds)[None], format="s16", layout="mono")
            sound.sample_rate, sound.pts = SOUND_RATE, 0
            output.mux([*voice.encode(sound), *voice.encode()])
    if not sounds:
        path.with_suffix(".en.vtt").write_text(formatted(lines, "vtt"))


def make_lectures(folder: Path, hours: float = 10, seed: int = 0) -> None:
    topics = tomllib.loads(Path(__file__).with_name("lecture_topics.toml").read_text())["topics"]
    (chance := random.Random(seed)).shuffle(topics)
    lengths_s, prose, truths = [SPOKEN_S] * 2 + [LECTURE_S] * round(hours * 3600 / LECTURE_S), filler(), []
    (folder / "videos").mkdir(parents=True)
    for number, length_s in enumerate(lengths_s):
        own, name = topics[number :: len(lengths_s)], f"lecture_{number:02}.mp4"
        due_s = sorted(chance.uniform(0, 0.7 * length_s) for _ in own)
        lines, sounds, at_s, place = list[Line](), [], 0.0, chance.randrange(len(prose))
        while at_s < length_s or own:
            planted = own.pop() if due_s and at_s > due_s[0] and due_s.pop(0) else None
            start_s, place = at_s, place + 1
            for text in re.split(r"(?<=\.) ", planted[1]) if planted else [prose[place % len(prose)]]:
                sounds += [spoken(text)] if length_s == SPOKEN_S else []
                seconds = len(sounds[-1]) / SOUND_RATE if sounds else len(text.split()) / WORDS_A_SECOND
                lines.append(Line(at_s, at_s := at_s + seconds, text))
            if planted:
                truths.append({"query": planted[2], "moments": [{"video": name, "start_s": start_s, "end_s": at_s}]})
        write_lecture(folder / "videos" / name, lines, sounds)
    write_lines(folder / "queries.jsonl", truths)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path)
    arguments.add_argument("--hours", type=float, default=10)
    arguments.add_argument("--seed", type=int, default=0)
    make_lectures(**vars(arguments.parse_args()))
