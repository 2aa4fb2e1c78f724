"""The state of the archive and of the server, and starting a run."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import PlainTextResponse
from pydantic import Field, StrictBool

from momentsearch.core.callers import Caller
from momentsearch.server.replies import AsciiJson, Body, CallersArchive
from momentsearch.server.runner import RunState
from momentsearch.status import Status
from momentsearch.store.audit import AuditLine
from momentsearch.store.runs import RunStatus

router = APIRouter(tags=["archive"])


class NewRun(Body):
    folder: str | None = Field(None, max_length=4096, description="One to add, below serve.roots; else all known.")
    timezone: str | None = Field(None, max_length=100)
    retry: StrictBool = False
    accept_missing: StrictBool = False


@router.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/me", response_model=Caller)
async def me(archive: CallersArchive) -> AsciiJson:
    return AsciiJson(archive.caller)


@router.get("/status", response_model=Status)
def status(archive: CallersArchive) -> AsciiJson:
    return AsciiJson(archive.status())


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request, archive: CallersArchive) -> PlainTextResponse:
    """For Prometheus."""
    return PlainTextResponse(request.app.state.service.metrics.text(archive), media_type="text/plain; version=0.0.4")


@router.post("/runs", response_model=RunState, status_code=202)
def start_run(request: Request, archive: CallersArchive, given: NewRun | None = None) -> AsciiJson:
    runner, given = request.app.state.service.runner, given or NewRun.model_validate({})
    runner.start(archive, given.folder, given.timezone, retry=given.retry, accept_missing=given.accept_missing)
    return AsciiJson(runner.state(archive), 202)


@router.get("/runs", response_model=list[RunStatus])
def runs(archive: CallersArchive, limit: Annotated[int, Query(ge=1, le=1000)] = 20) -> AsciiJson:
    return AsciiJson(archive.upkeep.runs(limit))


@router.get("/runs/current", response_model=RunState)
def current_run(request: Request, archive: CallersArchive) -> AsciiJson:
    return AsciiJson(request.app.state.service.runner.state(archive))


@router.get("/audit", response_model=list[AuditLine])
def audit(
    archive: CallersArchive,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    skip: Annotated[int, Query(ge=0, le=10**9)] = 0,
    who: Annotated[str | None, Query(max_length=100)] = None,
) -> AsciiJson:
    return AsciiJson(archive.audit(limit, who=who, skip=skip))
