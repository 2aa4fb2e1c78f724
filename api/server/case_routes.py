"""Cases and their moments."""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from fastapi.responses import FileResponse
from pydantic import Field

from momentsearch.cases import Case, CaseMoment
from momentsearch.core.files import safe_name
from momentsearch.server.media_routes import PRIVATE, Download, gives
from momentsearch.server.replies import AsciiJson, Body, CallersArchive
from momentsearch.server.search_routes import Stretch

router = APIRouter(tags=["cases"])

Id = Annotated[int, Path(ge=1, le=2**31 - 1)]


class Note(Body):
    note: str


class NewCase(Body):
    name: str
    notes: str = ""


class NewMoment(Stretch):
    case: str = Field(description="Its name. A case of a new name is made.")
    note: str = ""
    query: str = ""


@router.get("/cases", response_model=list[Case])
def cases(archive: CallersArchive) -> AsciiJson:
    return AsciiJson(archive.cases.all())


@router.post("/cases", response_model=Case, status_code=201)
def create_case(archive: CallersArchive, given: NewCase) -> AsciiJson:
    return AsciiJson(archive.cases.create(given.name, given.notes), 201)


@router.get("/cases/{case_id}", response_model=Case)
def case(archive: CallersArchive, case_id: Id) -> AsciiJson:
    return AsciiJson(archive.cases.get(case_id))


@router.patch("/cases/{case_id}", status_code=204, response_class=Response)
def describe_case(archive: CallersArchive, case_id: Id, given: Note) -> None:
    archive.cases.describe(case_id, given.note)


@router.delete("/cases/{case_id}", status_code=204, response_class=Response)
def delete_case(archive: CallersArchive, case_id: Id) -> None:
    archive.cases.remove(case_id)


@router.get("/cases/{case_id}/export", **gives("application/zip"))
def export_case(archive: CallersArchive, case_id: Id) -> FileResponse:
    name = f"{safe_name(archive.cases.get(case_id).name)}.zip"
    return Download(archive, name, lambda path: archive.cases.export(case_id, path), {})


@router.post("/case-moments", response_model=CaseMoment, status_code=201)
def add_moment(archive: CallersArchive, given: NewMoment) -> AsciiJson:
    return AsciiJson(archive.cases.add(given.case, given.moment(archive), note=given.note, query=given.query), 201)


@router.patch("/case-moments/{moment_id}", status_code=204, response_class=Response)
def annotate_moment(archive: CallersArchive, moment_id: Id, given: Note) -> None:
    archive.cases.annotate(moment_id, given.note)


@router.delete("/case-moments/{moment_id}", status_code=204, response_class=Response)
def delete_moment(archive: CallersArchive, moment_id: Id) -> None:
    archive.cases.drop(moment_id)


@router.get("/case-moments/{moment_id}/clip", **gives("video/mp4"))
def stored_clip(archive: CallersArchive, moment_id: Id) -> FileResponse:
    return FileResponse(archive.cases.clip(moment_id), headers=PRIVATE, media_type="video/mp4")
