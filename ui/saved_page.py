"""Saved searches, and what is new for each."""

import streamlit as st

from momentsearch import Archive
from momentsearch.ui.pieces import notice
from momentsearch.ui.workbench import prepare, show_workbench

_MOST_SHOWN = 120


def show(archive: Archive) -> None:
    if not (searches := {search.name: search for search in archive.saved.all()}):
        return notice("No search is saved yet. Use Save on the Search page, and each run keeps its new matches here.")
    with st.container(horizontal=True, vertical_alignment="center"):
        name = st.selectbox(
            "Saved search",
            searches,
            format_func=lambda own: f"{own} ({searches[own].new} new)",
            label_visibility="collapsed",
        )
        search, seen_too = searches[name], st.toggle("Also what was seen")
        seen = st.button("Mark these as seen", disabled=not search.new)
        if archive.caller.admin and not archive.caller.cameras and st.popover("Delete").button("Delete this search"):
            archive.saved.remove(name)
            st.rerun()
    if seen:
        archive.saved.moments(name, mark_seen=True, limit=_MOST_SHOWN)
        st.rerun()
    notice(" · ".join([search.query, *(f"{key}: {value}" for key, value in search.options.items())]), "quiet")
    if search.error:
        notice(search.error, "warning")
    if not (moments := archive.saved.moments(name, seen_too=seen_too, limit=_MOST_SHOWN)):
        return notice("Nothing new.")
    if len(moments) == _MOST_SHOWN:
        notice(f"These are the newest {_MOST_SHOWN}.", "quiet")
    if st.session_state.get("saved_moments") != moments:
        st.session_state.saved_prepared = prepare(archive, moments, search.query, {}, more=False) | {
            "no_examples": True
        }
        st.session_state.saved_moments = moments
    show_workbench(st.session_state.saved_prepared)
