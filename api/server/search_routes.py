"""Searching, and verdicts on what was found."""

import time
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Base64Bytes, BaseModel, Field, StrictBool

from momentsearch.archive import Archive
from momentsearch.core.boxes import parse_box
from momentsearch.core.settings import RerankerName
from momentsearch.remote import MOST_RESULTS
from momentsearch.search.request import LONGEST_QUERY
from momentsearch.search.results import Moment, SearchResult
from momentsearch.server.replies import AsciiJson, Body, CallersArchive
from momentsearch.store.verdicts import Verdict

router = APIRouter(tags=["search"])

Seconds = Annotated[float, Field(ge=0, le=1e9)]
Option = Annotated[str | None, Field(max_length=LONGEST_QUERY)]


class Search(BaseModel):
    q: str = Field(description=f"Up to {LONGEST_QUERY} characters.")
    limit: int | None = Field(None, le=MOST_RESULTS)
    camera: Option = None
    video: Option = None
    since: Option = None
    until: Option = None
    hours: Option = None
    weekdays: Option = None
    zone: Option = None
    source: Literal["picture", "speech", "screen"] | None = None
    exclude: Option = None
    all: bool = Field(False, description="Every confident match, in time order.")
    reranker: RerankerName | None = None
    exact: bool = False


class Example(Body):
    video_id: int
    best_s: Seconds
    box: tuple[float, float, float, float] | None = None


class SearchByExample(Search, Body):
    q: str = ""
    image: Base64Bytes | None = None
    like: Example | None = None
    region: Option = None


class Place(Body):
    video: int | str
    time_s: Seconds


class Stretch(Body):
    video_id: int
    start_s: Seconds
    end_s: Seconds

    def moment(self, archive: Archive) -> Moment:
        return archive.moment(self.video_id, self.start_s, self.end_s)


class Judgement(Stretch):
    query: str
    right: StrictBool | None = Field(description="null withdraws the verdict.")
    true_start_s: Seconds | None = None
    true_end_s: Seconds | None = None


@router.get("/search", response_model=SearchResult)
def search(request: Request, archive: CallersArchive, asked: Annotated[Search, Query()]) -> AsciiJson:
    options: dict[str, Any] = dict(asked)
    options["every"], started = options.pop("all"), time.perf_counter()
    if like := options.get("like"):
        options["like"] = replace(archive.moment(like.video_id, like.best_s), box=like.box and parse_box(like.box))
    result = archive.search(options.pop("q"), **options)
    request.app.state.service.metrics.searches.observe(time.perf_counter() - started)
    return AsciiJson(result)


@router.post("/search", response_model=SearchResult)
def search_by_example(request: Request, archive: CallersArchive, asked: SearchByExample) -> AsciiJson:
    """The same, and with an image or a moment as the example."""
    return search(request, archive, asked)


@router.post("/moment", response_model=Moment)
def moment(archive: CallersArchive, place: Place) -> AsciiJson:
    """The second at a time in an indexed video, for use as an example."""
    return AsciiJson(archive.moment(place.video, place.time_s))


@router.get("/verdicts", response_model=list[Verdict])
def verdicts(archive: CallersArchive) -> AsciiJson:
    return AsciiJson(archive.verdicts())


@router.post("/verdicts", status_code=204, response_class=Response)
def judge(archive: CallersArchive, given: Judgement) -> None:
    archive.judge(given.query, given.moment(archive), given.right, start_s=given.true_start_s, end_s=given.true_end_s)
