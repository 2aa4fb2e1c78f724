"""Pictures, video, words and clips. Media is served by id, never by path."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, PlainTextResponse
from starlette.types import Receive, Scope, Send

from momentsearch.archive import Archive
from momentsearch.core.spans import Span
from momentsearch.core.transcripts import exported
from momentsearch.export import Cut
from momentsearch.server.replies import CallersArchive

router = APIRouter(tags=["media"])

Seconds = Annotated[float, Query(ge=0, le=1e9)]
Text = Annotated[str, Query(max_length=200)]
PRIVATE = {"Cache-Control": "private, no-cache"}


def gives(media_type: str) -> dict[str, Any]:
    content: dict[str, Any] = {"content": {media_type: {}}}
    return {"response_class": FileResponse, "responses": {200: content, 206: content}}


class Download(FileResponse):
    """A file that is written for one request, and deleted however that ends."""

    def __init__(self, archive: Archive, name: str, write: Callable[[Path], object], headers: dict[str, str]) -> None:
        (cache := archive.home / "cache").mkdir(exist_ok=True)
        self._folder = tempfile.TemporaryDirectory(prefix=".partial-", dir=cache)
        try:
            write(path := Path(self._folder.name) / f"download{Path(name).suffix}")
        except BaseException:
            self._folder.cleanup()
            raise
        super().__init__(path, filename=name, headers=PRIVATE | headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._folder:
            await super().__call__(scope, receive, send)


@router.get("/videos/{video_id}/thumbnail", **gives("image/jpeg"))
def thumbnail(archive: CallersArchive, video_id: int, time_s: Seconds) -> FileResponse:
    return FileResponse(archive.thumbnail(video_id, time_s), headers=PRIVATE, media_type="image/jpeg")


@router.get("/videos/{video_id}/media", **gives("video/mp4"))
def media(archive: CallersArchive, video_id: int) -> FileResponse:
    """The file itself, with range requests, where browsers can play it."""
    found = archive.playable(video_id)
    return FileResponse(found.path, headers=PRIVATE, media_type=found.media_type)


@router.get("/videos/{video_id}/clip", **gives("video/mp4"))
def clip(
    archive: CallersArchive, video_id: int, start_s: Seconds, end_s: Seconds, fragment: bool = False
) -> FileResponse:
    """Just these seconds, converted so that browsers can play them. Fragments can be joined in a MediaSource."""
    found = archive.playable(video_id, Span(start_s, end_s), fragment=fragment)
    return FileResponse(found.path, headers=PRIVATE, media_type=found.media_type)


@router.get("/videos/{video_id}/transcript", response_class=PlainTextResponse)
def transcript(
    archive: CallersArchive,
    video_id: int,
    kind: Annotated[Literal["srt", "vtt", "txt"], Query(alias="format")] = "vtt",
    chapters: bool = False,
    track: int = 0,
) -> PlainTextResponse:
    lines = archive.chapters(video_id) if chapters else archive.transcript(video_id, track=track)
    return PlainTextResponse(exported(lines, kind, chapters=chapters), headers=PRIVATE)


@router.get("/videos/{video_id}/export", **gives("video/mp4"))
def export(archive: CallersArchive, video_id: int, start_s: Seconds, end_s: Seconds) -> FileResponse:
    """A clip to hand over. The header Momentsearch-Notes says, as a JSON list, what was not recorded."""
    return _exported(archive, archive.cut(video_id, start_s, end_s))


@router.get("/export", **gives("video/mp4"))
def export_camera(archive: CallersArchive, camera: Text, since: Text, until: Text) -> FileResponse:
    """The same by camera and clock time, across files."""
    return _exported(archive, archive.cut_camera(camera, since, until))


def _exported(archive: Archive, cut: Cut) -> Download:
    notes = cut.notes[:20] + [f"There are {len(cut.notes) - 20} more gaps."] * (len(cut.notes) > 20)
    return Download(
        archive, cut.name, lambda path: archive.export_cut(cut, path), {"Momentsearch-Notes": json.dumps(notes)}
    )
