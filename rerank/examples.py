"""Turns footage with known moments into training examples, cropped just as a search would crop them."""

from dataclasses import dataclass, replace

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
    rivals: Ints | None = None
    """For each query, a row that someone called wrong, or -1."""

    @property
    def is_short(self) -> bool:
        """Whether a crop can take in a whole video, as in the papers' sets."""
        return bool(np.median(self.footage.end_s[self.strands[:, 1] - 1]) <= 160)

    def __getitem__(self, queries: Ints) -> "Labelled":
        own = self.sentences[queries], self.strand_of[queries], self.spans_s[queries]
        return Labelled(self.footage, self.strands, *own, None if self.rivals is None else self.rivals[queries])

    def without_words(self) -> "Labelled":
        return replace(self, sentences=Sentences(self.sentences.vectors))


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


def whole_examples(labelled: Labelled, *, keep_vectors: bool) -> Examples:
    """Each query with all of its video, and no rival."""
    strands = labelled.strands[labelled.strand_of]
    crops, origins_s = crop_whole(labelled.footage, labelled.sentences, strands, keep_vectors=keep_vectors)
    return Examples(crops, torch.from_numpy(labelled.spans_s - origins_s[:, None]).float())


def examples_from(
    labelled: Labelled, random: np.random.Generator, *, rivals: int = 1, keep_vectors: bool = False
) -> Examples:
    parts = np.array_split(np.arange(len(labelled.spans_s)), len(labelled.spans_s) // 256 + 1)
    return Examples.join([_cropped(labelled[part], random, rivals, keep_vectors) for part in parts])


def _cropped(labelled: Labelled, random: np.random.Generator, rivals: int, keep_vectors: bool) -> Examples:
    footage, strands = labelled.footage, labelled.strands
    middles_s = (footage.start_s + footage.end_s) / 2
    strand_of_row = np.repeat(np.arange(len(strands)), strands[:, 1] - strands[:, 0])
    scores = labelled.sentences.vectors @ np.asarray(footage.vectors, np.float32).T - footage.hubness
    anchors, strides = [], []
    for index, (row_scores, (start_s, end_s)) in enumerate(zip(scores, labelled.spans_s, strict=True)):
        rows = np.arange(*strands[labelled.strand_of[index]])
        outside_s = np.maximum(start_s - middles_s[rows], middles_s[rows] - end_s).clip(0)
        inside = rows[outside_s <= outside_s.min()]
        anchor = inside[row_scores[inside].argmax()]
        reach = max(anchor - inside[0], inside[-1] - anchor) + 1
        # Mostly as a search's second, wider try would see it; at times too narrow, as its first may.
        stride = int(np.ceil(reach / (ANCHOR - 3))) + (random.random() < 0.1) if random.random() < 0.9 else 1
        elsewhere = row_scores.copy()
        elsewhere[max(inside[0] - 1, 0) : inside[-1] + 2] -= 1
        strongest = best_first(elsewhere, 4 * rivals + 1)
        if labelled.rivals is not None and labelled.rivals[index] >= 0 and random.random() < 0.7:
            strongest = labelled.rivals[index : index + 1]
        anchors += [anchor, *random.choice(strongest, rivals)]
        strides += [stride] + [1] * rivals
    anchor_rows, sentences = np.array(anchors), labelled.sentences[np.arange(len(scores)).repeat(1 + rivals)]
    within = strands[strand_of_row[anchor_rows]]
    crops, origins_s = crop_around(
        footage, sentences, anchor_rows, within, np.array(strides), keep_vectors=keep_vectors
    )
    return Examples(crops, torch.from_numpy(labelled.spans_s - origins_s[:: 1 + rivals, None]).float(), 1 + rivals)
