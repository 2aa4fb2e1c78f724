"""CTRL, the cross-modal temporal regression localizer of TALL (Gao et al., ICCV 2017): both papers' main baseline."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from momentsearch.rerank.crops import Crops
from momentsearch.rerank.model import IMPOSSIBLE, Prediction, Reranker
from momentsearch.rerank.windows import alignment_and_location_loss, sliding_windows, with_context


@dataclass(frozen=True)
class CtrlConfig:
    dimensions: int
    tuned: bool = False
    width: int = 96
    context_steps: int = 4


class Ctrl(Reranker):
    def __init__(self, config: CtrlConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.to_moment, self.to_query = nn.Linear(config.dimensions, 3 * width), nn.Linear(config.dimensions, width)
        self.joint = nn.Linear(2 * width, width)
        self.head = nn.Sequential(nn.Linear(3 * width, width), nn.ReLU(), nn.Linear(width, 3))

    def forward(self, crops: Crops) -> Prediction:
        assert crops.vectors is not None and crops.sentence is not None
        (windows, allowed), scale = sliding_windows(crops), self.config.dimensions**0.5
        # One linear layer over the concatenated context before, window and context after, applied before pooling.
        steps = torch.stack(self.to_moment(crops.vectors.float() * scale).chunk(3, -1))
        moment = with_context(steps, windows, crops.valid, self.config.context_steps).sum(0)
        query = self.to_query(crops.sentence.float() * scale)[:, None].expand_as(moment)
        output = self.head(torch.cat([moment * query, moment + query, self.joint(torch.cat([moment, query], -1))], -1))
        return Prediction(windows, output[..., 0].masked_fill(~allowed, IMPOSSIBLE), output[..., 1:])

    def loss(self, prediction: Prediction, crops: Crops, spans_s: Tensor) -> Tensor:
        return alignment_and_location_loss(prediction, crops, spans_s)
