"""The training loop, and the loss that all tuned networks share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import torch
import xxhash
from torch import Tensor

from momentsearch.core.files import atomically
from momentsearch.rerank.baselines import Coarse, Ensemble
from momentsearch.rerank.crops import Crops
from momentsearch.rerank.examples import Examples
from momentsearch.rerank.model import IMPOSSIBLE, Prediction, Reranker, answer, overlap

_CHECKPOINT_FORMAT = 1


@dataclass(frozen=True)
class Recipe:
    epochs: int
    learning_rate: float = 4e-3
    batch: int = 64
    weight_decay: float = 0.05
    sharpness: float = 20
    """How much more a span with a higher IoU is wanted. Lower suits labels whose ends are vague."""
    seed: int = 0
    device: str = "cpu"


def fit(
    model: Reranker,
    examples: Examples,
    recipe: Recipe,
    *,
    on_progress: Callable[[float, str], None] | None = None,
    checkpoints: Path | None = None,
) -> None:
    """Trains in place. Run again, it goes on from its last checkpoint and ends with the same weights."""
    networks = cast(list[Reranker], list(model.members) if isinstance(model, Ensemble) else [model])
    for index, network in enumerate(networks):
        if not isinstance(network, Coarse):
            for fraction, loss in _steps(network, examples, replace(recipe, seed=recipe.seed + index), checkpoints):
                if on_progress:
                    on_progress((index + fraction) / len(networks), f"training, loss {loss:.2f}")
    model.cpu().eval()


def _steps(
    model: Reranker, examples: Examples, recipe: Recipe, checkpoints: Path | None
) -> Iterator[tuple[float, float]]:
    checkpoint = checkpoints and checkpoints / f"{_fingerprint(model, examples, recipe)}.pt"
    steps, done = -(-len(examples) // recipe.batch), 0
    model.to(recipe.device).train()
    betas = (0.9, 0.99) if model.config.tuned else (0.5, 0.999)
    optimizer = torch.optim.AdamW(model.parameters(), betas=betas, weight_decay=recipe.weight_decay, fused=True)
    if checkpoint and checkpoint.exists():
        weights, state, done = torch.load(checkpoint)
        model.load_state_dict(weights)
        optimizer.load_state_dict(state)
    for epoch in range(done, recipe.epochs):
        torch.manual_seed(recipe.seed * 1000 + epoch)
        for step, groups in enumerate(torch.randperm(len(examples)).split(recipe.batch)):
            fraction = (epoch * steps + step + 1) / (recipe.epochs * steps)
            optimizer.param_groups[0]["lr"] = recipe.learning_rate * min(10 * fraction, 1.02 - fraction)
            optimizer.zero_grad()
            (loss := _loss(model, examples[groups].to(recipe.device), recipe.sharpness)).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            yield fraction, loss.item()
        if checkpoint:
            with atomically(checkpoint) as scratch:
                torch.save((model.state_dict(), optimizer.state_dict(), epoch + 1), scratch)


def _fingerprint(model: Reranker, examples: Examples, recipe: Recipe) -> str:
    hashed = xxhash.xxh3_64(repr((_CHECKPOINT_FORMAT, model.config, recipe)).encode())
    for tensor in examples.spans_s, examples.crops.scores, *model.state_dict().values():
        hashed.update(tensor.cpu().numpy().tobytes())
    return hashed.hexdigest()


def _loss(model: Reranker, examples: Examples, sharpness: float) -> Tensor:
    if not model.config.tuned:
        crops = examples.crops[:: examples.group]
        return model.loss(model(crops), crops, examples.spans_s)
    prediction, group = model(examples.crops), examples.group
    loss = _location_loss(prediction, examples.crops[::group], examples.spans_s, group, sharpness)
    if prediction.corrections is None or group == 1:
        return loss
    found = answer(prediction, examples.crops, tuned=True)
    scores = examples.crops.encoder_score(found.windows[:, 0]) + found.corrections
    # The encoder's score is the one to beat, so a correction has to earn its size.
    return loss - scores.view(-1, group).log_softmax(1)[:, 0].mean() + 0.3 * found.corrections.square().mean()


def _location_loss(prediction: Prediction, crops: Crops, spans_s: Tensor, group: int, sharpness: float) -> Tensor:
    def soft_targets(candidates_s: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        wanted = (sharpness * overlap(candidates_s, spans_s[:, None])).masked_fill(logits < IMPOSSIBLE / 2, -torch.inf)
        return wanted.softmax(1), -(wanted.softmax(1) * logits.log_softmax(1)).sum(1).mean()

    assert prediction.pairs is not None
    pairs_s = torch.stack(torch.broadcast_tensors(crops.edges_s[:, :-1, None], crops.edges_s[:, None, 1:]), -1)
    _, loss = soft_targets(pairs_s.flatten(1, 2), prediction.pairs[::group].flatten(1))
    if prediction.offsets is None:
        return loss
    windows = prediction.windows[::group]
    targets, which = soft_targets(crops.seconds(windows.float()), prediction.logits[::group])
    missed = prediction.offsets[::group] - (crops.places(spans_s)[:, None] - windows).clamp(-1, 1)
    return loss + which + (targets * missed.abs().sum(-1)).sum(1).mean()
