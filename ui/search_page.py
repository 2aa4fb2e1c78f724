"""The search page. The URL holds the search, so that it can be sent on."""

from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

import streamlit as st

from momentsearch import Archive, Moment, MomentSearchError, SearchResult, UsageError
from momentsearch.core.boxes import parse_box
from momentsearch.core.files import printable
from momentsearch.core.spans import duration
from momentsearch.review import Recording
from momentsearch.search.request import LONGEST_QUERY, SearchOptions
from momentsearch.ui.pieces import component, notice, table
from momentsearch.ui.workbench import place_of, prepare, show_workbench

_PAGE, _MOST_SHOWN = 12, 600
_NOT_SAVED = "since", "until", "reranker", "limit"
_IN_URL: dict[str, Any] = {"bind": "query-params", "label_visibility": "collapsed"}


def show(archive: Archive) -> None:
    cameras = {printable(own.camera): own for own in archive.recordings()}
    if not cameras:
        st.subheader("Nothing is indexed yet", anchor=False)
        return notice("Add a folder of recordings on the Archive page, or run: momentsearch index FOLDER")
    query, options = _form(archive, cameras)
    if not (query.strip() or options.get("image") or options.get("like")):
        return notice(
            'Describe what is seen, said or shown. "Quoted words" must match exactly. You can also write '
            "“a van but not a white van”, or “a car stops, then someone runs within 30 s”.",
            "quiet",
        )
    with suppress(ValueError):
        options["limit"] = min(max(int(st.query_params.get("n", _PAGE)), 1), _MOST_SHOWN)
    # Choosing a moment redraws the page, and must not search again.
    if st.session_state.get("searched") != (query, options):
        result, limit = archive.search(query, **options), options.get("limit") or _PAGE
        moments = _with_sent_moment(archive, result.moments)
        st.session_state.found = (
            result,
            prepare(archive, moments, query, options, more=limit <= result.count < _MOST_SHOWN),
        )
        st.session_state.searched = query, options
    result, prepared = st.session_state.found
    _coverage(result)
    if prepared["cards"]:
        show_workbench(prepared, on_more_change=lambda: _more(result.count), on_like_change=_like)
    else:
        notice("Nothing matches." if result.coverage.searched_s else "No indexed footage passes the filters.")


def _form(archive: Archive, cameras: dict[str, Recording]) -> tuple[str, SearchOptions]:
    widgets: dict[str, Any] = _IN_URL | {"on_change": _start_over}
    with st.container(horizontal=True, vertical_alignment="center"):
        hint = "Describe a moment: a red car leaves the yard"
        query = st.text_input(
            "Describe a moment",
            key="q",
            args=["like"],
            placeholder=hint,
            max_chars=LONGEST_QUERY,
            icon=":material/search:",
            **widgets,
        )
        with st.popover("Image", icon=":material/image:"):
            image = st.file_uploader("Find what looks like this", ["jpg", "jpeg", "png", "webp"], on_change=_start_over)
        zone_menu, save_menu = (
            st.popover("Zone", icon=":material/crop_free:"),
            st.popover("Save", icon=":material/bookmark:"),
        )
    columns = st.columns(6)
    asked = st.query_params.get("camera")  # one that is not there is an error, and not a search of all the others
    names = [*cameras, *([asked] if asked and asked not in cameras else [])]
    camera = columns[0].selectbox(
        "Camera", names, None, key="camera", args=["zone"], placeholder="All cameras", **widgets
    )
    since, until = (
        column.text_input(label, key=label.lower(), placeholder=hint, max_chars=60, **widgets)
        for column, label, hint in (
            (columns[1], "Since", f"From: {date.today()} 08:00"),
            (columns[2], "Until", "Until: yesterday"),
        )
    )
    hours = columns[3].text_input("Hours", key="hours", placeholder="Hours: 22:00-06:00", max_chars=60, **widgets)
    source = columns[4].selectbox(
        "Source", ["picture", "speech", "screen"], None, key="source", placeholder="All sources", **widgets
    )
    reranker = columns[5].selectbox(
        "Reranker", ["acrn", "lnet", "none"], None, key="reranker", placeholder="Default reranker", **widgets
    )
    options: SearchOptions = {"camera": cameras[camera].camera if camera in cameras else camera, "source": source}
    options |= {"hours": hours.strip() or None, "zone": st.query_params.get("zone")}
    with zone_menu:
        _zone(cameras.get(camera or "") if len(cameras) > 1 else next(iter(cameras.values())))
    options |= {"since": since.strip() or None, "until": until.strip() or None, "reranker": reranker, "limit": _PAGE}
    with st.container(horizontal=True):
        if options["zone"]:
            st.button("Only in the zone", icon=":material/close:", on_click=_start_over, args=["zone"])
        if image:
            options["image"] = image.getvalue()
            notice(f"Like the image {image.name}, which a link to this page does not carry", "quiet")
        elif example := st.query_params.get("like"):
            st.button("Like the chosen moment", icon=":material/close:", on_click=_start_over, args=["like"])
            options["like"] = _example(archive, example)
    with save_menu, st.form("save", border=False):
        name = st.text_input(
            "Name", help="Each run then keeps this search's matches in the new footage.", max_chars=200
        )
        if st.form_submit_button("Save this search"):
            try:
                lasting: Any = {key: value for key, value in options.items() if key not in _NOT_SAVED}
                archive.saved.add(name, query, **lasting)
                notice("Saved. What it finds in new footage, of any date, will be under Saved.")
            except UsageError as error:
                notice(str(error), "error")
    return query, options


