"""Tells deleted files from an outage."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

import sqlalchemy as sa

from momentsearch.indexer.report import IndexReport
from momentsearch.store.catalog import Catalog
from momentsearch.store.tables import folders, videos

_FEWEST_OF_A_FOLDER, _FEWEST_OF_A_CAMERA, _FEWEST_OF_A_MOUNT = 2, 3, 1
_OUTAGE = (
    "Most of its videos vanished at once, as in an outage; they stay searchable. "
    "If they were deleted, run `momentsearch index --accept-missing`."
)


def settle_vanished(
    catalog: Catalog, vanished: dict[int, str], before: int, most_share: float, report: IndexReport
) -> None:
    """Call it once moves are known. `before` is the highest video id from before the run."""
    if not vanished:
        return
    columns = videos.c.id, videos.c.path, videos.c.state, folders.c.path
    query = (
        sa.select(*columns).join(folders).where(videos.c.id <= before, videos.c.state.not_in(["missing", "removed"]))
    )
    sizes, gone = Counter[tuple[str, int]](), defaultdict[tuple[str, int], list[tuple[int, str]]](list)
    with catalog.reading() as connection:
        for video_id, path, state, folder in connection.execute(query):
            for place in _places(folder, path):
                sizes[place] += 1
                if vanished.get(video_id) == path:  # one that has moved has another path by now
                    gone[place].append((video_id, state))
    states, outage = {video_id: state for own in gone.values() for video_id, state in own}, set[int]()
    for place, own in sorted(gone.items(), reverse=True):  # a camera before its folder
        sudden = len(own) >= place[1] and len(own) > most_share * sizes[place]
        sudden = sudden and (place[1] != _FEWEST_OF_A_MOUNT or _is_empty(place[0]))
        held = {video_id for video_id, state in own if sudden or (state == "outage" and most_share < 1)}
        if held - outage:
            report.offline[place[0]] = _OUTAGE
        outage |= held
    changes = [
        {"video": video_id, "now": "outage", "cause": _OUTAGE}
        if video_id in outage
        else {"video": video_id, "now": "missing", "cause": None}
        for video_id, state in states.items()
        if video_id not in outage or state != "outage"
    ]
    report.missing += len(states) - len(outage)
    if changes:
        change = videos.update().where(videos.c.id == sa.bindparam("video"))
        with catalog.publishing() as connection:
            connection.execute(
                change.values(state=sa.bindparam("now"), error=sa.bindparam("cause"), state_since=datetime.now(UTC)),
                changes,
            )


def _places(folder: str, path: str) -> Iterator[tuple[str, int]]:
    """What could have gone offline with the file, and how many must vanish from it to say so."""
    yield folder, _FEWEST_OF_A_FOLDER
    place = folder.rstrip(os.sep)
    for depth, name in enumerate(path[len(place) + 1 :].split(os.sep)[:-1]):  # noqa: PTH206 - pathlib is slow
        place += os.sep + name
        if not any(map(str.isalpha, name)):  # a recorder deletes a day's or an hour's folder whole
            return
        yield place, _FEWEST_OF_A_MOUNT if depth else _FEWEST_OF_A_CAMERA


def _is_empty(place: str) -> bool:
    """As a mount point is without its disk."""
    with suppress(OSError), os.scandir(place) as items:
        return next(items, None) is None
    return False
