"""Rerankers with no network of their own: the encoder's score alone, and several networks voting."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from momentsearch.rerank.crops import Crops
from momentsearch.rerank.model import IMPOSSIBLE, Prediction, Reranker, likeliest_windows
from momentsearch.rerank.windows import sliding_windows, with_context


@dataclass(frozen=True)
class CoarseConfig:
    tuned: bool = False
    dimensions: int = 0


class Coarse(Reranker):
    """Ranks sliding windows by how far the encoder's score within them stands above the rest of the crop."""

    def __init__(self, config: CoarseConfig) -> None:
        super().__init__()
        self.config = config

    def forward(self, crops: Crops) -> Prediction:
        windows, allowed = sliding_windows(crops)
        above = crops.scores - (crops.scores * crops.valid).sum(1, keepdim=True) / crops.valid.sum(1, keepdim=True)
        # The sum, since the mean nearly always picks the shortest window.
        sums = with_context(above[..., None], windows, crops.valid, 0)[1, ..., 0] * windows.diff()[..., 0]
        return Prediction(windows, sums.masked_fill(~allowed, IMPOSSIBLE))


@dataclass(frozen=True)
class EnsembleConfig:
    members: list[dict[str, Any]] = field(default_factory=list)
    tuned: bool = True
    dimensions: int = 0


class Ensemble(Reranker):
    """Averages tuned networks' beliefs in every span."""

    def __init__(self, config: EnsembleConfig, members: list[Reranker]) -> None:
        super().__init__()
        self.config, self.members = config, nn.ModuleList(members)
        self.reads_words = any(member.reads_words for member in members)

    def forward(self, crops: Crops) -> Prediction:
        beliefs = torch.stack([member(crops).pairs.flatten(1).log_softmax(1) for member in self.members])
        pairs = beliefs.logsumexp(0).view(len(crops), crops.valid.shape[1], -1)
        return Prediction(*likeliest_windows(pairs, 128), pairs=pairs)