def _zone(recording: Recording | None) -> None:
    if recording is None or recording.still is None:
        return notice("Choose a camera first, to draw on its picture.")

    def drawn() -> None:
        _start_over()
        st.query_params["zone"] = st.session_state.zone_drawing["drawn"]

    data = {
        "picture": "api/videos/{}/thumbnail?time_s={}".format(*recording.still),
        "zone": st.query_params.get("zone"),
    }
    component("zone")(key="zone_drawing", data=data, on_drawn_change=drawn)


def _example(archive: Archive, given: str) -> Moment:
    try:
        video_id, time_s, box = given.split("_")
        return replace(archive.moment(int(video_id), float(time_s)), box=parse_box(box) if box else None)
    except ValueError:
        raise UsageError("The example in this link is not in the archive.") from None


def _with_sent_moment(archive: Archive, moments: list[Moment]) -> list[Moment]:
    """A link shows its moment even if the archive has grown since, and the search now finds others first."""
    if (place := st.query_params.get("at")) and place not in map(place_of, moments):
        with suppress(ValueError, MomentSearchError):
            video_id, start_s, end_s = place.split("_")
            return [replace(archive.moment(int(video_id), float(start_s), float(end_s)), score=-1), *moments]
    return moments


def _coverage(result: SearchResult) -> None:
    coverage, confident = result.coverage, sum(not moment.weak for moment in result.moments)
    with st.container(horizontal=True, vertical_alignment="center"):
        summary = f"{confident} confident of {result.count} shown · {duration(coverage.searched_s)} searched"
        if coverage.videos_not_searched:
            summary += f" · Videos not searched: {coverage.videos_not_searched}"
            summary += " (pending, failed, or not placed by these filters)"
        summary += f" · Only keyframes so far in {duration(coverage.partial_s)}" if coverage.partial_s else ""
        notice(summary, "warning" if coverage.videos_not_searched or coverage.partial_s else "quiet")
        if coverage.gap_count:
            with st.popover(f"Gaps in recording: {coverage.gap_count}", type="tertiary"):
                table(
                    ["Camera", "Not recorded from", "until"],
                    [(g.camera, g.start_time[:19], g.end_time[:19]) for g in coverage.gaps],
                )


def _start_over(*dropped: str) -> None:
    for name in "at", "n", *dropped:
        st.query_params.pop(name, None)


def _more(shown: int) -> None:
    st.query_params["n"] = str(shown + 2 * _PAGE)


def _like() -> None:
    _start_over()
    st.query_params["like"] = st.session_state.workbench["like"]
