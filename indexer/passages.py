"""Cuts a transcript into the passages that a search can find."""

from itertools import groupby

from momentsearch.core.transcripts import Line

_RUNS = (1, 1), (3, 1), (8, 4)  # sentences in a passage, and between the starts of two
_TOPIC_PAUSE_S = 8.0


def passages(lines: list[Line], source: str) -> list[tuple[int, int]]:
    """Half-open ranges of the lines. Each line alone comes first, in order."""
    ranges = [(index, index + 1) for index in range(len(lines))]
    for _, own in groupby(range(len(lines)), lambda index: lines[index].group):
        first, *rest = own
        pauses = [at for at in rest if source == "speech" and lines[at].start_s - lines[at - 1].end_s > _TOPIC_PAUSE_S]
        for start, stop in zip([first, *pauses], [*pauses, first + len(rest) + 1], strict=True):
            # A slide's line may be broken in two, and the whole slide is a passage too.
            for size, step in _RUNS if source == "speech" else ((2, 1), (24, 12)):
                ranges += [(at, min(at + size, stop)) for at in range(start, max(stop - size + step, start + 1), step)]
    return list(dict.fromkeys(ranges))
