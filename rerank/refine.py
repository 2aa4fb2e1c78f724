"""Runs a reranker around anchor samples, in footage of any length."""

from dataclasses import dataclass

import numpy as np
import torch

from momentsearch.core.arrays import Floats, Ints
from momentsearch.rerank.crops import ANCHOR, STEPS, Crops, Footage, crop_around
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


def refine(model: Reranker, query: Floats, seeds: list[Seeds]) -> Refined:
    group = np.repeat(np.arange(len(seeds)), [len(part.anchors) for part in seeds])
    anchors, strands = (np.concatenate([getattr(part, name) for part in seeds]) for name in ("anchors", "strands"))
    spans_s, corrections = np.empty((len(anchors), 2)), np.empty(len(anchors))
    open_ends, stride = np.arange(len(anchors)), 1
    while len(open_ends) and stride <= _MOST_STRIDE:
        reaching_out = []
        for batch in np.split(open_ends, range(_BATCH, len(open_ends), _BATCH)):
            parts = []
            for index in np.unique(group[batch]):
                own = batch[group[batch] == index]
                queries, strides = np.tile(query, (len(own), 1)), np.full(len(own), stride)
                parts.append(crop_around(seeds[index].footage, queries, anchors[own], strands[own], strides))
            crops = Crops.join([crops for crops, _ in parts])
            with torch.inference_mode():
                found = answer(model.predict(crops), crops)
            origins_s = np.concatenate([placement.origin_s for _, placement in parts])
            spans_s[batch], corrections[batch] = found.spans_s.numpy() + origins_s[:, None], found.corrections.numpy()
            # A span that runs into the edge of its crop may go on, so it gets a wider, coarser look.
            places, reach = found.places.numpy(), ANCHOR * stride
            more_before = (places[:, 0] < 1) & (anchors[batch] - reach > strands[batch, 0])
            more_after = (places[:, 1] > STEPS - 1) & (anchors[batch] + reach < strands[batch, 1])
            reaching_out.append(batch[more_before | more_after])
        open_ends, stride = np.concatenate(reaching_out), stride * _WIDER
    return Refined(spans_s, corrections)
