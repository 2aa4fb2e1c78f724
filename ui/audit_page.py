"""The audit log."""

import streamlit as st

from momentsearch import Archive
from momentsearch.ui.pieces import table

_PAGE = 200


def show(archive: Archive) -> None:
    st.subheader("Who searched, viewed and exported what", anchor=False)
    left, right = st.columns([3, 1])
    who, page = left.text_input("Only the token named", max_chars=100), right.number_input("Page", 1, 10**6)
    lines = archive.audit(_PAGE, who=who.strip(), skip=(page - 1) * _PAGE)
    table(
        ["When", "Who", "Did", "What"],
        [(f"{own.at.astimezone():%Y-%m-%d %H:%M:%S}", own.who, own.action, own.detail) for own in lines],
    )
