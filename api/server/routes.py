"""The HTTP API. Media is served by id, never by path."""

import json
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request
from fastapi.responses import FileResponse, JSONResponse

from momentsearch.archive import Archive
from momentsearch.core.errors import MomentSearchError, NotFound, UsageError
from momentsearch.core.settings import RerankerName
from momentsearch.core.spans import Span
from momentsearch.search.results import SearchResult
from momentsearch.status import Status

Seconds = Annotated[float, Query(ge=0, le=1e9)]


class AsciiJson(JSONResponse):
    """Escapes all that is not ASCII, since a file's name need not be valid UTF-8."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def add_routes(app: FastAPI, archive: Archive) -> None:
    @app.exception_handler(MomentSearchError)
    def explain(_: Request, error: MomentSearchError) -> AsciiJson:
        code = 404 if isinstance(error, NotFound) else 400 if isinstance(error, UsageError) else 503
        return AsciiJson({"detail": str(error)}, code)

    @app.get("/api/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/api/search", response_model=SearchResult)
    def search(
        q: str,
        limit: int | None = None,
        camera: str | None = None,
        video: str | None = None,
        since: str | None = None,
        until: str | None = None,
        hours: str | None = None,
        weekdays: str | None = None,
        source: str | None = None,
        zone: str | None = None,
        exclude: str | None = None,
        every: Annotated[bool, Query(alias="all")] = False,
        reranker: RerankerName | None = None,
        exact: bool = False,
    ) -> AsciiJson:
        result = archive.search(
            q,
            limit=limit,
            camera=camera,
            video=video,
            since=since,
            until=until,
            hours=hours,
            weekdays=weekdays,
            source=source,
            zone=zone,
            exclude=exclude,
            every=every,
            reranker=reranker,
            exact=exact,
        )
        return AsciiJson(result.to_dict())

    @app.get("/api/status", response_model=Status)
    def status() -> AsciiJson:
        return AsciiJson(archive.status().to_dict())

    @app.get("/api/videos/{video_id}/thumbnail", response_class=FileResponse)
    def thumbnail(video_id: int, time_s: Seconds) -> FileResponse:
        return FileResponse(archive.thumbnail(video_id, time_s), media_type="image/jpeg")

    @app.get("/api/videos/{video_id}/media", response_class=FileResponse)
    def media(video_id: int) -> FileResponse:
        """The file itself, with range requests, where browsers can play it."""
        found = archive.playable(video_id)
        return FileResponse(found.path, media_type=found.media_type)

    @app.get("/api/videos/{video_id}/clip", response_class=FileResponse)
    def clip(video_id: int, start_s: Seconds, end_s: Seconds) -> FileResponse:
        """Just these seconds, converted so that browsers can play them."""
        found = archive.playable(video_id, Span(start_s, end_s))
        return FileResponse(found.path, media_type=found.media_type)
