"""The training loop."""

from collections.abc import Callable

import torch
from torch import Tensor

from momentsearch.rerank.examples import Examples
from momentsearch.rerank.model import Reranker, answer, overlap


def loss(model: Reranker, examples: Examples) -> Tensor:
    """Which window, where exactly, and which crop of each group."""
    crops, group = examples.crops, examples.group
    prediction = model.predict(crops)
    true_crops, logits = crops[::group], prediction.logits[::group]
    overlaps = overlap(true_crops.edges_s[:, prediction.windows], examples.spans_s[:, None]) * logits.isfinite()
    targets = (20 * overlaps).masked_fill(~logits.isfinite(), -torch.inf).softmax(1)
    which = -(targets * logits.log_softmax(1).clamp_min(-100)).sum(1).mean()
    wanted = (true_crops.places(examples.spans_s)[:, None] - prediction.windows).clamp(-1, 1)
    where = (targets * (prediction.offsets[::group] - wanted).abs().sum(-1)).sum(1).mean()
    if group == 1:
        return which + where
    found = answer(prediction, crops)
    ranking = -(crops.encoder_score(found.windows) + found.corrections).view(-1, group).log_softmax(1)[:, 0].mean()
    # The encoder's score is the one to beat, so a correction has to earn its size.
    restraint = (prediction.logits.detach().softmax(1) * prediction.corrections.square()).sum(1).mean()
    return which + where + ranking + 0.5 * restraint


def fit(model: Reranker, examples: Examples, *, epochs: int, on_epoch: Callable[[int, float], None]) -> None:
    batch = 64
    steps = -(-len(examples) // batch)
    optimizer = torch.optim.AdamW(model.parameters(), 5e-3, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=epochs * steps, pct_start=0.1)
    model.train()
    for epoch in range(epochs):
        total = 0.0
        for groups in torch.randperm(len(examples)).split(batch):
            optimizer.zero_grad()
            (value := loss(model, examples[groups])).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            schedule.step()
            total += value.item()
        on_epoch(epoch + 1, total / steps)
    model.eval()
