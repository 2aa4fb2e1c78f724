"""Confidence for broad queries.

"A car" never fits a picture as well as "a black car is parked" does, so by its margin it is always weak. But where the
background phrases that fit best all say "car", they vouch for it.
"""

import re
from functools import cache

import numpy as np

from momentsearch.core.arrays import Bools, Floats
from momentsearch.encoders.encoder import PHRASES

_FILLERS = {"a", "an", "the", "some", "any", "is", "are"}
_SAME = {
    "people": "person",
    "someone": "person",
    "somebody": "person",
    "men": "man",
    "women": "woman",
    "children": "child",
}
_KINDS = {
    "person": "man woman child boy girl baby crowd couple family friend player worker student customer",
    "vehicle": "car van truck bus motorbike tractor tram ambulance forklift traffic",
    "animal": "dog puppy cat pet cow chicken lion bear monkey bird duck fish snake insect",
    "car": "traffic",
    "dog": "puppy",
    "child": "boy girl baby",
}


def vouched(query: str, vectors: Floats, background: Floats, temperature: float) -> Floats:
    """For each picture, the share of belief that falls on phrases which imply the query."""
    if not (implying := _implying(frozenset(_stems(query)))).any():
        return np.zeros(len(vectors))
    logits = vectors @ background.T / temperature
    beliefs = np.exp(logits - logits.max(1, keepdims=True))
    return beliefs[:, implying].sum(1) / beliefs.sum(1)


def _implying(stems: frozenset[str]) -> Bools:
    return np.array([bool(stems) and stems <= meanings for meanings in _meanings()])


@cache
def _meanings() -> list[set[str]]:
    phrases = [set() if "empty" in line else _stems(line) for line in PHRASES.read_text().splitlines()]
    return [own | {kind for kind, members in _KINDS.items() if own & set(members.split())} for own in phrases]


def _stems(text: str) -> set[str]:
    words = (_SAME.get(word, word) for word in re.findall(r"\w+", text.lower()) if word not in _FILLERS)
    return {re.sub(r"(?<=\w{3})(s|ing)$", "", word) for word in words}
