"""Finds the cameras that have stopped producing files."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from momentsearch.core.clock import iso
from momentsearch.store.videos import Video

_LEAST_FILES, _LEAST_HOURS, _RECENT_FILES = 3, 6, 50


def quiet_cameras(videos: Iterable[Video], first_run: float, now: float) -> dict[str, str]:
    """Each with the time of its last footage. An old collection, which was never seen to grow, is no such camera."""
    cameras, newest_in = defaultdict[str, list[tuple[float, Video]]](list), defaultdict[object, float](float)
    for video in videos:
        end = video.start + video.duration_s if video.setup.named_start and video.start is not None else video.modified
        if end and video.state != "missing":
            cameras[video.camera].append((end, video))
            newest_in[video.folder] = max(newest_in[video.folder], end)
    quiet = {}
    for name, own in cameras.items():
        ends, (last, video) = sorted(end for end, _ in own)[-_RECENT_FILES:], max(own, key=lambda one: one[0])
        # Files that were copied in one go have one time, and tell of no camera.
        records = (
            len(ends) >= _LEAST_FILES
            if video.setup.named_start
            else len({end // 3600 for end, _ in own}) >= _LEAST_HOURS
        )
        if records and video.setup.quiet_hours and video.state != "offline":
            patience_s = max(3600 * video.setup.quiet_hours, 2 * max(b - a for a, b in pairwise(ends)))
            watched = max(last, newest_in[video.folder]) > first_run - patience_s
            if watched and now - last > patience_s:
                quiet[name] = iso(round(last), video.setup.zone)
    return quiet
