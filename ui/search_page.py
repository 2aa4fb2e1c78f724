"""The search page."""

from pathlib import Path
from typing import Any

import streamlit as st

from momentsearch import Archive, Moment, MomentSearchError
from momentsearch.core.files import printable
from momentsearch.core.spans import clock_face
from momentsearch.playback import LONGEST_PREVIEW_S, plays_as_it_is
from momentsearch.search.request import LONGEST_QUERY
from momentsearch.server import served_archive

_HERE = Path(__file__).parent
_SHOWN = 12


def show() -> None:
    st.set_page_config(page_title="momentsearch", layout="wide")
    st.html("<style>.stMainBlockContainer { padding: 2.5rem 3rem; }</style>")
    archive = served_archive()
    st.subheader("momentsearch", anchor=False)
    query = st.text_input("Describe a moment", placeholder="a red car", max_chars=LONGEST_QUERY)
    if not query.strip():
        return
    try:
        result = archive.search(query, limit=_SHOWN)
        cards = [_card(archive, moment) for moment in result.moments]
    except MomentSearchError as error:
        st.text(printable(str(error)))
        return
    if not cards:
        st.info("Nothing is indexed yet. Run `momentsearch index FOLDER`, and search again.")
        return
    results = st.components.v2.component(
        "results",
        js=(_HERE / "results.js").read_text(),
        css=(_HERE / "results.css").read_text(),
        html='<div class="results"></div>',
    )
    results(data={"cards": cards})
    if skipped := result.coverage.videos_not_searched:
        st.caption(f"Videos not searched: {skipped}. `momentsearch status` says why.")


def _card(archive: Archive, moment: Moment) -> dict[str, Any]:
    base, direct = (
        f"api/videos/{moment.video_id}",
        len(moment.parts) == 1 and plays_as_it_is(archive.video(moment.video_id)),
    )
    end_s = min(moment.end_s, moment.start_s + LONGEST_PREVIEW_S)
    return {
        "title": printable(f"{moment.camera} · {Path(moment.video).name}"),
        "detail": f"{clock_face(moment.start_s)} to {clock_face(moment.end_s)} · {moment.score:.0%}",
        "clock": (moment.start_time or "")[:19].replace("T", " "),
        "box": moment.box,
        "weak": moment.weak,
        "text": moment.text and printable(moment.text),
        "thumbnail": f"{base}/thumbnail?time_s={moment.best_s}",
        "media": f"{base}/media" if direct else f"{base}/clip?start_s={moment.start_s}&end_s={end_s}",
        "start": moment.start_s if direct else 0,
        "end": moment.end_s if direct else end_s - moment.start_s,
    }
