"""Runs a reranker around anchor samples, in footage of any length."""

from dataclasses import dataclass

import numpy as np
import torch

from momentsearch.core.arrays import Floats, Ints
from momentsearch.rerank.cropping import crop_around
from momentsearch.rerank.crops import ANCHOR, STEPS, Crops, Footage, Sentences
from momentsearch.rerank.model import Reranker, answer

_WIDER = 3
_MOST_STRIDE = 16
_BATCH = 256


@dataclass(frozen=True)
class Seeds:
    """Where coarse retrieval points, in one stretch of footage."""

    footage: Footage
    anchors: Ints
    strands: Ints
    """(seeds, 2): the rows that each crop may use"""


@dataclass(frozen=True)
class Refined:
    """For each anchor in turn."""

    spans_s: Floats
    corrections: Floats
    """Log odds to add to the encoder's score of the span."""
    attention: list[tuple[Floats, Floats] | None]
    """From a network that reads words: the time at which each step starts, and its (steps, words) weights."""


def refine(model: Reranker, sentence: Sentences, seeds: list[Seeds]) -> Refined:
    """`sentence` holds the one query."""
    group = np.repeat(np.arange(len(seeds)), [len(part.anchors) for part in seeds])
    anchors, strands = (np.concatenate([getattr(part, name) for part in seeds]) for name in ("anchors", "strands"))
    refined = Refined(np.empty((len(anchors), 2)), np.empty(len(anchors)), [None] * len(anchors))
    open_ends, stride = np.arange(len(anchors)), 1
    while len(open_ends) and stride <= _MOST_STRIDE:
        reaching_out = []
        for batch in np.split(open_ends, range(_BATCH, len(open_ends), _BATCH)):
            parts = []
            for index in np.unique(group[batch]):
                own = batch[group[batch] == index]
                place = anchors[own], strands[own], np.full(len(own), stride)
                repeated, keep = sentence[np.zeros(len(own), int)], model.config.dimensions > 0
                parts.append(crop_around(seeds[index].footage, repeated, *place, keep_vectors=keep))
            crops, origins_s = Crops.join([crops for crops, _ in parts]), np.concatenate([at for _, at in parts])
            first, stop = _answer_into(refined, batch, model, crops, origins_s).T
            # A span that runs into the edge of its crop may go on, so it gets a wider, coarser look.
            more_before = (first == 0) & (anchors[batch] - ANCHOR * stride > strands[batch, 0])
            more_after = (stop == STEPS) & (anchors[batch] + ANCHOR * stride < strands[batch, 1])
            reaching_out.append(batch[more_before | more_after])
        open_ends, stride = np.concatenate(reaching_out), stride * _WIDER
    return refined


def _answer_into(refined: Refined, batch: Ints, model: Reranker, crops: Crops, origins_s: Floats) -> Ints:
    with torch.inference_mode():
        prediction = model(crops)
        found = answer(prediction, crops, tuned=model.config.tuned)
    refined.spans_s[batch] = found.spans_s[:, 0].numpy() + origins_s[:, None]
    refined.corrections[batch] = found.corrections.numpy()
    if prediction.attention is not None:
        times_s, valid, weights = crops.edges_s.numpy()[:, :-1], crops.valid.numpy(), prediction.attention.numpy()
        for place, index in enumerate(batch):
            refined.attention[index] = times_s[place, valid[place]] + origins_s[place], weights[place, valid[place]]
    return found.windows[:, 0].numpy()
