"""Decides whether new weights are better than those in use."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import xxhash

from momentsearch.core.arrays import Floats
from momentsearch.core.spans import Span
from momentsearch.rerank.examples import Examples
from momentsearch.rerank.metrics import Located, Truth
from momentsearch.rerank.model import Reranker, answer, overlap
from momentsearch.search.results import Moment
from momentsearch.store.verdicts import Verdict, query_key

ENOUGH_QUERIES = 20
GUARD_POINTS = 1.5
"""How much of the generated test new weights may lose."""
_STANDARD_ERRORS = 1.65


@dataclass(frozen=True, slots=True)
class Comparison:
    before: float
    after: float
    wins: bool
    """By more than chance would explain."""

    @staticmethod
    def of(before: Floats, after: Floats) -> "Comparison":
        gains = after - before
        wins = bool(gains.mean() > _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)) and gains.mean() > 0.002)
        return Comparison(round(100 * float(before.mean()), 2), round(100 * float(after.mean()), 2), wins)


def is_held_out(verdict: Verdict) -> bool:
    """A third of all queries, and always the same ones, so that no weights were ever trained on them."""
    return int(query_key(verdict.query), 16) % 3 == 0


def is_test_scene(vector: Floats) -> bool:
    """Likewise a fifth of all scenes, told by their first sample."""
    return xxhash.xxh3_64_intdigest(vector.tobytes()) % 5 == 0


def overlaps(model: Reranker, examples: Examples) -> Floats:
    """The IoU of the model's answer in each example."""
    found = []
    for groups in torch.arange(len(examples)).split(256):
        crops = (part := examples[groups]).crops[:: examples.group]
        with torch.inference_mode():
            found.append(overlap(answer(model(crops), crops, tuned=model.config.tuned).spans_s[:, 0], part.spans_s))
    return torch.cat(found).numpy()


def agreement(search: Callable[[str], list[Moment]], verdicts: Sequence[Verdict]) -> tuple[Floats, Floats]:
    """How well each query's moments fit its verdicts, and how well they fit other queries' verdicts by chance."""
    by_query = defaultdict(list)
    for verdict in verdicts:
        by_query[query_key(verdict.query)].append(verdict)
    groups, random = list(by_query.values()), np.random.default_rng(0)
    found = [[(m.video_id, Span(m.start_s, m.end_s)) for m in search(own[0].query)] for own in groups]
    chance = [np.mean([_fit(own, groups[other]) for other in random.integers(len(groups), size=10)]) for own in found]
    return np.array(list(map(_fit, found, groups))), np.array(chance)


def _fit(found: Sequence[Located], verdicts: list[Verdict]) -> float:
    """The best IoU over rank with a right moment, less half of the same for a wrong one."""
    score = 0.0
    for right, weight in (True, 1), (False, -0.5):
        if moments := [(verdict.video_id, verdict.span) for verdict in verdicts if verdict.right == right]:
            score += weight * max((Truth(moments).overlap(one) / n for n, one in enumerate(found, 1)), default=0)
    return score
