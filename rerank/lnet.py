"""L-Net (Chen et al., AAAI 2019). Equation numbers are the paper's; tensors are (batch, steps or words, width)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from momentsearch.rerank.crops import STEPS, WORD_CURVES, Crops
from momentsearch.rerank.model import IMPOSSIBLE, Prediction, Reranker, StepReader, likeliest_windows, pair_logits


@dataclass(frozen=True)
class LNetConfig:
    tuned: bool = True
    dimensions: int = 0
    hidden: int = 24
    """Of each direction of a GRU."""
    attention_width: int = 8
    layers: int = 1
    dropout: float = 0.0
    windows: int = 48
    frame_specific: bool = True
    cross_gating: bool = True
    self_interactor: bool = True
    directional: bool = True
    """False is the paper's UA: each step attends to the whole video, and not only forward or backward."""

    @staticmethod
    def paper(dimensions: int, **changes: bool) -> "LNetConfig":
        sizes = dict(hidden=75, attention_width=75, layers=3, dropout=0.3, windows=200)
        return LNetConfig(tuned=False, dimensions=dimensions, **sizes, **changes)  # type: ignore[arg-type]


class Encoder(nn.Module):
    """A bidirectional GRU (eq. 1) that does not read the padding after a short sentence."""

    def __init__(self, inputs: int, config: LNetConfig) -> None:
        super().__init__()
        dropout = config.dropout * (config.layers > 1)
        self.gru = nn.GRU(inputs, config.hidden, config.layers, batch_first=True, dropout=dropout, bidirectional=True)

    def forward(self, inputs: Tensor, present: Tensor | None = None) -> Tensor:
        if present is None:
            return self.gru(inputs)[0]
        packed = nn.utils.rnn.pack_padded_sequence(inputs, present.sum(1).clamp_min(1).cpu(), True, False)
        return nn.utils.rnn.pad_packed_sequence(self.gru(packed)[0], True, total_length=inputs.shape[1])[0]


class Additive(nn.Module):
    """w . tanh(W key + W query) for every query and key: the form of eqs. 3, 7, 9 and 10."""

    def __init__(self, keys: int, queries: int, width: int) -> None:
        super().__init__()
        self.key, self.query = nn.Linear(keys, width, bias=False), nn.Linear(queries, width)
        self.weigh = nn.Linear(width, 1, bias=False)

    def forward(self, keys: Tensor, queries: Tensor) -> Tensor:
        return self.weigh((self.key(keys)[:, None] + self.query(queries)[:, :, None]).tanh())[..., 0]


class CrossGate(nn.Module):
    """Lets each modality damp the other (eq. 4)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_video, self.from_sentence = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, video: Tensor, sentence: Tensor) -> tuple[Tensor, Tensor]:
        return video * self.from_sentence(sentence).sigmoid(), sentence * self.from_video(video).sigmoid()


class SelfInteractor(nn.Module):
    """Gathers evidence from the steps ahead, and runs a GRU over it (eqs. 6 to 8). Flipped in time, it looks behind."""

    def __init__(self, width: int, config: LNetConfig) -> None:
        super().__init__()
        self.directional = config.directional
        self.attend, self.gru = (
            Additive(width, width, config.attention_width),
            nn.GRU(2 * width, config.hidden, batch_first=True),
        )

    def forward(self, matches: Tensor, valid: Tensor) -> Tensor:
        seen = valid[:, None].expand(-1, STEPS, -1)
        logits = self.attend(matches, matches).masked_fill(~(seen.triu() if self.directional else seen), IMPOSSIBLE)
        return self.gru(torch.cat([matches, logits.softmax(2) @ matches], -1))[0]


class LNet(Reranker):
    reads_words = True

    def __init__(self, config: LNetConfig) -> None:
        super().__init__()
        self.config, width = config, 2 * config.hidden
        self.read = StepReader(width, config.dimensions) if config.tuned else None
        self.video = Encoder(width if config.tuned else config.dimensions, config)
        self.sentence = Encoder(WORD_CURVES * config.tuned + config.dimensions, config)
        self.word_attention = Additive(width, width, config.attention_width)
        self.gate, self.dropout = CrossGate(width), nn.Dropout(config.dropout)
        self.word_dropout = nn.Dropout(0.3 if config.dimensions else 0)
        self.aggregate = nn.GRU(2 * width + config.tuned, config.hidden, batch_first=True, bidirectional=True)
        self.interactors = nn.ModuleList(SelfInteractor(width, config) for _ in range(2 * config.self_interactor))
        self.summary = Additive(width, 1, config.attention_width)
        # A tuned pointer also sees the states from before the interactor, where boundaries are still sharp.
        evidence = config.hidden + 2 * width * config.tuned if config.self_interactor else width + width * config.tuned
        self.pointers = nn.ModuleList(Additive(evidence, width, config.hidden) for _ in range(2))

    def forward(self, crops: Crops) -> Prediction:
        assert crops.word_curves is not None and crops.word_scores is not None
        config, present = self.config, crops.word_curves[..., 0] > 0
        steps, words = self._inputs(crops)
        video, sentence = self.dropout(self.video(steps)), self.dropout(self.sentence(words, present))
        logits = self.word_attention(sentence, video) * config.frame_specific
        if config.tuned:  # the encoder already knows how well each word fits each step
            logits = logits + crops.word_scores
        attention = logits.masked_fill(~present[:, None], IMPOSSIBLE).softmax(2)
        both = self.gate(video, attention @ sentence) if config.cross_gating else (video, attention @ sentence)
        fit = [(attention * crops.word_scores).sum(2, keepdim=True)] if config.tuned else []
        matches = self.dropout(self.aggregate(torch.cat([*both, *fit], -1))[0])
        evidence = [matches, matches]
        if config.self_interactor:
            ahead, behind = self.interactors
            evidence = [ahead(matches, crops.valid), behind(matches.flip(1), crops.valid.flip(1)).flip(1)]
        if config.tuned:
            evidence = [torch.cat([part, video, *[matches] * config.self_interactor], -1) for part in evidence]
        weights = self.summary(sentence, sentence.new_ones(len(sentence), 1, 1))
        summary = weights.masked_fill(~present[:, None], IMPOSSIBLE).softmax(2) @ sentence
        starts, ends = (pointer(part, summary)[:, 0] for pointer, part in zip(self.pointers, evidence, strict=True))
        scale = 4 if config.tuned else 1
        pairs = pair_logits(scale * starts, scale * ends, crops)  # a sum of logits ranks as start times end does
        pointers = torch.stack([starts, ends], 1)
        return Prediction(
            *likeliest_windows(pairs, config.windows), pairs=pairs, pointers=pointers, attention=attention
        )

    def _inputs(self, crops: Crops) -> tuple[Tensor, Tensor]:
        assert crops.word_curves is not None
        scale = self.config.dimensions**0.5
        words = [self.word_dropout(crops.words.float() * scale)] if scale and crops.words is not None else []
        if self.read is not None:
            return self.read(crops), torch.cat([crops.word_curves, *words], -1)
        assert crops.vectors is not None
        return crops.vectors.float() * scale, words[0]

    def loss(self, prediction: Prediction, crops: Crops, spans_s: Tensor) -> Tensor:
        """The negative log probabilities of the true start and the true end."""
        assert prediction.pointers is not None
        first, stop = crops.places(spans_s).round().long().unbind(1)
        wanted = torch.stack([first, torch.maximum(stop - 1, first)], 1).clamp(0, STEPS - 1)
        return nn.functional.cross_entropy(prediction.pointers.transpose(1, 2), wanted) * 2
