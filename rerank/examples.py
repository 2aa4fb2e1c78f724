"""Turns footage with known moments into training examples, cropped just as a search would crop them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from momentsearch.core.arrays import Floats, Ints, best_first
from momentsearch.rerank.cropping import crop_around, crop_whole
from momentsearch.rerank.crops import ANCHOR, Crops, Footage, Sentences


@dataclass(frozen=True)
class Labelled:
    footage: Footage
    strands: Ints
    """(strands, 2): half-open ranges of rows that cover the footage"""
    sentences: Sentences
    strand_of: Ints
    """For each query, the strand in which its moment lies."""
    spans_s: Floats


@dataclass(frozen=True)
class Examples:
    """Crops in groups of `group`: first the one that holds the query's moment, then its strongest rivals."""

    crops: Crops
    spans_s: Tensor
    """(groups, 2): the true moment, on the first crop's clock"""
    group: int = 1

    def __len__(self) -> int:
        return len(self.spans_s)

    def __getitem__(self, groups: Tensor) -> "Examples":
        rows = (groups[:, None] * self.group + torch.arange(self.group)).flatten()
        return Examples(self.crops[rows], self.spans_s[groups], self.group)

    def to(self, device: str) -> "Examples":
        return Examples(self.crops.to(device), self.spans_s.to(device), self.group)

    @staticmethod
    def join(parts: list["Examples"]) -> "Examples":
        return Examples(Crops.join([p.crops for p in parts]), torch.cat([p.spans_s for p in parts]), parts[0].group)


def examples_from(labelled: Labelled, random: np.random.Generator, *, rivals: int = 1, keep_vectors: bool = False) -> Examples:
    footage, strands = labelled.footage, labelled.strands
    middles_s = (footage.start_s + footage.end_s) / 2
    strand_of_row = np.repeat(np.arange(len(strands)), strands[:, 1] - strands[:, 0])
    scores = labelled.sentences.vectors @ np.asarray(footage.vectors, np.float32).T - footage.hubness
    anchors, strides = [], []
    for row_scores, strand, (start_s, end_s) in zip(scores, labelled.strand_of, labelled.spans_s, strict=True):
        rows = np.arange(*strands[strand])
        outside_s = np.maximum(start_s - middles_s[rows], middles_s[rows] - end_s).clip(0)
        inside = rows[outside_s <= outside_s.min()]
        anchor = inside[row_scores[inside].argmax()]
        reach = max(anchor - inside[0], inside[-1] - anchor) + 1
        # Mostly as a search's second, wider try would see it; at times too narrow, as its first may.
        stride = int(np.ceil(reach / (ANCHOR - 3))) + (random.random() < 0.1) if random.random() < 0.9 else 1
        elsewhere = row_scores.copy()
        elsewhere[max(inside[0] - 1, 0) : inside[-1] + 2] -= 1
        strongest = best_first(elsewhere, 4 * rivals)
        anchors += [anchor, *random.choice(strongest, rivals, replace=len(strongest) < rivals)]
        strides += [stride] + [1] * rivals
    anchor_rows, sentences = np.array(anchors), labelled.sentences[np.arange(len(scores)).repeat(1 + rivals)]
    within = strands[strand_of_row[anchor_rows]]
    crops, origins_s = crop_around(footage, sentences, anchor_rows, within, np.array(strides), keep_vectors=keep_vectors)
    return Examples(crops, torch.from_numpy(labelled.spans_s - origins_s[:: 1 + rivals, None]).float(), 1 + rivals)
