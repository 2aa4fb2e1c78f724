"""Measures a reranker on labelled features, within each query's own video and over all of them."""

from collections.abc import Sequence

import numpy as np
import torch

from momentsearch.core.arrays import Ints, best_first
from momentsearch.core.spans import Span
from momentsearch.rerank.cropping import crop_whole
from momentsearch.rerank.crops import ANCHOR
from momentsearch.rerank.examples import Labelled
from momentsearch.rerank.metrics import RANKS, Located
from momentsearch.rerank.model import IMPOSSIBLE, Reranker, answer
from momentsearch.rerank.refine import Seeds, refine

_BATCH = 128
_SEEDS = 8


def within_video(model: Reranker, labelled: Labelled) -> list[list[Located]]:
    """For each query, its best spans. Videos are named by their strand."""
    found = _spans(model, labelled, np.arange(len(labelled.strand_of)), labelled.strand_of)
    return [[(strand, span) for span in spans] for strand, spans in zip(labelled.strand_of, found, strict=True)]


def over_archive(model: Reranker, labelled: Labelled) -> list[list[Located]]:
    """Videos are ranked by the encoder's best sample, and the network finds the span in each."""
    vectors, videos = np.asarray(labelled.footage.vectors, np.float32), []
    for first in range(0, len(labelled.strand_of), _BATCH):
        scores = labelled.sentences.vectors[first : first + _BATCH] @ vectors.T - labelled.footage.hubness
        videos += [best_first(row, max(RANKS)) for row in np.maximum.reduceat(scores, labelled.strands[:, 0], axis=1)]
    queries = np.repeat(np.arange(len(videos)), len(videos[0]))
    found = iter(_spans(model, labelled, queries, np.concatenate(videos)))
    return [[(strand, next(found)[0]) for strand in strands] for strands in videos]


def _spans(model: Reranker, labelled: Labelled, queries: Ints, strands: Ints) -> list[list[Span]]:
    if not labelled.is_short:
        return [_around_peaks(model, labelled, query, strand) for query, strand in zip(queries, strands, strict=True)]
    found = []
    for first in range(0, len(queries), _BATCH):
        part, keep = slice(first, first + _BATCH), model.config.dimensions > 0
        sentences, rows = labelled.sentences[queries[part]], labelled.strands[strands[part]]
        crops, origins_s = crop_whole(labelled.footage, sentences, rows, keep_vectors=keep)
        with torch.inference_mode():
            prediction = model(crops)
            spans_s = answer(prediction, crops, tuned=model.config.tuned).spans_s.numpy() + origins_s[:, None, None]
        counts = (prediction.logits > IMPOSSIBLE / 2).sum(1).tolist()
        found += [_suppressed(ranked[:count].tolist()) for ranked, count in zip(spans_s, counts, strict=True)]
    return found


def _around_peaks(model: Reranker, labelled: Labelled, query: int, strand: int) -> list[Span]:
    footage, (first, stop), sentence = labelled.footage, labelled.strands[strand], labelled.sentences[np.array([query])]
    scores = np.asarray(footage.vectors[first:stop], np.float32) @ sentence.vectors[0] - footage.hubness[first:stop]
    blocks = np.array_split(np.arange(len(scores)), max(1, len(scores) // ANCHOR))
    peaks = np.array([block[scores[block].argmax()] for block in blocks])
    peaks = peaks[best_first(scores[peaks], _SEEDS)]
    refined = refine(model, sentence, [Seeds(footage, first + peaks, np.tile([first, stop], (len(peaks), 1)))])
    order = np.argsort(-(scores[peaks] / footage.temperature + refined.corrections))
    return _suppressed(refined.spans_s[order].tolist())


def _suppressed(ranked: Sequence[Sequence[float]]) -> list[Span]:
    kept: list[Span] = []
    for start_s, end_s in ranked:
        span = Span(start_s, max(end_s, start_s + 1e-3))
        if all(span.iou(other) <= 0.5 for other in kept):
            kept.append(span)
            if len(kept) == max(RANKS):
                break
    return kept
