"""Makes labelled footage out of an archive that nobody labelled, from its scenes."""

import numpy as np

from momentsearch.core.arrays import Floats, Ints, expand_ranges, unit
from momentsearch.rerank.crops import Footage, Sentences
from momentsearch.rerank.examples import Labelled
from momentsearch.rerank.generated import invented_words

METHODS = "segments", "splices", "phrases"
_SCENES_A_STRAND = 12


def pseudo_labels(
    method: str,
    footage: Footage,
    strands: Ints,
    scenes: Ints,
    background: Floats,
    random: np.random.Generator,
    *,
    words: bool,
) -> Labelled:
    """One query for each scene, given as half-open ranges of rows.

    segments: the scene where it lies, asked for by its own pictures.
    splices: the same, among other scenes in a new order, so that its boundaries are certain.
    phrases: spliced, and asked for by a background phrase that the text encoder matches with it.
    """
    if method != "segments":
        order = random.permutation(len(scenes))
        footage, strands, scenes = _spliced(footage, scenes[order])
        scenes = scenes[order.argsort()]
    vectors = np.asarray(footage.vectors, np.float32)
    means = unit(np.array([vectors[first:stop].mean(0) for first, stop in scenes]))
    if method == "phrases":
        fits = means @ background.T
        fits = (fits - fits.mean(0)) / footage.temperature + random.gumbel(size=fits.shape)
        queries = background[fits.argmax(1)]
    else:
        # A real query is mostly about things that no picture shows, so a phrase is the base, and the scene a nudge.
        shown = vectors[random.integers(scenes[:, 0], scenes[:, 1])]
        subject = unit(means + random.uniform(0, 1.5, (len(scenes), 1)) * shown) - vectors.mean(0)
        strength = (
            random.uniform(6, 16, (len(scenes), 1))
            * footage.temperature
            / (subject**2).sum(1, keepdims=True).clip(0.02)
        )
        queries = unit(background[random.integers(len(background), size=len(scenes))] + strength * subject)
    sentences = Sentences(queries, invented_words(queries, random) if words else None)
    spans_s = np.stack([footage.start_s[scenes[:, 0]], footage.end_s[scenes[:, 1] - 1]], 1)
    return Labelled(footage, strands, sentences, np.searchsorted(strands[:, 0], scenes[:, 0], "right") - 1, spans_s)


def _spliced(footage: Footage, scenes: Ints) -> tuple[Footage, Ints, Ints]:
    rows, stops = expand_ranges(scenes[:, 0], scenes[:, 1]), np.cumsum(scenes[:, 1] - scenes[:, 0])
    edges_s = np.concatenate([[0], np.cumsum(footage.end_s[rows] - footage.start_s[rows])])
    spliced = Footage(edges_s[:-1], edges_s[1:], footage.vectors[rows], footage.hubness[rows], footage.temperature)
    firsts = np.concatenate([[0], stops[:-1]])
    strand_firsts = firsts[::_SCENES_A_STRAND]
    return spliced, np.stack([strand_firsts, [*strand_firsts[1:], stops[-1]]], 1), np.stack([firsts, stops], 1)
