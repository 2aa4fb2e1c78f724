"""Reads subtitles, beside a video or inside it."""

import html
import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import pairwise
from pathlib import Path

import av
from av.container import InputContainer

from momentsearch.core.errors import MediaError, UsageError
from momentsearch.core.facts import Source
from momentsearch.core.files import read_text
from momentsearch.core.times import parse_position
from momentsearch.core.transcripts import Line
from momentsearch.media.container import open_media, text_streams

SUBTITLE_SUFFIXES = frozenset({".srt", ".vtt", ".ass", ".ssa", ".sbv"})
_LARGEST = 50 << 20

_STAMP = r"(-?)(?:(\d{1,4}):)?(\d{1,4}):(\d\d?)(?:[,.](\d{1,9}))?"
_ARROW = re.compile(rf"^[ \t]*{_STAMP}[ \t]*(?:-{{1,3}}>|[–—]>|→)[ \t]*{_STAMP}.*$", re.MULTILINE)
_COMMA = re.compile(rf"^[ \t]*{_STAMP} ?, ?{_STAMP}[ \t]*$", re.MULTILINE)  # SBV
_KNOWN_TAG = r"</?(?:[bius]|[cv](?:[. ][^<>]*)?|(?:font|span|lang|ruby|rt|em|strong)\b[^<>]*|[\d:.]{8,})>"
_MARKUP = re.compile(rf"\{{(?:\\|[A-Z]:)[^{{}}]*\}}|{_KNOWN_TAG}|</\w+>|(?<!\w)<\w\w+(?: \w+=[^<>]*)?>", re.IGNORECASE)
_ASS_MARKUP = re.compile(r"\{\\p[1-9][^{}]*\}[^{]*|\{[^{}]*\}")
_MPEG_WRAP_S = 2**33 / 90_000

Cue = tuple[float, float, str]


def read_subtitle_file(path: Path, origin_s: float = 0) -> list[Line]:
    """`origin_s`, the video's first timestamp, matters only to HLS subtitles."""
    try:
        if path.stat().st_size > _LARGEST:
            raise UsageError(f"it is larger than {_LARGEST >> 20} MB")
        if re.search(r"^\[Events\]", text := read_text(path).strip(), re.MULTILINE):
            with av.open(BytesIO(f"{text}\n".encode()), "r", format="ass") as container:
                lines = _lines(_demuxed(container, container.streams.subtitles[0], 0))
        else:
            lines = _unmapped(_lines(_cues(text)), text, origin_s)
    except (UsageError, OSError, av.FFmpegError) as error:
        raise MediaError(f"{path.name} cannot be read as subtitles: {str(error).rstrip('.')}.") from error
    if not lines:
        raise MediaError(f"{path.name} holds no cue with words.")
    return lines


def embedded_subtitles(source: Source) -> Iterator[list[Line]]:
    """The lines of each text track."""
    with open_media(source.path) as container:
        count = len(text_streams(container))
    for index in range(count):
        with open_media(source.path) as container:
            yield _lines(_demuxed(container, text_streams(container)[index], source.origin_s or 0))


def _cues(text: str) -> Iterator[Cue]:
    """SRT, WebVTT or SBV, by their timing lines. FFmpeg's readers silently drop all that follows a stray blank line."""
    timings = [*_ARROW.finditer(text)] or [*_COMMA.finditer(text)]
    for timing, following in pairwise([*timings, None]):
        assert timing
        rows = text[timing.end() + 1 : following.start() if following else None].splitlines()
        # The line above a timing is that cue's number or id.
        if (
            following
            and following.re is _ARROW
            and rows
            and (rows[-1].strip().isdigit() or not "".join(rows[-2:-1] or "x").strip())
        ):
            rows.pop()
        body = re.split(r"(?:\A|\n)[ \t]*\n(?:NOTE|STYLE|REGION)\b", "\n".join(rows))[0]
        yield _seconds(*timing.groups()[:5]), _seconds(*timing.groups()[5:]), _without_markup(body)


def _seconds(minus: str, hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return (-1 if minus else 1) * (3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}"))


def _without_markup(text: str) -> str:
    """Only what is known to be a tag, or is closed as one: "x<y and y>z" is what a lecturer said."""
    for name in {*re.findall(r"</(\w+)>", text)[:20]}:
        text = re.sub(rf"<{name}\b[^<>]*>", "", text)
    return html.unescape(_MARKUP.sub("", re.sub(r"<br ?/?>|\\N", "\n", text)).replace("\\h", " "))


def _demuxed(container: InputContainer, stream: av.stream.Stream, origin_s: float) -> Iterator[Cue]:
    is_plain = stream.cctx is not None and stream.cctx.codec.canonical_name in ("subrip", "webvtt", "text")
    for packet in container.demux(stream):
        if not packet.size or packet.pts is None or not packet.time_base:
            continue
        start_s = packet.pts * float(packet.time_base) - origin_s
        if is_plain:
            text = _without_markup(bytes(packet).decode(errors="replace"))
        else:
            try:
                events = [getattr(part, "ass", b"").decode(errors="replace") for part in packet.decode()]
            except av.FFmpegError:
                continue
            text = "\n".join(_ASS_MARKUP.sub("", event.split(",", 8)[-1].replace("\\{", "(")) for event in events)
            text = _without_markup(text.replace("\\n", "\n").replace("\u2060", ""))
        yield start_s, start_s + (packet.duration or 0) * float(packet.time_base), text


def _lines(cues: Iterable[Cue]) -> list[Line]:
    lines, before, before_end_s = [], list[str](), -1.0
    for start_s, end_s, text in cues:
        rows = [" ".join(row.split()) for row in text.splitlines() if row.strip()]
        # Rolling captions show the last lines again above each new one, and alone for an instant in between.
        most = min(len(before), len(rows) - (end_s - start_s >= 0.1), 4) if abs(start_s - before_end_s) < 0.05 else 0
        rolled = next((count for count in range(most, 0, -1) if rows[:count] == before[-count:]), 0)
        if (fresh := " ".join(rows[rolled:])) and end_s > max(start_s, 0) + 0.005:
            lines.append(Line(round(max(start_s, 0), 3), round(end_s, 3), fresh))
        before, before_end_s = rows, end_s
    return sorted(lines, key=lambda line: line.start_s)


def _unmapped(lines: list[Line], text: str, origin_s: float) -> list[Line]:
    """HLS ties a cue time to a 33-bit timestamp of the video."""
    header = re.search(r"^X-TIMESTAMP-MAP=.*", text[:1000], re.MULTILINE)
    local, ticks = (re.search(rf"{name}:([\d:.]+)", header[0] if header else "") for name in ("LOCAL", "MPEGTS"))
    if not (local and ticks and origin_s):
        return lines
    shift_s = parse_position(ticks[1]) / 90_000 - parse_position(local[1]) - origin_s
    starts_s = [(line.start_s + shift_s) % _MPEG_WRAP_S for line in lines]
    return [Line(at, at + line.end_s - line.start_s, line.text) for at, line in zip(starts_s, lines, strict=True)]
