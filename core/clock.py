"""Clock times, hours and weekdays as people type them, and the filter that they make."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache, lru_cache

from momentsearch.core.errors import UsageError
from momentsearch.core.spans import Span, joined

_DAY_S = 86_400
_DAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": _DAY_S, "w": 7 * _DAY_S}
_UNIT = r"(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)"
_AGO = re.compile(rf"(\d{{1,6}}(?:\.\d+)?|an?) ?{_UNIT}(?: ago)?")
_TIME_OF_DAY = re.compile(r"(\d\d?)(?:[:.h]?(\d\d))?(?::(\d\d))?h? ?(?:([ap])\.?m\.?)?")
_RANGE = re.compile(r"\s*(?:[-–—]|\bto\b|\.\.)\s*")


@cache
def zone_named(name: str) -> tzinfo:
    """An IANA name in any case, or an offset such as +01:00. Empty means this machine's zone."""
    import difflib
    import zoneinfo

    if not name:
        from tzlocal import get_localzone

        return get_localzone()
    if offset := re.fullmatch(r"(?:UTC|GMT)?([-+])(\d|1[0-4]|0\d)(?::?([0-5]\d))?", name, re.IGNORECASE):
        return datetime.strptime(f"{offset[1]}{offset[2]:0>2}{offset[3] or '00'}", "%z").tzinfo or UTC
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        known = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    if (folded := name.strip().lower().replace(" ", "_")) in known:
        return zoneinfo.ZoneInfo(known[folded])
    nearest = [zone for zone in known if zone.endswith(f"/{folded}")] or difflib.get_close_matches(folded, known, 1, 0)
    raise UsageError(f"There is no time zone '{name}'; the nearest name is {known[nearest[0]]}.")


