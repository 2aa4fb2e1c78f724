"""The Attentive Cross-Modal Retrieval Network (Liu et al., SIGIR 2018). Equation numbers are the paper's."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from momentsearch.rerank.crops import ANCHOR, CURVES, Crops
from momentsearch.rerank.model import Prediction, Reranker, usable, windows_around_anchor


@dataclass(frozen=True)
class AcrnConfig:
    width: int = 48
    moment_pool: int = 3
    query_pool: int = 16
    hidden: int = 48
    context_steps: int = 2


class MemoryAttention(nn.Module):
    """Weighs the context before, the moment and the context after by the query (eqs. 3 and 4).

    Moments are (3, batch, windows, width) and the query (batch, width), both already projected.
    """

    def forward(self, moments: Tensor, query: Tensor) -> Tensor:
        energies = (moments.cumsum(0).tanh() @ query.tanh()[..., None]) / query.shape[-1] ** 0.5
        # Eq. 3 divides by the sum of the energies, which can be zero or negative. A softmax cannot.
        return (energies.softmax(0) * moments).sum(0)


class TensorFusion(nn.Module):
    """Mean-pools both sides, and takes their outer product with a one appended to each (eq. 6)."""

    def __init__(self, moment_pool: int, query_pool: int) -> None:
        super().__init__()
        self.moment_pool, self.query_pool = moment_pool, query_pool

    def width(self, width: int) -> int:
        return (width // self.moment_pool + 1) * (width // self.query_pool + 1)

    def forward(self, moment: Tensor, query: Tensor) -> Tensor:
        moment = nn.functional.pad(moment.unflatten(-1, (self.moment_pool, -1)).mean(-2), (0, 1), value=1)
        query = nn.functional.pad(query.unflatten(-1, (self.query_pool, -1)).mean(-2), (0, 1), value=1)
        return (moment[..., None, :] * query[:, None, :, None]).flatten(-2)


class Acrn(Reranker):
    def __init__(self, config: AcrnConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.read = nn.Sequential(nn.Linear(CURVES, width), nn.ReLU())
        self.steps = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)
        self.to_moment, self.to_query = nn.Linear(2 * width, width), nn.Linear(2 * width, width)
        self.to_edges, self.to_length = nn.Linear(2 * width, 2 * width), nn.Linear(2, width)
        self.attention, self.fusion = MemoryAttention(), TensorFusion(config.moment_pool, config.query_pool)
        self.head = nn.Sequential(
            nn.Linear(self.fusion.width(width), config.hidden), nn.ReLU(), nn.Linear(config.hidden, 4)
        )

    def forward(self, crops: Crops) -> Prediction:
        windows = windows_around_anchor().to(crops.valid.device)
        first, stop = windows.T
        read = self.read(crops.curves)
        steps = torch.cat([read, self.steps(read)[0]], -1) * crops.valid[..., None]
        reach, places = self.config.context_steps, torch.arange(steps.shape[1], device=steps.device)
        bounds = torch.stack([first - reach, first, stop, stop + reach])[..., None]
        members = ((places >= bounds[:-1]) & (places < bounds[1:])).float()
        moments = (members / members.sum(-1, keepdim=True).clamp_min(1))[:, None] @ self.to_moment(steps)
        query = self.to_query(steps[:, ANCHOR])
        starts, ends = self.to_edges(steps).chunk(2, -1)
        log_length = ((crops.edges_s[:, stop] - crops.edges_s[:, first]).clamp_min(0.1) / 10).log()
        moment = self.attention(moments, query) + starts[:, first] + ends[:, stop - 1]
        moment = moment + self.to_length(torch.stack([log_length, log_length.square() / 2], -1))
        output = self.head(self.fusion(moment, query))
        logits = (4 * output[..., 0]).masked_fill(~usable(windows, crops.valid), -torch.inf)
        return Prediction(windows, logits, output[..., 1:3], output[..., 3])
