"""Cuts crops of footage around anchor samples, and describes them by curves that belong to no encoder."""

from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from torch import Tensor

from momentsearch.core.arrays import Floats, Ints
from momentsearch.core.scoring import blend, pooling_weights

STEPS = 32
ANCHOR = STEPS // 2
CURVES = 16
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
class Placement:
    """Where each crop lies in the footage."""

    rows: Ints
    """(batch, steps): the sample that each step shows"""
    origin_s: Floats


def crop_around(
    footage: Footage, queries: Floats, anchors: Ints, strands: Ints, strides: Ints
) -> tuple[Crops, Placement]:
    """One crop per anchor row, of every stride-th sample. strands is (batch, 2): the rows that a crop may use."""
    firsts, stops = strands[:, :1], strands[:, 1:]
    marks = anchors[:, None] + strides[:, None] * (np.arange(STEPS + 1) - ANCHOR)
    edge_rows = (marks - strides[:, None] // 2).clip(firsts, stops)
    rows, valid = marks[:, :-1].clip(firsts, stops - 1), np.diff(edge_rows) > 0
    edges_s = np.where(edge_rows < stops, footage.start_s[edge_rows.clip(max=stops - 1)], footage.end_s[stops - 1])
    vectors = torch.from_numpy(footage.vectors[rows]).float()
    cosines = (vectors @ torch.from_numpy(queries)[..., None])[..., 0]
    crops = describe(
        scores=(cosines - torch.from_numpy(footage.hubness[rows])) / footage.temperature,
        cosines=vectors @ vectors.transpose(1, 2),
        edges_s=edges_s - edges_s[:, :1],
        valid=torch.from_numpy(valid),
        anchors=torch.full((len(rows), 1), ANCHOR),
    )
    return crops, Placement(rows, edges_s[:, 0])


def describe(*, scores: Tensor, cosines: Tensor, edges_s: Floats, valid: Tensor, anchors: Tensor) -> Crops:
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
        ((scores - peak) / 6).tanh(),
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
    return Crops(torch.stack(curves, -1) * valid[..., None], edges, valid, scores, cosines, weights)


def _next(curve: Tensor) -> Tensor:
    return torch.nn.functional.pad(curve[:, 1:], (0, 1), value=2)
