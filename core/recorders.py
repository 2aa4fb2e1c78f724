"""Reads a recording's start from its path, as recorders write it."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache

_YEAR, _MONTH, _DAY = r"(?P<Y>(?:19|20)\d\d)", r"(?P<m>0[1-9]|1[0-2])", r"(?P<d>0[1-9]|[12]\d|3[01])"
_HOUR, _MINUTE, _SECOND = r"(?P<H>[01]\d|2[0-3])", r"(?P<M>[0-5]\d)", r"(?P<S>[0-5]\d)"
_DATE = rf"(?<!\d){_YEAR}(?P<dash>[-_./]?){_MONTH}(?P=dash){_DAY}"
_TIME = (
    rf"{_HOUR}(?P<colon>[-_.:h ]?){_MINUTE}(?:(?:(?P=colon)|m){_SECOND}(?:\.?(?P<f>\d{{3}}))?)?(?!\d|p\b|x\d)"
    r"(?:(?P<z>Z(?![a-z])|(?<=T\d{6})[-+]\d{4}(?!\d)|(?<=T\d\d:\d\d:\d\d)-[01]\d:[03]0|"
    r"\+[01]\d:?[03]0)|\s?(?P<p>[AaPp])[Mm](?![a-z]))?"
)
_IN_NAME = r"(?=[^/]*$)"

_LAYOUTS = [
    # Frigate: 2026-03-09/08/yard/05.30.mp4, in UTC
    rf"{_DATE}/{_HOUR}/(?P<camera>[^/]+)/{_MINUTE}\.{_SECOND}(?P<z>)\.mp4$",
    # Hikvision, Reolink, Axis, Blue Iris, Dahua exports and most others: the date and time together in the name
    rf"{_IN_NAME}{_DATE}(?:[-_. T]{{0,3}}| at ){_TIME}",
    rf"{_IN_NAME}(?<!\d)(?P<either>\d\d?)(?P<dash>[-_.])(?P<other>\d\d?)(?P=dash){_YEAR}[-_. T,]{{1,3}}{_TIME}",
    rf"{_IN_NAME}(?<!\d)(?P<either>\d\d)(?P<other>\d\d){_YEAR}[-_. T]{_TIME}",
    # ZoneMinder's deep storage: 26/03/09/08/05/30/123-video.mp4
    rf"/(?P<y>\d\d)/{_MONTH}/{_DAY}/{_HOUR}/{_MINUTE}/{_SECOND}/[^/]+$",
    # Dahua cards and FTP, motionEye: the date in a folder, and the time at the start of the name
    rf"{_DATE}/(?:[^/]+/)*(?=\d\d[-_.]?\d\d[-_.]?\d\d(?!\d|-video)){_TIME}[^/]*$",
    # Seconds or milliseconds since 1970
    rf"{_IN_NAME}(?<![\da-z])(?P<s>1[3-9]\d{{8}})(?P<f>\d{{3}})?(?![\da-z])",
]
_BUILT_IN = [re.compile(layout) for layout in _LAYOUTS]
_FIELDS = {
    "%Y": _YEAR,
    "%y": r"(?P<y>\d\d)",
    **{f"%{name}": rf"(?P<{name}>\d\d?)" for name in "mdHMS"},
    "%f": r"(?P<f>\d+)",
    "%p": r"(?P<p>[AaPp])[Mm]",
    "%s": r"(?P<s>\d{10})",
    "%z": r"(?P<z>Z|[-+]\d\d:?\d\d)",
    "{camera}": r"(?P<camera>[^/]+?)",
    "*": r"[^/]*?",
}


@dataclass(frozen=True, slots=True)
class Named:
    start: datetime | None = None
    """Without a zone, unless the name gives one."""
    camera: str | None = None
    doubt: str | None = None
    channel: str = ""
    """What the file's name says before the time. Recorders put several channels in one folder."""


def read_path(path: str, pattern: str = "") -> Named:
    path = path.replace("\\", "/")
    for layout in [compile_pattern(pattern), *_BUILT_IN] if pattern else _BUILT_IN:
        if match := layout.search(path):
            fields = {name: text for name, text in match.groupdict().items() if text is not None}
            if layout in _BUILT_IN and "H" in fields and not ("S" in fields or fields.get("colon") or "p" in fields):
                continue  # four bare digits after a date are as often a counter or a resolution
            if "either" in fields:
                first, second = int(fields["either"]), int(fields["other"])
                if first != second and max(first, second) <= 12:
                    return Named(doubt=f"day and month could be either way round in '{match[0]}'; set a pattern")
                fields |= {"d": str(max(first, second)), "m": str(min(first, second))}
            try:
                return Named(_start(fields), fields.get("camera"), channel=path[path.rfind("/") + 1 : match.start()])
            except ValueError:
                continue
    return Named()


@cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A user's pattern, such as cam_%d-%m-%Y_%H%M%S. It may match anywhere in the path."""
    parts = re.split(r"(%.|\{camera\}|\*)", pattern)
    if unknown := [part for part in parts[1::2] if part not in _FIELDS]:
        raise ValueError(f"the pattern has {unknown[0]}; it may use {' '.join(_FIELDS)}")
    if "%s" not in parts and not ({"%m", "%d", "%H", "%M"} <= set(parts) and {"%Y", "%y"} & set(parts)):
        raise ValueError("a pattern needs %s, or all of %Y, %m, %d, %H and %M")
    try:
        return re.compile("".join(_FIELDS.get(part) or re.escape(part) for part in parts))
    except re.error as error:
        raise ValueError("a pattern may use each field once; write * for a repeat") from error


def _start(fields: dict[str, str]) -> datetime:
    fraction = timedelta(seconds=float(f"0.{fields.get('f', 0)}"))
    if "s" in fields:
        return datetime.fromtimestamp(int(fields["s"]), UTC) + fraction
    year = int(fields["Y"]) if "Y" in fields else 2000 + int(fields["y"])
    month, day, hour, minute, second = (int(fields.get(name, 0)) for name in "mdHMS")
    if "p" in fields:
        hour = hour % 12 + 12 * (fields["p"] in "Pp")
    return datetime(year, month, day, hour, minute, second, tzinfo=_zone(fields.get("z"))) + fraction


def _zone(text: str | None) -> tzinfo | None:
    if text is None or len(text) < 2:
        return None if text is None else UTC
    return timezone(int(f"{text[0]}1") * timedelta(hours=int(text[1:3]), minutes=int(text[-2:])))
