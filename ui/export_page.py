"""A clip by camera and clock time."""

import re
import time
from urllib.parse import urlencode

import streamlit as st

from momentsearch import Archive
from momentsearch.core.clock import iso, parse_instant
from momentsearch.core.files import printable
from momentsearch.core.spans import duration
from momentsearch.ui.pieces import download, notice

_TIME_ALONE = re.compile(r"[\d:. ]{4,9}(?:[ap]m)?", re.IGNORECASE)


def show(archive: Archive) -> None:
    st.subheader("Export by camera and clock time", anchor=False)
    if not (cameras := {printable(own.camera): own for own in archive.recordings() if own.spans}):
        return notice("No indexed video has a clock time. Export a moment from under the player instead.")
    columns = st.columns(3)
    recording = cameras[columns[0].selectbox("Camera", cameras)]
    first, last = (
        iso(int(at), recording.zone)[:19].replace("T", " ")
        for at in (recording.spans[0].start_s, recording.spans[-1].end_s)
    )
    since, until = (
        columns[1].text_input("From", placeholder=first, max_chars=60),
        columns[2].text_input("Until", placeholder=last, max_chars=60),
    )
    notice(f"Recorded from {first} to {last}, in the zone {recording.zone}.", "quiet")
    if since and until:
        # A time alone is on the last recorded day, or for the end, on the day of the start.
        since = f"{last[:10]} {since}" if _TIME_ALONE.fullmatch(since) else since
        day = iso(parse_instant(since, recording.zone, time.time()), recording.zone)[:10]
        until = f"{day} {until}" if _TIME_ALONE.fullmatch(until) else until
        cut = archive.cut_camera(recording.camera, since, until)
        for note in cut.notes[:20]:
            notice(note, "warning")
        asked = urlencode({"camera": recording.camera, "since": since, "until": until}, errors="replace")
        download(f"Download {duration(cut.duration_s)} as one clip", f"api/export?{asked}")
