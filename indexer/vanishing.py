"""Tells deleted files from an outage."""

import os
from collections import Counter, defaultdict
from datetime import UTC, datetime

import sqlalchemy as sa

from momentsearch.indexer.report import IndexReport
from momentsearch.store.catalog import Catalog
from momentsearch.store.tables import folders, videos

_FEWEST_OF_A_FOLDER, _FEWEST_OF_A_CAMERA = 2, 3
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
            camera, below, _ = path[len(folder) :].lstrip(os.sep).partition(os.sep)
            inner = [(f"{folder.rstrip(os.sep)}{os.sep}{camera}", _FEWEST_OF_A_CAMERA)] * bool(below)
            for place in (folder, _FEWEST_OF_A_FOLDER), *inner:
                sizes[place] += 1
                if vanished.get(video_id) == path:  # one that has moved has another path by now
                    gone[place].append((video_id, state))
    states, outage = {video_id: state for own in gone.values() for video_id, state in own}, set[int]()
    for place, own in sorted(gone.items(), reverse=True):  # a camera before its folder
        sudden = len(own) >= place[1] and len(own) > most_share * sizes[place]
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
