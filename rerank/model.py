"""What every reranker shares: its output, and how a moment is read from it."""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor, nn

from momentsearch.rerank.crops import ANCHOR, CHANGE, STEPS, Crops

_WEIGHED_SPANS = 24
_SNAP = 0.2
_MOST_SHIFT_S = 1.0


@dataclass(frozen=True)
class Prediction:
    windows: Tensor
    """(windows, 2): half-open spans of steps, the same for every crop"""
    logits: Tensor
    """(batch, windows)"""
    offsets: Tensor
    """(batch, windows, 2), in steps"""
    corrections: Tensor
    """(batch, windows): log odds to add to the encoder's score"""


@dataclass(frozen=True)
class Answer:
    places: Tensor
    """(batch, 2), in steps"""
    spans_s: Tensor
    windows: Tensor
    corrections: Tensor


class Reranker(nn.Module):
    def predict(self, crops: Crops) -> Prediction:
        return self(crops)


@cache
def windows_around_anchor() -> Tensor:
    """Spans that hold the anchor. Far from it they thin out, and the offsets make up the difference."""
    reach = [*range(9), 10, 12, 14, 16]
    with torch.inference_mode(False):
        return torch.tensor([(ANCHOR - a, min(ANCHOR + 1 + b, STEPS)) for a in reach for b in reach])


def usable(windows: Tensor, valid: Tensor) -> Tensor:
    """(batch, windows): whether a window starts and ends on footage."""
    return valid[:, windows[:, 0]] & valid[:, windows[:, 1] - 1]


def overlap(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union of (..., 2) spans."""
    shared = torch.minimum(first[..., 1], second[..., 1]) - torch.maximum(first[..., 0], second[..., 0])
    spanned = torch.maximum(first[..., 1], second[..., 1]) - torch.minimum(first[..., 0], second[..., 0])
    return shared.clamp_min(0) / spanned.clamp_min(1e-6)


def answer(prediction: Prediction, crops: Crops) -> Answer:
    """In each crop, the span with the best expected overlap, and the correction to the encoder's score of it."""
    beliefs = prediction.logits.detach().softmax(1)
    likely, chosen = beliefs.topk(min(_WEIGHED_SPANS, beliefs.shape[1]))
    windows = prediction.windows[chosen]
    places = windows + prediction.offsets.detach().gather(1, chosen[..., None].expand(-1, -1, 2))
    places = torch.where((places.round().diff() < 1), windows, places)
    spans_s = _in_seconds(places, crops)
    expected = (overlap(spans_s[:, :, None], spans_s[:, None]).square() @ likely[..., None])[..., 0]
    best = torch.arange(len(crops)), expected.masked_fill(likely == 0, -1).argmax(1)
    return Answer(places[best], spans_s[best], windows[best], (beliefs * prediction.corrections).sum(1))


def _in_seconds(places: Tensor, crops: Crops) -> Tensor:
    """A sample stands for a stretch that looks alike, so a boundary lies near its edge, and on it at a cut."""
    edges = places.round().clamp(0, crops.valid.shape[1])
    change = nn.functional.pad(crops.curves[..., CHANGE], (0, 1)).gather(1, edges.flatten(1).long()).view(edges.shape)
    leeway_s = _MOST_SHIFT_S * (1 - 1.5 * change).clamp_min(0) * ((places - edges).abs() > _SNAP)
    edges_s = crops.seconds(edges)
    return edges_s + (crops.seconds(places) - edges_s).clamp(-leeway_s, leeway_s)
