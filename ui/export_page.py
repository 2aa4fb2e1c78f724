"""A clip by camera and clock time."""

from urllib.parse import urlencode

import streamlit as st

from momentsearch import Archive
from momentsearch.core.clock import iso
from momentsearch.core.files import printable
from momentsearch.core.spans import duration
from momentsearch.ui.pieces import download, notice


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
        cut = archive.cut_camera(recording.camera, since, until)
        for note in cut.notes[:20]:
            notice(note, "warning")
        asked = urlencode({"camera": recording.camera, "since": since, "until": until}, errors="replace")
        download(f"Download {duration(cut.duration_s)} as one clip", f"api/export?{asked}")
