"""The frame around every page: who is asking, the menu, and errors."""

from collections.abc import Callable
from html import escape
from pathlib import Path

import streamlit as st

from momentsearch import Archive, MomentSearchError
from momentsearch.server import running_service
from momentsearch.ui import archive_page, audit_page, cases_page, export_page, saved_page, search_page
from momentsearch.ui.pieces import notice

_HERE = Path(__file__).parent


def show() -> None:
    st.set_page_config(page_title="momentsearch", page_icon=str(_HERE / "mark.svg"), layout="wide")
    st.html(_HERE / "page.css")
    st.logo(str(_HERE / "logo.svg"), size="medium")
    service, headers = running_service(), {name.lower(): value for name, value in st.context.headers.items()}
    if (caller := service.caller(headers)) is None:  # the page's socket may outlive a token
        return notice("Your token was revoked. Load the page again to sign in.", "error")
    archive = service.archive.as_seen_by(caller)

    def page(title: str, draw: Callable[[Archive], None]) -> st.Page:
        def drawn() -> None:
            try:
                if title != "Archive" and (count := len(archive.problems())):
                    st.html(f'<a class="alarm" href="archive">Problems with indexing: {count}</a>')
                draw(archive)
            except MomentSearchError as error:
                notice(str(error), "error")

        return st.Page(drawn, title=title, url_path=title.lower(), default=title == "Search")

    pages = {
        "Search": search_page,
        "Cases": cases_page,
        "Saved": saved_page,
        "Export": export_page,
        "Archive": archive_page,
    }
    pages |= {"Audit": audit_page} if caller.admin and not caller.cameras else {}
    if service.token_in(headers):
        st.html(f'<div class="who">{escape(caller.name)} · <a href="sign-out">Sign out</a></div>')
    st.navigation([page(title, module.show) for title, module in pages.items()], position="top").run()
