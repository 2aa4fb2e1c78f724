"""Sliding windows as CTRL and ACRN use them: their context, their rule for positives, and their loss."""

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import softplus

from momentsearch.rerank.crops import STEPS, Crops
from momentsearch.rerank.model import IMPOSSIBLE, Prediction, overlap

_SCALES = 4, 6, 8, 12, 16, 24
_OVERLAP = 0.8
_LOCATION_WEIGHT = 0.1


def sliding_windows(crops: Crops) -> tuple[Tensor, Tensor]:
    """(batch, windows, 2) at several scales, and which of them each crop allows."""
    first, stop = (windows := torch.tensor(_spans(), device=crops.valid.device)).T
    return windows.expand(len(crops), -1, -1), crops.may_start[:, first] & crops.may_end[:, stop - 1]


@cache
def _spans() -> list[tuple[int, int]]:
    firsts = {size: {*range(0, STEPS - size, max(1, round(size * (1 - _OVERLAP)))), STEPS - size} for size in _SCALES}
    return [(first, first + size) for size in _SCALES for first in sorted(firsts[size])]


def with_context(steps: Tensor, windows: Tensor, valid: Tensor, reach: int) -> Tensor:
    """(3, batch, windows, width): the mean of the steps before each window, within it, and after it."""
    first, stop = windows.unbind(-1)
    bounds, places = torch.stack([first - reach, first, stop, stop + reach])[..., None], torch.arange(STEPS).to(first)
    members = ((places >= bounds[:-1]) & (places < bounds[1:]) & valid[:, None]).float()
    return members / members.sum(-1, keepdim=True).clamp_min(1) @ steps


def positives(windows_s: Tensor, truth_s: Tensor) -> Tensor:
    """IoU over 0.5, and under 0.15 of the window outside the moment (nIoL)."""
    shared = torch.minimum(windows_s[..., 1], truth_s[..., 1]) - torch.maximum(windows_s[..., 0], truth_s[..., 0])
    return (overlap(windows_s, truth_s) > 0.5) & (1 - shared / windows_s.diff()[..., 0].clamp_min(1e-6) < 0.15)


def alignment_and_location_loss(prediction: Prediction, crops: Crops, spans_s: Tensor) -> Tensor:
    """ACRN's eqs. 8 to 11. The weights of eq. 8 make positives and negatives count alike."""
    assert prediction.offsets is not None
    windows_s, logits = crops.seconds(prediction.windows.float()), prediction.logits
    allowed = logits > IMPOSSIBLE / 2
    aligned = positives(windows_s, spans_s[:, None]) & allowed
    misaligned = (overlap(windows_s, spans_s[:, None]) <= 0.5) & allowed
    location = (crops.places(spans_s)[:, None] - prediction.windows - prediction.offsets).abs().sum(-1)

    def mean(values: Tensor, among: Tensor) -> Tensor:
        return values[among].sum() / among.sum().clamp_min(1)

    return mean(softplus(-logits) + _LOCATION_WEIGHT * location, aligned) + mean(softplus(logits), misaligned)
