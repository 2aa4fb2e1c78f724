"""Takes videos out of the archive on request."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from momentsearch.context import Context
from momentsearch.core.errors import UsageError
from momentsearch.core.files import typed_path
from momentsearch.indexer.erasing import erase_unheld, erase_videos
from momentsearch.search.naming import cameras_named, videos_at
from momentsearch.store.clocks import is_within
from momentsearch.store.tables import case_moments, folders, videos
from momentsearch.upkeep.rebuilding import rebuild


@dataclass(frozen=True, slots=True)
class Removed:
    videos: int
    folders: list[str]
    """Indexed folders that are now forgotten."""
    copies: list[str]
    """Other videos of the same footage, which is therefore still in the archive."""
    clips_deleted: int
    clips_kept: int
    """In cases."""


def remove_videos(context: Context, paths: Sequence[str], camera: str | None, *, cases: bool) -> Removed:
    if not paths and camera is None:
        raise UsageError("Name a video, a folder or a camera to remove.")
    with context.catalog.sole_writer():
        with context.catalog.reading() as connection:
            remembered, kept = (
                connection.execute(sa.select(folders)).all(),
                connection.execute(sa.select(case_moments)).all(),
            )
        known, places = context.searcher.videos(), [str(typed_path(path)) for path in paths if path]
        whole = {
            row.id: row.path
            for row in remembered
            if camera is None and any(is_within(row.path, place) for place in places)
        }
        chosen = [] if paths else known
        for path in paths:
            try:
                found = videos_at(known, path)
            except UsageError:
                if str(typed_path(path)) in whole.values():
                    continue
                raise
            if len(found) > 1 and not typed_path(path).exists() and not is_within(found[0].path, str(typed_path(path))):
                raise UsageError(f"'{path}' fits {len(found)} videos; give more of its path.")
            chosen += found
        names = None if camera is None else cameras_named(known, camera)
        gone = {video.id: video for video in chosen if names is None or video.camera in names}
        digests, files = {video.digest for video in gone.values()} - {None}, {video.path for video in gone.values()}
        cited = [
            row
            for row in kept
            if row.details["digest"] in digests or any(s["path"] in files for s in row.details["sources"])
        ]
        erase_videos(context.catalog, list(gone), keep_out=True)
        with context.catalog.publishing() as connection:
            connection.execute(videos.delete().where(videos.c.folder_id.in_(whole)))
            connection.execute(folders.delete().where(folders.c.id.in_(whole)))
            for row in cited if cases else ():
                connection.execute(case_moments.delete().filter_by(id=row.id))
        for row in cited if cases else ():
            (context.home / "clips" / row.clip).unlink(missing_ok=True)
        erase_unheld(context.home, context.catalog)
        rebuild(context.home, context.catalog, context.settings, context.models)
    copies = [video.path for video in known if video.digest in digests and video.id not in gone]
    return Removed(len(gone), list(whole.values()), copies, len(cited) * cases, len(cited) * (not cases))


def readmit(context: Context, paths: Sequence[str]) -> int:
    """Lets the next run index removed files again, and says how many."""
    places = [str(typed_path(path)) for path in paths]
    with context.catalog.sole_writer(), context.catalog.publishing() as connection:
        rows = connection.execute(sa.select(videos.c.id, videos.c.path).filter_by(state="removed")).all()
        if back := [{"back": row.id} for row in rows if not places or any(is_within(row.path, own) for own in places)]:
            connection.execute(videos.delete().where(videos.c.id == sa.bindparam("back")), back)
    return len(back)
