"""Measures an archive's search against labels."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from momentsearch.core.errors import UsageError
from momentsearch.core.spans import Span
from momentsearch.rerank.metrics import RANKS, Located, Truth, measure
from momentsearch.search.request import Filters, Request
from momentsearch.search.searcher import Searcher
from momentsearch.store.verdicts import Verdict


def score_archive(
    searcher: Searcher, labels: Sequence[Verdict], reranker: str, on_progress: Callable[[float, str], None]
) -> dict[str, dict[str, float]]:
    """Labels that share a query are several right answers to it. Verdicts do not reorder these searches."""
    snapshot, by_query = searcher.snapshot(), defaultdict[str, list[Located]](list)
    paths = {video.id: video.path for video in snapshot.videos}
    for label in labels:
        if label.right:
            by_query[label.query].append((paths[label.video_id], label.span))
    if not by_query:
        raise UsageError("There is no right moment to measure against; give a file of labels.")
    truths, found = [Truth(moments) for moments in by_query.values()], defaultdict[str, list](list)
    for done, (query, moments) in enumerate(by_query.items(), 1):
        for name, video in ("within_video", str(moments[0][0])), ("over_archive", None):
            request = Request(query=query, limit=max(RANKS), filters=Filters(video=video), reranker=reranker)
            results = searcher.trial(request, None if reranker == "none" else searcher.model(snapshot, reranker))
            found[name].append([(moment.video, Span(moment.start_s, moment.end_s)) for moment in results])
        on_progress(done / len(by_query), f"{done}/{len(by_query)} queries")
    return {name: measure(truths, ranked) for name, ranked in found.items()}
