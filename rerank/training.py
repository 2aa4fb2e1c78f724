"""The training loop, and the loss that all tuned networks share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from momentsearch.core.files import atomically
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
    on_step: Callable[[float, float], None] = lambda fraction, loss: None,
    checkpoint: Path | None = None,
) -> None:
    """Trains in place. A run that finds its checkpoint goes on from it, and ends with the same weights."""
    steps = -(-len(examples) // recipe.batch)
    model.to(recipe.device).train()
    betas = (0.9, 0.99) if model.config.tuned else (0.5, 0.999)
    optimizer = torch.optim.AdamW(model.parameters(), betas=betas, weight_decay=recipe.weight_decay, fused=True)
    done = 0
    if checkpoint and checkpoint.exists() and (saved := torch.load(checkpoint))["format"] == _CHECKPOINT_FORMAT:
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["epochs"]
    for epoch in range(done, recipe.epochs):
        torch.manual_seed(recipe.seed * 1000 + epoch)
        for step, groups in enumerate(torch.randperm(len(examples)).split(recipe.batch)):
            fraction = (epoch * steps + step + 1) / (recipe.epochs * steps)
            optimizer.param_groups[0]["lr"] = recipe.learning_rate * min(10 * fraction, 1.02 - fraction)
            optimizer.zero_grad()
            (loss := _loss(model, examples[groups].to(recipe.device), recipe.sharpness)).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            on_step(fraction, loss.item())
        if checkpoint:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epochs": epoch + 1}
            with atomically(checkpoint) as scratch:
                torch.save(state | {"format": _CHECKPOINT_FORMAT}, scratch)
    model.cpu().eval()


def _loss(model: Reranker, examples: Examples, sharpness: float) -> Tensor:
    if not model.config.tuned:
        crops = examples.crops[:: examples.group]
        return model.loss(model(crops), crops, examples.spans_s)
    prediction, group = model(examples.crops), examples.group
    loss = _location_loss(prediction, examples.crops[::group], examples.spans_s, group, sharpness)
    if prediction.corrections is None:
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
