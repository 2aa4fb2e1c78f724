"""Small parts that the pages share. Streamlit reads most text as Markdown, so users' text goes through these."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import streamlit as st

from momentsearch.core.files import printable

_SCRIPTS = Path(__file__).parent / "scripts"


def text(value: object) -> str:
    return escape(printable("" if value is None else str(value)))


def notice(message: str, kind: str = "info") -> None:
    st.html(f'<div class="notice {kind}" role="status">{text(message)}</div>')


def download(label: str, url: str) -> None:
    """The API streams the file, whereas Streamlit's own button would hold it in memory."""
    st.html(f'<a class="download" download href="{escape(url)}">{text(label)}</a>', width="content")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    raw_table(headings, ("".join(f"<td>{text(cell)}</td>" for cell in row) for row in rows))


def raw_table(headings: Sequence[str], rows: Iterable[str], kind: str = "") -> None:
    head, body = "".join(f"<th>{text(name)}</th>" for name in headings), "".join(f"<tr>{row}</tr>" for row in rows)
    st.html(f'<div class="rows {kind}"><table><tr>{head}</tr>{body}</table></div>')


def component(name: str, *parts: str) -> Any:
    """One of our own, from its script and those that it builds on."""
    script = "\n".join((_SCRIPTS / f"{part}.js").read_text("utf-8") for part in ("dom", *parts, name))
    return st.components.v2.component(
        name, js=script, css=(_SCRIPTS / "components.css").read_text(), html="<main></main>"
    )
