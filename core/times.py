"""Times as people type them."""

import re

from momentsearch.core.errors import UsageError

_POSITION = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?|\.\d+)\s*(?:s|sec|secs|seconds)?", re.IGNORECASE)


def parse_position(given: object) -> float:
    """Seconds into a file, from 75.5, 75,5, 1:15.5 or 0:01:15.5."""
    text = str(given).strip()
    if not (match := _POSITION.fullmatch(text)):
        raise UsageError(f"'{text}' is not a time; write seconds, m:ss or h:mm:ss.")
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups())
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise UsageError(f"'{text}' could be {seconds:g} or {seconds * 1000:g} seconds; write it without the comma.")
    if (match[2] and seconds >= 60) or (match[1] and minutes >= 60):
        raise UsageError(f"'{text}' is not a time; minutes and seconds stop at 59.")
    return 3600 * hours + 60 * minutes + seconds
