"""Finds the subtitle files that belong to each video."""

import os
import re
from collections import defaultdict
from collections.abc import Collection

from momentsearch.core.callers import folded
from momentsearch.indexer.scan import Entry

# A language or a flag: .en, .pt-BR, .forced, _en, (English) or [auto]. A number is part of the name.
_LABEL = re.compile(
    r"(?:\.[^\W\d_]{2,}(?:[-_]\w+)*|[-_][a-z]{2,3}(?:[-_][a-z]{2,4})?| ?\([^\W\d][^()]*\)| ?\[[^\W\d][^][]*\])$"
)
_OWN_FOLDERS = "subs", "subtitles", "captions"


def sidecars_by_video(subtitles: list[Entry], videos: Collection[str]) -> dict[str, list[Entry]]:
    """talk.srt, talk.en.vtt, talk.mp4.srt and Subs/talk.srt belong to talk.mp4, unless another's name fits better."""
    by_name, beside = defaultdict(list), defaultdict(list)
    for path in videos if subtitles else ():
        by_name[folded(path)].append(path)
        by_name[folded(path).rpartition(".")[0]].append(path)
    for entry in sorted(subtitles, key=lambda entry: entry.path.rpartition(".")[0]):
        folder, _, name = folded(entry.path).rpartition(".")[0].rpartition(os.sep)
        above, _, last = folder.rpartition(os.sep)
        places = [folder, *[above] * (last in _OWN_FOLDERS)]
        while not (owners := [path for place in places for path in by_name.get(f"{place}{os.sep}{name}", [])]):
            if name == (name := _LABEL.sub("", name)):
                break
        for path in owners:
            beside[path].append(entry)
    return beside
