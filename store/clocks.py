"""Works out each video's camera and clock time from its path and the settings, so correcting them embeds nothing."""

import os
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import partial
from typing import Any

from momentsearch.core.boxes import Box
from momentsearch.core.callers import folded
from momentsearch.core.clock import zone_named
from momentsearch.core.facts import Facts
from momentsearch.core.files import typed_path
from momentsearch.core.recorders import read_path
from momentsearch.core.settings import Settings, SourceSettings

_NEAR_S = 900


@dataclass(frozen=True, slots=True)
class Setup:
    """What the settings say of one video. The camera's own come before its folder's."""

    camera: str
    zone: tzinfo
    error_s: float
    ignore: tuple[Box, ...]
    named_start: datetime | None
    doubt: str | None
    channel: tuple[str, str, str]
    """The indexed folder, the camera, and the part of the name that stays the same from file to file."""
    speech: bool
    screen: str
    keep_days: float
    quiet_hours: float

    def has_expired(self, modified: float, now: float) -> bool:
        """By the time in its path, else by when it was last written: both are known without reading it."""
        if not self.keep_days:
            return False
        named = self.named_start
        at = named.replace(tzinfo=named.tzinfo or self.zone).timestamp() - self.error_s if named else modified
        return now - at > self.keep_days * 86_400


class Clocks:
    def __init__(self, settings: Settings) -> None:
        self._cameras = {folded(name): own for name, own in settings.cameras.items()}
        folders = ((str(typed_path(path)), own) for path, own in settings.folders.items())
        self._general = settings.words, settings.retention
        self._folders = sorted(folders, key=lambda folder: -len(folder[0]))
        self._repeated_hours: defaultdict[tuple[object, datetime], list[tuple[float, float]]] = defaultdict(list)

    def setup(self, path: str, folder: str, timezone: str | None) -> Setup:
        first, more, _ = path[len(folder) :].lstrip(os.sep).partition(os.sep)
        camera = first if more else folder.rpartition(os.sep)[2]
        around = [own for place, own in self._folders if is_within(path, place)]
        named = read_path(path, _first(self._layers(camera, around), "pattern") or "")
        layers = self._layers(camera := named.camera or camera, around)
        zone = zone_named(_first(layers, "timezone") or timezone or "")
        ignore = tuple(box for layer in layers for box in layer.ignore)
        words, retention = self._general
        own = {
            "speech": words.speech,
            "screen": words.screen,
            "keep_days": retention.keep_days,
            "quiet_hours": retention.quiet_hours,
        }
        own |= {
            name: getattr(layer, name) for layer in reversed(layers) for name in own.keys() & layer.model_fields_set
        }
        error_s, channel = _first(layers, "clock_error_s") or 0, (folder, camera, named.channel)
        return Setup(camera, zone, error_s, ignore, named.start, named.doubt, channel, **own)  # type: ignore[arg-type]

    def start(self, setup: Setup, facts: Facts | None, modified: float | None) -> tuple[float | None, str]:
        """Seconds since 1970, and where they come from. Call it for videos in the order of their paths."""
        if named := setup.named_start:
            instant = named.timestamp() if named.tzinfo else self._local(setup, named, facts, modified)
            return instant - setup.error_s, "path"
        if facts and facts.created is not None and not setup.doubt:
            return facts.created - setup.error_s, "container"
        return None, f"unknown: {setup.doubt}" if setup.doubt else "unknown"

    def _local(self, setup: Setup, named: datetime, facts: Facts | None, modified: float | None) -> float:
        early, late = (named.replace(tzinfo=setup.zone, fold=fold).timestamp() for fold in (0, 1))
        if late <= early:
            return early
        # The autumn hour comes twice. The file's other times tell which; else the second file to claim a time is later.
        duration_s = facts.duration_s if facts else 0
        hints = [facts and facts.created, modified and modified - duration_s]
        hinted = [at for hint in hints if hint for at in (early, late) if abs(at - hint) < _NEAR_S]
        taken = self._repeated_hours[
            setup.channel, datetime.fromtimestamp(early, UTC).replace(minute=0, second=0, microsecond=0)
        ]
        clash = any(min(end, early + duration_s) - max(start, early) > duration_s / 2 for start, end in taken)
        instant = hinted[0] if hinted else late if clash else early
        taken.append((instant, instant + duration_s))
        return instant

    def _layers(self, camera: str, around: list[SourceSettings]) -> list[SourceSettings]:
        return [own, *around] if self._cameras and (own := self._cameras.get(folded(camera))) else around


def unused_sections(settings: Settings, videos: list[tuple[str, str]]) -> list[str]:
    """The cameras and folders in the settings that none of these paths and cameras fits."""
    paths, cameras = [path for path, _ in videos], {folded(camera) for _, camera in videos}
    return [f"cameras.{name}" for name in settings.cameras if folded(name) not in cameras] + [
        f"folders.{name}"
        for name in settings.folders
        if not any(map(partial(is_within, folder=str(typed_path(name))), paths))
    ]


def _first(layers: list[SourceSettings], name: str) -> Any:
    return next((getattr(layer, name) for layer in layers if name in layer.model_fields_set), None)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
