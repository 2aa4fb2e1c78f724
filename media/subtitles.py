"""Reads subtitles, beside a video or inside it, through FFmpeg's demuxers."""

import html
import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import av
from av.container import InputContainer

from momentsearch.core.errors import MediaError, UsageError
from momentsearch.core.facts import Source
from momentsearch.core.files import read_text
from momentsearch.core.times import parse_position
from momentsearch.core.transcripts import Line
from momentsearch.media.container import open_media, text_streams

DEMUXERS = {".srt": "srt", ".vtt": "webvtt", ".ass": "ass", ".ssa": "ass", ".sbv": "subviewer"}
_LARGEST = 50 << 20

_STAMP = r"(-?)(?:(\d+):)?(\d+):(\d+)(?:[,.](\d+))?"
_SRT_TIMES = re.compile(rf"^[ \t]*{_STAMP}[ \t]*-+>[ \t]*{_STAMP}.*$", re.MULTILINE)
_TAGS = re.compile(r"\{\\p[1-9][^}]*\}[^{]*|\{[^}]*\}|</?[a-zA-Z\d][^<>]*>")
_MPEG_WRAP_S = 2**33 / 90_000


def read_subtitle_file(path: Path, origin_s: float = 0) -> list[Line]:
    """`origin_s`, the video's first timestamp, matters only to HLS subtitles."""
    try:
        if path.stat().st_size > _LARGEST:
            raise UsageError(f"it is larger than {_LARGEST >> 20} MB")
        text = read_text(path).strip()
        demuxer = "webvtt" if text.startswith("WEBVTT") else "srt" if "-->" in text else DEMUXERS[path.suffix.lower()]
        if demuxer == "srt":
            text = _SRT_TIMES.sub(_standard_times, text)
        with av.open(BytesIO(f"{text}\n\n".encode()), "r", format=demuxer) as container:
            lines = _lines(container, container.streams.subtitles[0], 0)
    except (UsageError, OSError, av.FFmpegError) as error:
        raise MediaError(f"{path.name} cannot be read as subtitles: {str(error).rstrip('.')}.") from error
    if not lines:
        raise MediaError(f"{path.name} holds no cue with words.")
    return _unmapped(lines, text, origin_s)


def embedded_subtitles(source: Source) -> Iterator[list[Line]]:
    """The lines of each text track."""
    with open_media(source.path) as container:
        count = len(text_streams(container))
    for index in range(count):
        with open_media(source.path) as container:
            yield _lines(container, text_streams(container)[index], source.origin_s or 0)


def _standard_times(match: re.Match[str]) -> str:
    """FFmpeg wants hours and milliseconds, and reads a negative time as positive."""
    stamps = []
    for minus, hours, minutes, seconds, fraction in match.groups()[:5], match.groups()[5:]:
        stamps.append("0:0:0,000" if minus else f"{hours or 0}:{minutes}:{seconds},{(fraction or ''):0<3.3}")
    return " --> ".join(stamps) if stamps[1] != "0:0:0,000" else "0:0:0,000 --> 0:0:0,001"


def _lines(container: InputContainer, stream: av.stream.Stream, origin_s: float) -> list[Line]:
    lines, before, before_end_s = [], list[str](), -1.0
    for packet in container.demux(stream):
        if not packet.size or packet.pts is None or not packet.time_base:
            continue
        start_s = float(packet.pts * packet.time_base) - origin_s
        end_s = start_s + float((packet.duration or 0) * packet.time_base)
        try:
            events = [getattr(part, "ass", b"").decode(errors="replace") for part in packet.decode()]
        except av.FFmpegError:
            continue
        text = "\n".join(_TAGS.sub("", event.split(",", 8)[-1].replace("\\{", "(")) for event in events)
        plain = html.unescape(re.sub(r"\\[Nn]", "\n", text).replace("\\h", " ").replace("\u2060", ""))
        rows = [" ".join(row.split()) for row in plain.splitlines() if row.strip()]
        # Rolling captions show the last line again above each new one.
        rolls = start_s - before_end_s < 0.05 and rows[:1] == before[-1:] and (len(rows) > 1 or end_s - start_s < 0.1)
        if (fresh := " ".join(rows[rolls:])) and end_s > max(start_s, 0) + 0.005:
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
