"""What every reranker shares: its output, and how moments are read from it."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from momentsearch.rerank.crops import CHANGE, CURVES, Crops

IMPOSSIBLE = -1e4
_SNAP = 0.2
_MOST_SHIFT_S = 1.0


@dataclass(frozen=True)
class Prediction:
    windows: Tensor
    """(batch, windows, 2): half-open spans of steps"""
    logits: Tensor
    """(batch, windows)"""
    offsets: Tensor | None = None
    """(batch, windows, 2), in steps"""
    corrections: Tensor | None = None
    """(batch, windows): log odds to add to the encoder's score"""
    pairs: Tensor | None = None
    """(batch, steps, steps): the logit of every first and last step, from which the windows were chosen"""
    pointers: Tensor | None = None
    """(batch, 2, steps): the logit of each step as the first, and as the last"""
    attention: Tensor | None = None
    """(batch, steps, words)"""


@dataclass(frozen=True)
class Answer:
    """Every window of a prediction, the best first."""

    windows: Tensor
    spans_s: Tensor
    corrections: Tensor
    """(batch,)"""


class Reranker(nn.Module):
    """Called with Crops, it returns a Prediction."""

    config: Any
    """A dataclass with at least: tuned (else as in the paper), and dimensions (0 if it reads only curves)."""
    reads_words = False

    def loss(self, prediction: Prediction, crops: Crops, spans_s: Tensor) -> Tensor:
        """As its paper has it. Tuned networks share another loss."""
        raise NotImplementedError


class StepReader(nn.Module):
    """The first layer of a tuned network: (batch, steps, width) from the curves.

    With dimensions, it also reads the vectors themselves and each step's place, which ties it to one encoder.
    """

    def __init__(self, width: int, dimensions: int, *, blind: bool = False) -> None:
        super().__init__()
        self.curves, self.dimensions, self.blind = nn.Linear(CURVES, width), dimensions, blind
        if dimensions:
            self.step, self.sentence = nn.Linear(dimensions, 2 * width), nn.Linear(dimensions, 2 * width)
            self.place, self.dropout = nn.Linear(3, width), nn.Dropout(0.3)

    def forward(self, crops: Crops) -> Tensor:
        read = self.curves(crops.curves * (not self.blind))
        if self.dimensions:
            assert crops.vectors is not None and crops.sentence is not None
            vectors, length_s = crops.vectors.float(), crops.edges_s[:, -1:].clamp_min(0.1)
            # What sets a step apart from the rest of its video; the room itself would only be memorised.
            vectors = (vectors - vectors.mean(1, keepdim=True)) * (not self.blind)
            step, step_gate = self.step(self.dropout(vectors * 32)).chunk(2, -1)
            said, said_gate = self.sentence(self.dropout(crops.sentence.float() * 16))[:, None].chunk(2, -1)
            place = crops.edges_s[:, :-1] / length_s
            place = torch.stack(
                [4 * place - 2, (4 * place - 2).square() - 1, (length_s / 30).log().expand_as(place)], -1
            )
            read = read + self.place(place) + said + self.dropout(0.3 * step + step_gate * said_gate.tanh())
        return read.relu()


def pair_logits(starts: Tensor, ends: Tensor, crops: Crops) -> Tensor:
    """(batch, first step, last step), from a logit for each step as the one and as the other."""
    allowed = (crops.may_start[..., None] & crops.may_end[:, None]).triu()
    return (starts[..., None] + ends[:, None]).masked_fill(~allowed, IMPOSSIBLE)


def likeliest_windows(pairs: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """(batch, count, 2) windows, and their logits."""
    logits, chosen = pairs.flatten(1).topk(count)
    chosen = torch.where(logits > IMPOSSIBLE / 2, chosen, chosen[:, :1])
    return torch.stack([chosen // pairs.shape[1], chosen % pairs.shape[1] + 1], -1), logits


def overlap(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union of (..., 2) spans."""
    shared = torch.minimum(first[..., 1], second[..., 1]) - torch.maximum(first[..., 0], second[..., 0])
    spanned = torch.maximum(first[..., 1], second[..., 1]) - torch.minimum(first[..., 0], second[..., 0])
    return shared.clamp_min(0) / spanned.clamp_min(1e-6)


def answer(prediction: Prediction, crops: Crops, *, tuned: bool) -> Answer:
    """The papers rank spans by their score. A tuned network ranks them by their expected overlap with the truth."""
    windows, logits = prediction.windows, prediction.logits.detach()
    places = windows.float()
    if prediction.offsets is not None:
        moved = places + prediction.offsets.detach()
        places = torch.where(moved.round().diff() < 1, places, moved)
    spans_s, beliefs = _near_edges(places, crops) if tuned else crops.seconds(places), logits.softmax(1)
    if tuned:
        expected = (overlap(spans_s[:, :, None], spans_s[:, None]).square() @ beliefs[..., None])[..., 0]
        logits = expected.masked_fill(logits < IMPOSSIBLE / 2, -1)
    order = logits.argsort(dim=1, descending=True, stable=True)[..., None].expand(-1, -1, 2)
    corrections = torch.zeros_like(beliefs) if prediction.corrections is None else prediction.corrections
    return Answer(windows.gather(1, order), spans_s.gather(1, order), (beliefs * corrections).sum(1))


def _near_edges(places: Tensor, crops: Crops) -> Tensor:
    """A sample stands for a stretch that looks alike, so a boundary lies near its edge, and on it at a cut."""
    edges = places.round().clamp(0, crops.valid.shape[1])
    change = nn.functional.pad(crops.curves[..., CHANGE], (0, 1)).gather(1, edges.flatten(1).long()).view(edges.shape)
    leeway_s = _MOST_SHIFT_S * (1 - 1.5 * change).clamp_min(0) * ((places - edges).abs() > _SNAP)
    edges_s = crops.seconds(edges)
    return edges_s + (crops.seconds(places) - edges_s).clamp(-leeway_s, leeway_s)
