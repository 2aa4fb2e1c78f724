"""Lets the verdicts on a query reorder its moments."""

from dataclasses import replace

from momentsearch.core.spans import Span
from momentsearch.search.results import Moment
from momentsearch.store.verdicts import Verdict


def with_verdicts(moments: list[Moment], verdicts: list[tuple[Verdict, Moment]], *, add_unfound: bool) -> list[Moment]:
    """Each verdict comes with a moment for its own span. Right ones go first, and wrong ones last."""
    first, last, rest = [], [], moments
    for verdict, own in verdicts:
        same = [m for m in rest if m.video_id == verdict.video_id and verdict.span.matches(Span(m.start_s, m.end_s))]
        rest = [moment for moment in rest if moment not in same]
        if verdict.right and (same or add_unfound):
            found = replace(own, box=same[0].box, text=same[0].text, sources=same[0].sources) if same else own
            first.append(replace(found, score=1.0, weak=False, verdict="right"))
        else:
            last += [replace(moment, score=0.0, weak=True, verdict="wrong") for moment in same]
    return first + rest + last
