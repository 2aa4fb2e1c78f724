"""What the networks read: footage, sentences, and the crops made of both."""

from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor

from momentsearch.core.arrays import Floats, Ints
from momentsearch.core.scoring import blend

STEPS = 32
ANCHOR = STEPS // 2
CURVES = 16
WORD_CURVES = 4
MOST_WORDS = 12
CHANGE = 2
"""The curve that holds each step's distance from the one before."""


@dataclass(frozen=True)
class Footage:
    """Samples in time order, one strand after another."""

    start_s: Floats
    end_s: Floats
    vectors: Floats
    hubness: Floats
    temperature: float


@dataclass(frozen=True)
class Crops:
    """A batch of sequences, each paired with a query. Steps that are not valid are padding, of no length."""

    curves: Tensor
    """(batch, steps, CURVES)"""
    edges_s: Tensor
    """(batch, steps + 1), from the crop's own start"""
    valid: Tensor
    """(batch, steps)"""
    scores: Tensor
    """(batch, steps): the encoder's score of each step, as log odds"""
    cosines: Tensor
    """(batch, steps, steps), between the steps"""
    weights: Tensor
    """(batch, steps), for pooling"""
    anchors: Tensor
    """(batch,): the step that matches best"""
    may_start: Tensor
    may_end: Tensor
    """(batch, steps): where a span may start, and which step may be its last"""
    vectors: Tensor | None = None
    """(batch, steps, dimensions). From here on, only for the networks that read them."""
    sentence: Tensor | None = None
    """(batch, dimensions)"""
    words: Tensor | None = None
    """(batch, words, dimensions), padded with zeros"""
    word_scores: Tensor | None = None
    """(batch, steps, words): each word's cosine with each step, standardised over the crop"""
    word_curves: Tensor | None = None
    """(batch, words, WORD_CURVES), padded with zeros"""

    def __len__(self) -> int:
        return len(self.valid)

    def __getitem__(self, rows: Tensor | slice) -> "Crops":
        return replace(self, **{name: tensor[rows] for name, tensor in self._tensors().items()})

    def to(self, device: str) -> "Crops":
        return replace(self, **{name: tensor.to(device) for name, tensor in self._tensors().items()})

    @staticmethod
    def join(parts: list["Crops"]) -> "Crops":
        return replace(parts[0], **{name: torch.cat([getattr(p, name) for p in parts]) for name in parts[0]._tensors()})

    def _tensors(self) -> dict[str, Tensor]:
        return {f.name: value for f in fields(self) if (value := getattr(self, f.name)) is not None}

    def encoder_score(self, spans: Tensor) -> Tensor:
        """For one half-open span of steps in each crop, the score that coarse retrieval would give it."""
        steps = torch.arange(self.valid.shape[1], device=spans.device)
        inside = (steps >= spans[:, :1]) & (steps < spans[:, 1:]) & self.valid
        weights = self.weights * inside
        norm = (weights[:, None] @ self.cosines @ weights[..., None]).flatten().clamp_min(1e-9).sqrt()
        return blend((weights * self.scores).sum(1) / norm, self.scores.masked_fill(~inside, -1e4).amax(1))

    def seconds(self, places: Tensor) -> Tensor:
        """Times of (batch, ...) places between the steps, which may be fractional."""
        flat = places.flatten(1).clamp(0, self.valid.shape[1])
        below = flat.floor().long().clamp_max(self.valid.shape[1] - 1)
        return self.edges_s.gather(1, below).lerp(self.edges_s.gather(1, below + 1), flat - below).view(places.shape)

    def places(self, times_s: Tensor) -> Tensor:
        """The reverse of `seconds`, for (batch, count) times."""
        lengths_s = self.edges_s.diff()[:, None]
        passed = ((times_s[..., None] - self.edges_s[:, None, :-1]) / lengths_s.clamp_min(1e-6)).clamp(0, 1)
        return (passed * self.valid[:, None]).sum(-1) + self.valid.int().argmax(1, keepdim=True)


@dataclass(frozen=True)
class Sentences:
    """Queries as vectors."""

    vectors: Floats
    words: Floats | None = None
    """(queries, words, dimensions): each word embedded alone, padded with zeros"""

    def __getitem__(self, rows: Ints) -> "Sentences":
        return Sentences(self.vectors[rows], None if self.words is None else self.words[rows])
