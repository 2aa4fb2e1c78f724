"""Cases: their moments, notes and export."""

from pathlib import Path

import streamlit as st

from momentsearch import Archive
from momentsearch.cases import CaseMoment
from momentsearch.cases.keeping import LONGEST_NOTE
from momentsearch.core.files import printable
from momentsearch.core.spans import clock_face
from momentsearch.ui.pieces import download, notice

_PAGE = 20


def show(archive: Archive) -> None:
    if not (cases := {case.name: case for case in archive.cases.all()}):
        return notice("There is no case yet. Search, choose a moment, and add it to a case under the player.")
    with st.container(horizontal=True, vertical_alignment="center"):
        case = cases[st.selectbox("Case", cases, key="case", bind="query-params", label_visibility="collapsed")]
        download("Export the case", f"api/cases/{case.id}/export")
        if archive.caller.admin and st.popover("Delete").button("Delete the case and its stored clips"):
            archive.cases.remove(case.id)
            st.rerun()
    if (notes := _note_box("Notes on the case", case.notes, f"case-{case.id}")) is not None:
        archive.cases.describe(case.id, notes)
    first = 0
    if len(case.moments) > _PAGE:
        first = st.selectbox("Moments", range(0, len(case.moments), _PAGE), format_func=lambda at: f"from {at + 1}")
    for moment in case.moments[first : first + _PAGE]:
        with st.container(border=True):
            _moment(archive, moment)


def _moment(archive: Archive, moment: CaseMoment) -> None:
    left, right = st.columns([2, 3])
    left.html(f'<video class="stored" controls preload="metadata" src="api/case-moments/{moment.id}/clip"></video>')
    with right:
        when = (moment.start_time or "")[:19].replace("T", " ") or clock_face(moment.start_s)
        st.text(
            printable(f"{moment.camera} · {when} · {moment.end_s - moment.start_s:.1f} s · {Path(moment.video).name}")
        )
        kept = "" if moment.video_id else " · The source is gone; this stored clip remains."
        notice(f"Added by {moment.added_by} · source SHA-256 {moment.sources[0].sha256[:16]}…{kept}", "quiet")
        for gap in moment.gaps:
            notice(gap, "warning")
        if (note := _note_box("Note", moment.note, f"moment-{moment.id}")) is not None:
            archive.cases.annotate(moment.id, note)
        if st.popover("Take out", key=f"out-{moment.id}", type="tertiary").button(
            "Delete its stored clip", key=f"drop-{moment.id}"
        ):
            archive.cases.drop(moment.id)
            st.rerun()


def _note_box(label: str, stored: str, key: str) -> str | None:
    """The new text, only when this user has just changed it: a redraw must not undo a colleague's note."""
    typed = st.text_area(
        label, stored, 68, LONGEST_NOTE, key, on_change=st.session_state.update, kwargs={"edited": key}
    )
    return typed if st.session_state.get("edited") == key and st.session_state.pop("edited") else None
