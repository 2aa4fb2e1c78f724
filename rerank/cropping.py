"""Cuts crops of footage around anchor samples, and describes them by curves that belong to no encoder."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from momentsearch.core.arrays import Bools, Floats, Ints
from momentsearch.core.scoring import pooling_weights
from momentsearch.rerank.crops import ANCHOR, STEPS, Crops, Footage, Sentences


def crop_around(
    footage: Footage, sentences: Sentences, anchors: Ints, strands: Ints, strides: Ints, *, keep_vectors: bool = False
) -> tuple[Crops, Floats]:
    """One crop per anchor row, of every stride-th sample, and the time at which each starts.

    strands is (batch, 2): the rows that a crop may use. A span in these crops has to hold the anchor.
    """
    firsts, stops = strands[:, :1], strands[:, 1:]
    marks = anchors[:, None] + strides[:, None] * (np.arange(STEPS + 1) - ANCHOR)
    edge_rows = (marks - strides[:, None] // 2).clip(firsts, stops)
    rows, valid = marks[:, :-1].clip(firsts, stops - 1), np.diff(edge_rows) > 0
    edges_s = np.where(edge_rows < stops, footage.start_s[edge_rows.clip(max=stops - 1)], footage.end_s[stops - 1])
    crops = _crops(footage, sentences, rows, edges_s, valid, np.full(len(rows), ANCHOR), keep_vectors)
    steps = torch.arange(STEPS)
    crops = replace(crops, may_start=crops.valid & (steps <= ANCHOR), may_end=crops.valid & (steps >= ANCHOR))
    return crops, edges_s[:, 0]


def crop_whole(footage: Footage, sentences: Sentences, strands: Ints, *, keep_vectors: bool) -> tuple[Crops, Floats]:
    """Each strand in equal steps, in which a span may lie anywhere. For short videos, as the papers have them."""
    edges_s = np.linspace(footage.start_s[strands[:, 0]], footage.end_s[strands[:, 1] - 1], STEPS + 1, axis=1)
    middles_s = (edges_s[:, 1:] + edges_s[:, :-1]) / 2
    found = [np.searchsorted(footage.end_s[a : b - 1], at_s) for (a, b), at_s in zip(strands, middles_s, strict=True)]
    rows = strands[:, :1] + np.array(found)
    return _crops(footage, sentences, rows, edges_s, np.ones(rows.shape, bool), None, keep_vectors), edges_s[:, 0]


def _crops(
    footage: Footage, sentences: Sentences, rows: Ints, edges_s: Floats, valid: Bools, anchors: Ints | None, keep: bool
) -> Crops:
    vectors, sentence = torch.from_numpy(footage.vectors[rows]).float(), torch.from_numpy(sentences.vectors)
    scores = ((vectors @ sentence[..., None])[..., 0] - torch.from_numpy(footage.hubness[rows])) / footage.temperature
    crops = _describe(
        scores=scores,
        cosines=vectors @ vectors.transpose(1, 2),
        edges_s=edges_s - edges_s[:, :1],
        valid=torch.from_numpy(valid),
        anchors=(scores.argmax(1) if anchors is None else torch.from_numpy(anchors))[:, None],
    )
    words = None if sentences.words is None else torch.from_numpy(sentences.words).float()
    if words is not None:
        crops = _with_words(crops, vectors @ words.transpose(1, 2) / footage.temperature, words, sentence)
    if keep:
        halved = None if words is None else words.half()
        crops = replace(crops, vectors=vectors.half(), sentence=sentence.half(), words=halved)
    return crops


def _with_words(crops: Crops, scores: Tensor, words: Tensor, sentence: Tensor) -> Crops:
    """A word is described by how it relates to the sentence and to the crop, and not by what it is."""
    valid, present = crops.valid[..., None], words.any(-1)

    def centred(curves: Tensor) -> Tensor:
        return (curves - (curves * valid).sum(1, keepdim=True) / valid.sum(1, keepdim=True)) * valid

    scores, whole = centred(scores), centred(crops.scores[..., None])
    spread = (scores.square().sum(1) / valid.sum(1)).sqrt().clamp_min(1e-3)
    nearness = (words @ sentence[..., None])[..., 0]
    nearness = nearness - (nearness * present).sum(1, keepdim=True) / present.sum(1, keepdim=True).clamp_min(1)
    agreement = torch.cosine_similarity(scores, whole, dim=1)
    curves = [present.float(), nearness / (nearness * present).abs().amax(1, True).clamp_min(1e-3), agreement]
    word_curves = torch.stack([*curves, (spread / 2).tanh()], -1) * present[..., None]
    return replace(crops, word_scores=scores / spread[:, None] * present[:, None], word_curves=word_curves)


def _describe(*, scores: Tensor, cosines: Tensor, edges_s: Floats, valid: Tensor, anchors: Tensor) -> Crops:
    """Each curve is scaled within its own crop, or counts log odds or seconds, so it reads alike for any encoder."""
    weights = torch.from_numpy(pooling_weights(edges_s[:, :-1], edges_s[:, 1:]))
    edges = torch.from_numpy(edges_s).float()
    count, steps = valid.shape[1], torch.arange(valid.shape[1])
    pairs, lag = valid[:, None] & valid[..., None], steps - steps[:, None]

    distances = (1 - cosines).clamp_min(0) * pairs
    typical = distances.square().sum((1, 2), keepdim=True) / distances.sum((1, 2), keepdim=True).clamp_min(1e-6)
    distances = (distances / typical.clamp_min(1e-4)).clamp_max(2)
    far = distances.masked_fill(~pairs, 2)
    to_anchor = distances.gather(1, anchors[..., None].expand(-1, 1, count))[:, 0]
    near_anchor = (-4 * to_anchor - (steps - anchors).abs() / 4).masked_fill(~valid, -1e4).softmax(1)
    side = (steps - anchors).sign()
    # Between the anchor and a step, the anchor included.
    inward = (lag * side[..., None] < 0) & ((steps - anchors)[:, None] * side[..., None] >= 0)

    def across(reach: int) -> Tensor:
        """At each step's start, the least distance between the `reach` steps before and the `reach` after."""
        pooled = torch.nn.functional.pad(far, (0, reach - 1, reach, 0), value=2)
        blocks = pooled.unfold(1, reach, 1).unfold(2, reach, 1).diagonal(0, 1, 2)
        return blocks.amin((1, 2))[:, :count]

    before, wide = across(3), across(8)
    peak = scores.gather(1, anchors)
    depth = (peak - scores.masked_fill(~valid, 1e4).amin(1, keepdim=True)).clamp_min(1e-3)
    middles_s = (edges[:, 1:] + edges[:, :-1]) / 2
    change = across(1)
    curves = [
        ((scores - peak) / depth).clamp_max(1) + 1,
        ((scores - peak) / 4).asinh() / 2,
        *(part for curve in (change, before, wide) for part in (curve, _next(curve))),
        to_anchor,
        (distances @ near_anchor[..., None])[..., 0],
        far.masked_fill(~inward, 2).amin(2) * side.abs(),
        (distances.sum(2) / valid.sum(1, keepdim=True)),
        (edges.diff().clamp_min(0.1) / 3).log() / 2,
        ((middles_s - middles_s.gather(1, anchors)) / 5).asinh() / 2,
        (side == 0).float(),
        valid.float(),
    ]
    stacked = torch.stack(curves, -1) * valid[..., None]
    return Crops(stacked, edges, valid, scores, cosines, weights, anchors[:, 0], valid, valid)


def _next(curve: Tensor) -> Tensor:
    return torch.nn.functional.pad(curve[:, 1:], (0, 1), value=2)
