"""The results of a search, with the timeline and the review of the chosen one."""

import uuid
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import streamlit as st

from momentsearch import Archive, Moment
from momentsearch.core.clock import iso
from momentsearch.core.files import printable
from momentsearch.core.spans import Span, joined
from momentsearch.review import Review
from momentsearch.search.request import SearchOptions
from momentsearch.ui.pieces import component

_TIMELINE_ROWS = 8


def place_of(moment: Moment) -> str:
    """How the URL names a moment."""
    return f"{moment.video_id}_{moment.start_s}_{moment.end_s}"


def prepare(
    archive: Archive, moments: list[Moment], query: str, options: SearchOptions, *, more: bool
) -> dict[str, Any]:
    reviews = archive.review(moments, query, **options)
    return {
        "id": uuid.uuid4().hex,
        "query": query,
        "cards": [_card(moment, review) for moment, review in zip(moments, reviews, strict=True)],
        "timeline": _timeline(archive, moments, reviews),
        "cases": [case.name for case in archive.cases.all()],
        "more": more,
        "judgeable": bool(query.strip()) and not (options.get("image") or options.get("like")),
    }


def show_workbench(prepared: dict[str, Any], **handlers: Any) -> None:
    def remember() -> None:
        st.query_params["at"] = st.session_state.workbench["chosen"]

    component("workbench", "player", "strip", "review", "timeline")(
        key="workbench", data=prepared | {"at": st.query_params.get("at")}, on_chosen_change=remember, **handlers
    )


def _card(moment: Moment, review: Review) -> dict[str, Any]:
    shown = {key: value for key, value in asdict(moment).items() if key not in ("video", "parts")}
    names = {"place": place_of(moment), "name": printable(Path(moment.video).name), "camera": printable(moment.camera)}
    return shown | asdict(review) | names


def _timeline(archive: Archive, moments: list[Moment], reviews: list[Review]) -> dict[str, Any]:
    """Cameras share one clock. A video without a clock time has a row of its own length."""
    hits, rows = defaultdict[str | int, list[tuple[int, float, float]]](list), []
    for index, (moment, review) in enumerate(zip(moments, reviews, strict=True)):
        at = review.clock_start or 0
        hits[moment.video_id if review.clock_start is None else moment.camera].append(
            (index, at + moment.start_s, at + moment.end_s)
        )
    cameras = {own.camera: own for own in archive.recordings() if own.camera in hits and own.spans}
    ends = []
    if cameras:
        times = [time for name in cameras for hit in hits[name] for time in hit[1:]]
        margin_s = max(max(times) - min(times), 3600) / 2
        first = max(min(times) - margin_s, min(own.spans[0].start_s for own in cameras.values()))
        clock = Span(first, min(max(times) + margin_s, max(own.spans[-1].end_s for own in cameras.values())))
        zone = next(iter(cameras.values())).zone
        ends = [iso(at, zone)[:19].replace("T", " ") for at in (clock.start_s, clock.end_s)]
    for key, own in list(hits.items())[:_TIMELINE_ROWS]:
        if isinstance(key, int):
            video = archive.video(key)
            name, whole = f"no clock: {Path(video.path).name}", Span(0, video.duration_s)
            recorded = [whole]
        else:
            name, whole = key, clock
            recorded = joined(
                (span for span in cameras[key].spans if span.shared_s(clock)), gap_s=clock.length_s / 2000
            )
        rows.append(
            {
                "name": printable(name),
                "whole": asdict(whole),
                "recorded": [asdict(span) for span in recorded],
                "hits": own,
            }
        )
    return {"rows": rows, "ends": ends, "left_out": len(hits) - len(rows)}
