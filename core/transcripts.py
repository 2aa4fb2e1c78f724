"""Timed words: what is said in a video, or shown on its screen."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

WordSource = Literal["speech", "screen"]
WORD_SOURCES: tuple[WordSource, ...] = "speech", "screen"

SPACELESS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces."""

_SPACED_OUT = re.compile(f"(?<=[{SPACELESS}，、]) (?=[{SPACELESS}])")
_SENTENCE_END = re.compile(r"(?<=[.!?؟…])(?<!\bMr\.)(?<!\bDr\.)(?<!\be\.g\.)(?<!\bi\.e\.)\s+|(?<=[。！？])")
# Speech runs on, and automatic captions have no full stops: past so many characters, a lesser break ends a sentence.
_LONG_SENTENCE, _LONGEST_SENTENCE = 160, 280
_CUE_ROW = 42
_PAUSE_S, _BREATH_S = 2.0, 0.4


@dataclass(frozen=True, slots=True)
class Line:
    start_s: float
    end_s: float
    text: str
    group: int = 0
    """The number of its slide, or of its subtitle track."""


def sentences(lines: Iterable[Line]) -> list[Line]:
    """Cues or single words, cut and joined so that each line is a sentence."""
    joined: list[Line] = []
    for part in (part for line in lines for part in _cut(line)):
        if joined and _goes_on(last := joined[-1], part.start_s - last.end_s):
            joined[-1] = Line(
                last.start_s, max(last.end_s, part.end_s), _SPACED_OUT.sub("", f"{last.text} {part.text}")
            )
        else:
            joined.append(part)
    return joined


def _goes_on(line: Line, pause_s: float) -> bool:
    if _SENTENCE_END.search(f"{line.text} ", len(line.text)) or len(line.text) >= _LONGEST_SENTENCE:
        return False
    return pause_s < _PAUSE_S if len(line.text) < _LONG_SENTENCE else pause_s < _BREATH_S and line.text[-1] not in ",;:"


def _cut(line: Line) -> Iterator[Line]:
    return _shared_out(line, [part for part in _SENTENCE_END.split(line.text) if part.strip()])


def _as_cues(lines: Iterable[Line]) -> Iterator[Line]:
    """Sentences cut into subtitles of at most two rows."""
    for line in lines:
        rows = textwrap.wrap(line.text, _CUE_ROW, break_on_hyphens=False)
        yield from _shared_out(line, ["\n".join(rows[first : first + 2]) for first in range(0, len(rows), 2)])


def _shared_out(line: Line, parts: list[str]) -> Iterator[Line]:
    """The line's time, by letters."""
    start_s, per_letter_s = line.start_s, (line.end_s - line.start_s) / max(sum(map(len, parts)), 1)
    for part in parts:
        yield Line(round(start_s, 3), round(start_s := start_s + len(part) * per_letter_s, 3), part.strip())


def exported(lines: Iterable[Line], kind: str, *, chapters: bool) -> str:
    """As a user saves them: only subtitles are cut to fit a screen."""
    return formatted(lines if chapters or kind == "txt" else _as_cues(lines), kind)


def formatted(lines: Iterable[Line], kind: str) -> str:
    """As srt, vtt or txt."""
    if kind == "txt":
        return "".join(f"{line.text}\n" for line in lines)
    mark, cues = "," if kind == "srt" else ".", ["WEBVTT\n"] * (kind == "vtt")
    for number, line in enumerate(lines, 1):
        text = line.text.replace("-->", "->")
        if kind == "vtt":
            text = text.replace("&", "&amp;").replace("<", "&lt;")
        cues.append(f"{number}\n{_stamp(line.start_s, mark)} --> {_stamp(line.end_s, mark)}\n{text}\n")
    return "\n".join(cues)


def _stamp(seconds: float, mark: str) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{mark}{milliseconds:03}"
