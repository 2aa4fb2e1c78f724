"""Takes videos out of the archive on request."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from momentsearch.context import Context
from momentsearch.core.errors import UsageError
from momentsearch.core.files import digest, typed_path
from momentsearch.indexer.erasing import erase_files, erase_unheld, erase_videos
from momentsearch.search.naming import cameras_named, videos_at
from momentsearch.store.clocks import is_within
from momentsearch.store.tables import case_moments, folders, videos
from momentsearch.store.videos import Video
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
        for place in places:
            inside = [row.path for row in remembered if is_within(row.path, place)]
            if inside and not any(is_within(place, row.path) for row in remembered):
                raise UsageError(f"{place} is above the indexed folder {inside[0]}; to erase all of that, name it.")
        whole = {
            row.id: row.path
            for row in remembered
            if camera is None and any(is_within(row.path, place) for place in places)
        }
        chosen = [video for path in paths for video in _named(known, path, whole.values())] if paths else known
        names = None if camera is None else cameras_named(known, camera)
        gone = {video.id: video for video in chosen if names is None or video.camera in names}
        digests = {video.digest or _digest_now(video) for video in gone.values()}
        cited = [row for row in kept if digests.intersection(row.details["digests"])]
        erase_videos(context.catalog, list(gone), keep_out=True)
        with context.catalog.publishing() as connection:
            for folder_id, path in whole.items():
                # A folder around it would take its files up again, and so inherits the word to keep them out.
                around = [row for row in remembered if row.id not in whole and is_within(path, row.path)]
                outer = max(around, key=lambda row: len(row.path), default=None)
                own = videos.update().values(folder_id=outer.id) if outer else videos.delete()
                connection.execute(own.where(videos.c.folder_id == folder_id))
                connection.execute(folders.delete().filter_by(id=folder_id))
            for row in cited if cases else ():
                connection.execute(case_moments.delete().filter_by(id=row.id))
        for row in cited if cases else ():
            (context.home / "clips" / row.clip).unlink(missing_ok=True)
        copies = [video for video in known if video.digest in digests and video.id not in gone]
        erase_files(context.home, digests - {"", *(video.digest for video in copies)})
        erase_unheld(context.home, context.catalog)
        rebuild(context.home, context.catalog, context.settings, context.models)
    return Removed(
        len(gone), list(whole.values()), [video.path for video in copies], len(cited) * cases, len(cited) * (not cases)
    )


def _named(known: list[Video], given: str, forgotten: Collection[str]) -> list[Video]:
    """Erasing is for good, so the end of a path counts only if it fits one video, and names no other file."""
    path = typed_path(given)
    found = [video for video in known if given and is_within(video.path, str(path))]
    if found or str(path) in forgotten:
        return found
    first, *others = videos_at(known, given)
    if not is_within(first.path, os.path.realpath(path)) and (others or path.exists()):
        raise UsageError(
            f"'{given}' is not the path of an indexed video, but could mean {first.path}; give its whole path."
        )
    return [first, *others]


def _digest_now(video: Video) -> str:
    """A file that was read only in part has features too."""
    with suppress(OSError):
        return digest(Path(video.path))
    return ""


def readmit(context: Context, paths: Sequence[str]) -> int:
    """Lets the next run index removed files again, and says how many."""
    places = [str(typed_path(path)) for path in paths]
    with context.catalog.sole_writer(), context.catalog.publishing() as connection:
        rows = connection.execute(sa.select(videos.c.id, videos.c.path).filter_by(state="removed")).all()
        if back := [{"back": row.id} for row in rows if not places or any(is_within(row.path, own) for own in places)]:
            connection.execute(videos.delete().where(videos.c.id == sa.bindparam("back")), back)
    return len(back)