def iso(instant: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(round(instant, 3), zone).isoformat(timespec="milliseconds").replace(".000", "")


def seconds_in(number: str, unit: str) -> float:
    return (1 if number.isalpha() else float(number)) * _UNITS_S[unit[0].lower()]


def parse_instant(given: str | datetime, zone: tzinfo, now: float, *, is_end: bool = False) -> float:
    """Seconds since 1970. A day alone means its start or, for an end, all of it."""
    if isinstance(given, datetime):
        return given.replace(tzinfo=given.tzinfo or zone).timestamp()
    text = " ".join(given.lower().replace(" at ", " ").split())
    text = re.sub(r"(?:12 )?(noon|midnight)", lambda match: "12:00" if match[1] == "noon" else "0:00", text)
    text = re.sub(r"(?:utc|gmt)(?=[-+]\d)", "", text)
    if text == "now" or (ago := _AGO.fullmatch(text)):
        return now if text == "now" or not ago else now - seconds_in(*ago.groups())
    today = datetime.fromtimestamp(now, zone).replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
    day, _, rest = text.removeprefix("last ").partition(" ")
    if day in ("today", "yesterday"):
        today, text = today - timedelta(day == "yesterday"), rest
    elif (weekday := _weekday(day)) is not None and (not rest or _TIME_OF_DAY.fullmatch(rest)):
        today, text = today - timedelta((today.weekday() - weekday) % 7 or 7 * text.startswith("last")), rest
    if not given.strip() or (text.isdigit() and len(text) < 8):
        raise UsageError(f"'{given}' is not a time; write one such as 2026-03-09 08:00, yesterday 10pm or 2 hours ago.")
    if _TIME_OF_DAY.fullmatch(text):
        local = today + timedelta(seconds=parse_time_of_day(text))
    elif text:
        local = _parsed(given, re.sub(r"(?<= )(\d\d?)\.(\d\d)$", r"\1:\2", text), today)[is_end]
    else:
        local = today + timedelta(is_end)
    # In the repeated autumn hour, a start takes the first and an end the second, so neither hour is lost.
    return local.replace(tzinfo=local.tzinfo or zone, fold=is_end).timestamp()


@lru_cache(maxsize=64)
def _parsed(given: str, text: str, today: datetime) -> tuple[datetime, datetime]:
    """Where the named month, day or instant begins and ends."""
    from dateutil import parser
    from dateutil.relativedelta import relativedelta

    def no_abbreviations(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise UsageError(f"'{name}' can mean several zones; write an offset such as +01:00, or leave it out.")
        return offset

    try:
        year_first = bool(re.match(r"\d{4}", text))
        # Whatever differs between readings with different defaults was not typed.
        plain, other = datetime(today.year, 1, 1), datetime(today.year - 4, 3, 2, 1)
        readings = [
            parser.parse(text.upper(), default=default, dayfirst=swap, tzinfos=no_abbreviations)
            for default, swap in ((plain, False), (plain, not year_first), (other, False))
        ]
        if readings[0].month != readings[2].month:  # a time of today, with an offset
            readings = [reading.replace(today.year, today.month, today.day) for reading in readings]
            if re.search(r"[a-z]{3}", text.replace("utc", "")) or ":" not in text:
                raise ValueError
        if not 1970 <= readings[0].year < 2200:
            raise ValueError
    except UsageError:
        raise
    except (ValueError, OverflowError) as error:
        raise UsageError(f"'{given}' is not a time; write one such as 2026-03-09 08:00 or yesterday 10pm.") from error
    if readings[0] != readings[1]:
        raise UsageError(f"'{given}' could be {readings[0]:%d %B} or {readings[1]:%d %B}; write it as YYYY-MM-DD.")
    start, probe = readings[0], readings[2]
    whole_month, whole_day = start.day != probe.day, start.hour != probe.hour
    if start.year != probe.year and start.date() > today.date():  # footage lies in the past
        start -= relativedelta(years=1)
    return start, start + (relativedelta(months=1) if whole_month else timedelta(whole_day))


def parse_time_of_day(text: str) -> int:
    """Seconds after midnight."""
    plain = text.strip().lower().replace("noon", "12").replace("midnight", "0")
    if match := _TIME_OF_DAY.fullmatch(plain):
        hour, minute, second = (int(part or 0) for part in match.groups()[:3])
        if match[4] and 1 <= hour <= 12:
            hour = hour % 12 + 12 * (match[4] == "p")
        if max(minute, second) < 60 and (total := 3600 * hour + 60 * minute + second) <= _DAY_S:
            return total % _DAY_S
    raise UsageError(f"'{text}' is not a time of day; write one such as 22:00 or 10pm.")


def parse_hours(text: str) -> tuple[int, int]:
    if len(ends := _RANGE.split(text.strip())) != 2:
        raise UsageError(f"'{text}' is not a range of hours; write one such as 22:00-06:00.")
    if "m" in ends[1].lower()[-2:] and ends[0].replace(":", "").isdigit() and parse_time_of_day(ends[0]) < 13 * 3600:
        raise UsageError(f"In '{text}', {ends[0]} could be am or pm; write which.")
    return parse_time_of_day(ends[0]), parse_time_of_day(ends[1])


def parse_weekdays(text: str) -> frozenset[int]:
    days: set[int] = set()
    plain = re.sub(r"week(day|end)s?", lambda match: "mon-fri" if match[1] == "day" else "sat-sun", text.lower())
    for part in _RANGE.sub("-", plain).replace(",", " ").replace(" and ", " ").split() or [""]:
        first, last = _weekday(part.partition("-")[0]), _weekday(part.rpartition("-")[2])
        if first is None or last is None:
            raise UsageError(f"'{part}' is not a weekday; write days such as mon-fri, sat,sun or weekend.")
        days |= {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    return frozenset(days)


def _weekday(text: str) -> int | None:
    stem = text.rstrip(",.").removesuffix("s")
    return next((number for number, name in enumerate(_DAYS) if len(stem) > 1 and name.startswith(stem)), None)


@dataclass(frozen=True, slots=True)
class TimeFilter:
    """In one zone."""

    zone: tzinfo
    since: float | None = None
    until: float | None = None
    hours: tuple[int, int] | None = None
    weekdays: frozenset[int] | None = None

    def within(self, start: float, duration_s: float) -> list[Span]:
        """The parts of a recording that pass, in seconds from its start."""
        first = start if self.since is None else max(start, self.since)
        last = start + duration_s if self.until is None else min(start + duration_s, self.until)
        return joined(Span(a - start, b - start) for a, b in self.pieces(first, last) if b - a > 1e-6)

    def pieces(self, at: float, last: float) -> Iterator[tuple[float, float]]:
        """The stretches between two instants that pass the hours and weekdays."""
        if self.hours is None and self.weekdays is None:
            yield at, last
            return
        opens, closes = self.hours or (0, 0)
        while at < last:
            local = datetime.fromtimestamp(whole := int(at), self.zone)
            second = 3600 * local.hour + 60 * local.minute + local.second
            # Offsets and days change only on the quarter hour.
            until = whole + min(900 - whole % 900, *((edge - second - 1) % _DAY_S + 1 for edge in (opens, closes)))
            in_hours = (second - opens) % _DAY_S <= (closes - opens - 1) % _DAY_S
            if in_hours and (self.weekdays is None or local.weekday() in self.weekdays):
                yield at, min(until, last)
            at = until
