"""The Attentive Cross-Modal Retrieval Network (Liu et al., SIGIR 2018). Equation numbers are the paper's."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from momentsearch.rerank.crops import Crops
from momentsearch.rerank.model import IMPOSSIBLE, Prediction, Reranker, StepReader, likeliest_windows, pair_logits
from momentsearch.rerank.windows import alignment_and_location_loss, sliding_windows, with_context


@dataclass(frozen=True)
class AcrnConfig:
    tuned: bool = True
    dimensions: int = 0
    width: int = 64
    moment_pool: int = 4
    query_pool: int = 16
    hidden: int = 48
    context_steps: int = 2
    windows: int = 24
    attention: bool = True
    """False is ACRN-a: the contexts are averaged."""
    memory: bool = True
    """False is ACRN-m: a context's weight does not depend on those before it."""
    fusion: bool = True
    """False is ACRN-c: moment and query are concatenated."""
    blind: bool = False
    """Sees no picture: a baseline that shows how much the words and the position give away."""

    @staticmethod
    def paper(dimensions: int, **changes: bool) -> "AcrnConfig":
        sizes = dict(width=128, moment_pool=8, query_pool=8, hidden=128, context_steps=4)
        return AcrnConfig(tuned=False, dimensions=dimensions, **sizes, **changes)  # type: ignore[arg-type]


class MemoryAttention(nn.Module):
    """Weighs the context before, the moment and the context after by the query (eqs. 3 and 4).

    Moments are (3, batch, windows, width) and the query (batch, width), both already projected.
    """

    def __init__(self, memory: bool) -> None:
        super().__init__()
        self.memory = memory

    def forward(self, moments: Tensor, query: Tensor) -> Tensor:
        remembered = moments.cumsum(0) if self.memory else moments
        energies = (remembered.tanh() * query.tanh()[:, None]).mean(-1, keepdim=True)
        # Eq. 3 divides by the sum of the energies, which can be zero or negative. A softmax cannot.
        return ((energies * query.shape[-1] ** 0.5).softmax(0) * moments).sum(0)


class TensorFusion(nn.Module):
    """Mean-pools both sides, and takes their outer product with a one appended to each (eq. 6)."""

    def __init__(self, config: AcrnConfig) -> None:
        super().__init__()
        self.moment_pool, self.query_pool = config.moment_pool, config.query_pool
        self.width = (config.width // self.moment_pool + 1) * (config.width // self.query_pool + 1)

    def forward(self, moment: Tensor, query: Tensor) -> Tensor:
        moment = nn.functional.pad(moment.unflatten(-1, (self.moment_pool, -1)).mean(-2), (0, 1), value=1)
        query = nn.functional.pad(query.unflatten(-1, (self.query_pool, -1)).mean(-2), (0, 1), value=1)
        return (moment[..., None, :] * query[:, None, :, None]).flatten(-2)


class Proposer(nn.Module):
    """The tuned front end. It reads the crop both ways, and proposes windows in place of sliding them."""

    def __init__(self, config: AcrnConfig) -> None:
        super().__init__()
        width = config.width
        self.read = StepReader(width, config.dimensions, blind=config.blind)
        self.steps = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)
        self.mix = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU())
        self.pointers, self.edges, self.length = nn.Linear(width, 2), nn.Linear(width, 2 * width), nn.Linear(2, width)

    def forward(self, crops: Crops) -> tuple[Tensor, Tensor]:
        """(batch, steps, width) states, and the logit of every pair of steps."""
        read = self.read(crops)
        steps = self.mix(torch.cat([read, self.steps(read)[0]], -1))
        starts, ends = (3 * self.pointers(steps)).unbind(-1)
        return steps, pair_logits(starts, ends, crops)

    def outline(self, steps: Tensor, windows: Tensor, crops: Crops) -> Tensor:
        """What mean pooling loses of a window: its two ends and its length."""
        starts, ends = self.edges(steps).chunk(2, -1)
        batch = torch.arange(len(steps))[:, None]
        length = (crops.edges_s[batch[..., None], windows].diff().clamp_min(0.1) / 10).log()
        shape = self.length(torch.cat([length, length.square() / 2], -1))
        return starts[batch, windows[..., 0]] + ends[batch, windows[..., 1] - 1] + shape


class Acrn(Reranker):
    def __init__(self, config: AcrnConfig) -> None:
        super().__init__()
        self.config = config
        inputs = config.width if config.tuned else config.dimensions
        self.proposer = Proposer(config) if config.tuned else None
        self.to_moment, self.to_query = nn.Linear(inputs, config.width), nn.Linear(inputs, config.width)
        self.attention, self.fusion = MemoryAttention(config.memory), TensorFusion(config)
        fused = self.fusion.width if config.fusion else 2 * config.width
        self.head = nn.Sequential(
            nn.Linear(fused, config.hidden), nn.ReLU(), nn.Linear(config.hidden, 3 + config.tuned)
        )

    def forward(self, crops: Crops) -> Prediction:
        if self.proposer is None:
            assert crops.vectors is not None and crops.sentence is not None
            windows, allowed = sliding_windows(crops)
            scale = self.config.dimensions**0.5  # unit vectors have entries too small for a layer's usual start
            output = self._judge(crops.vectors.float() * scale, crops.sentence.float() * scale, windows, crops, 0)
            return Prediction(windows, output[..., 0].masked_fill(~allowed, IMPOSSIBLE), output[..., 1:])
        steps, pairs = self.proposer(crops)
        windows, logits = likeliest_windows(pairs, self.config.windows)
        query = steps.mean(1) if self.config.blind else steps[torch.arange(len(steps)), crops.anchors]
        output = self._judge(steps, query, windows, crops, self.proposer.outline(steps, windows, crops))
        return Prediction(windows, logits + 3 * output[..., 0], output[..., 1:3], output[..., 3], pairs)

    def _judge(self, steps: Tensor, query: Tensor, windows: Tensor, crops: Crops, outline: Tensor | int) -> Tensor:
        """Eqs. 3 to 7: each window's score and offsets."""
        moments = with_context(self.to_moment(steps), windows, crops.valid, self.config.context_steps)
        query = self.to_query(query)
        moment = outline + (self.attention(moments, query) if self.config.attention else moments.mean(0))
        if self.config.fusion:
            return self.head(self.fusion(moment, query))
        return self.head(torch.cat([moment, query[:, None].expand_as(moment)], -1))

    def loss(self, prediction: Prediction, crops: Crops, spans_s: Tensor) -> Tensor:
        return alignment_and_location_loss(prediction, crops, spans_s)
