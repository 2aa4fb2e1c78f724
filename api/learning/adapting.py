"""Trains a reranker on an archive, and puts it to use only if it wins."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from momentsearch.core.errors import UsageError
from momentsearch.core.files import remove
from momentsearch.learning.material import Material, gather
from momentsearch.learning.trial import (
    ENOUGH_QUERIES,
    GUARD_POINTS,
    Comparison,
    agreement,
    is_held_out,
    is_test_scene,
    overlaps,
)
from momentsearch.rerank.examples import Examples, examples_from
from momentsearch.rerank.families import create
from momentsearch.rerank.model import Reranker
from momentsearch.rerank.pseudo import METHODS, pseudo_labels
from momentsearch.rerank.starter import generated_examples
from momentsearch.rerank.training import Recipe, fit
from momentsearch.rerank.weights import save_weights
from momentsearch.search.request import Request
from momentsearch.search.searcher import Searcher
from momentsearch.store.catalog import Catalog
from momentsearch.store.rerankers import add_winner, weights_path
from momentsearch.store.verdicts import Verdict, query_key, read_verdicts

_LEAST_SCENES = 30
_PSEUDO_EXAMPLES = 3000
_GUARD_SEED, _GUARD_ARCHIVES = 2**31, 10
_REHEARSED_ARCHIVES = 20


@dataclass(frozen=True, slots=True)
class TrainingReport:
    promoted: bool
    reason: str
    model: str
    judged_by: str | None = None
    trial: Comparison | None = None
    """The weights in use against the new ones, in points, on data that neither was trained on."""
    guard: Comparison | None = None
    """The same on the fixed generated test."""
    labels_trained_on: int = 0


class Adaptation:
    def __init__(
        self, home: Path, catalog: Catalog, searcher: Searcher, kind: str, configuration: str, recipe: Recipe
    ) -> None:
        if kind not in ("acrn", "lnet"):
            raise UsageError(f"An archive's reranker is acrn or lnet; '{kind}' can be trained only with --features.")
        self._home, self._catalog, self._searcher, self._kind, self._recipe = home, catalog, searcher, kind, recipe
        self._snapshot = searcher.snapshot()
        if not self._snapshot.shards:
            raise UsageError("There is nothing to train on; run `momentsearch index FOLDER` first.")
        self._encoder = searcher.encoder_of(self._snapshot)
        self._current = searcher.model(self._snapshot, "auto")
        torch.manual_seed(recipe.seed)
        tuned = configuration == "tuned"
        own = searcher.model(self._snapshot, kind)
        fresh = create(kind, configuration, 0 if tuned else self._encoder.card.dimensions)
        self._model = copy.deepcopy(own) if tuned and own.config.tuned else fresh
        self._words = self._model.reads_words or self._current.reads_words
        self._vectors = self._model.config.dimensions > 0 or self._current.config.dimensions > 0
        self._random = np.random.default_rng(recipe.seed)

    def run(self, labels: Sequence[Verdict], on_progress: Callable[[float, str], None]) -> TrainingReport:
        with self._catalog.reading() as connection:
            said = [*read_verdicts(connection), *labels]
        held_out, taught = [v for v in said if is_held_out(v)], [v for v in said if not is_held_out(v)]
        people_decide = len({query_key(verdict.query) for verdict in held_out}) >= ENOUGH_QUERIES
        if self._vectors and not people_decide:
            raise UsageError(
                f"A paper configuration needs labels on {4 * ENOUGH_QUERIES} or more queries to be judged."
            )
        on_progress(0, "gathering samples")
        material = gather(self._snapshot, self._encoder.card.temperature, {v.video_id for v in said}, self._random)
        if material is None:
            raise UsageError("There is nothing to train on: the archive holds sound alone.")
        scenes = self._random.permutation(material.scenes)
        kept_back = np.array([is_test_scene(material.footage.vectors[first]) for first, _ in scenes], bool)
        test_scenes, scenes = scenes[kept_back], scenes[~kept_back]
        if not people_decide and (len(scenes) < _LEAST_SCENES or len(test_scenes) < _LEAST_SCENES // 5):
            return TrainingReport(
                False, "There is too little to learn from: few clear scenes, and few verdicts.", self._kind
            )
        self._train(self._examples(material, scenes, taught), on_progress)

        on_progress(1, "comparing with the weights in use")
        rivals = self._current, self._model
        guard = None
        if not self._vectors:
            fixed = generated_examples(np.random.default_rng(_GUARD_SEED), _GUARD_ARCHIVES, words=self._words, rivals=0)
            # Against the starter, so that small losses cannot add up from night to night.
            starter = self._searcher.model(replace(self._snapshot, winners=[]), "auto")
            guard = Comparison.of(overlaps(starter, fixed), overlaps(self._model, fixed))
        if people_decide:
            judged_by = f"{len(held_out)} held-out labels and verdicts"
            (before, _), (after, by_chance) = (self._agreement(model, held_out) for model in rivals)
            trial = Comparison.of(before, after)
            if not Comparison.of(by_chance, after).wins:
                reason = "The labels and verdicts fit their queries no better than chance, so nothing changes."
                return TrainingReport(False, reason, self._kind, judged_by, trial, guard, len(taught))
        else:
            judged_by = f"{len(test_scenes)} held-out scenes"
            test = self._pseudo(material, test_scenes, _PSEUDO_EXAMPLES // 3)
            trial = Comparison.of(*(self._by_scene(overlaps(model, test), len(test_scenes)) for model in rivals))
        fails_guard = not people_decide and guard is not None and guard.after < guard.before - GUARD_POINTS
        promoted = trial.wins and not fails_guard
        reason = f"The new weights score {trial.after:.1f} on {judged_by}, and those in use {trial.before:.1f}"
        if promoted:
            self._promote(judged_by, trial.after - trial.before)
            reason += "; the new ones are now in use."
        elif trial.wins:
            reason += "; but they lose on the generated test, so nothing changes."
        else:
            reason += "; that is no clear win, so nothing changes."
        return TrainingReport(promoted, reason, self._kind, judged_by, trial, guard, len(taught))

    def _examples(self, material: Material, scenes: np.ndarray, taught: Sequence[Verdict]) -> Examples:
        parts = []
        if not self._vectors:  # generated footage keeps what this archive does not show from being forgotten
            parts.append(generated_examples(self._random, _REHEARSED_ARCHIVES, words=self._words, rivals=1))
            if len(scenes) >= _LEAST_SCENES:
                parts.append(self._pseudo(material, scenes, _PSEUDO_EXAMPLES))
        if labelled := material.labelled(taught, self._encoder, words=self._words):
            repeats = min(12, -(-_PSEUDO_EXAMPLES // 2 // len(labelled.spans_s)))
            parts += [examples_from(labelled, self._random, keep_vectors=self._vectors) for _ in range(repeats)]
        if not parts:
            raise UsageError(
                "None of the labels or verdicts names a right moment with pictures, so nothing can be learnt."
            )
        return Examples.join(parts)

    def _pseudo(self, material: Material, scenes: np.ndarray, count: int) -> Examples:
        """Whole rounds over the scenes, in which row n is always about scene n."""
        scenes, parts = scenes[: count // len(METHODS)], []
        for turn in range(max(count // len(scenes), len(METHODS))):
            method, background = METHODS[turn % len(METHODS)], self._encoder.background
            labelled = pseudo_labels(
                method, material.footage, material.strands, scenes, background, self._random, words=self._words
            )
            parts.append(examples_from(labelled, self._random))
        return Examples.join(parts)

    @staticmethod
    def _by_scene(scores: np.ndarray, scenes: int) -> np.ndarray:
        """Rounds over one scene are not independent evidence."""
        return scores.reshape(-1, min(scenes, _PSEUDO_EXAMPLES // 3 // len(METHODS))).mean(0)

    def _train(self, examples: Examples, on_progress: Callable[[float, str], None]) -> None:
        recipe = self._recipe if self._model.config.tuned else replace(self._recipe, learning_rate=1e-3)
        fit(self._model, examples, recipe, on_progress=on_progress, checkpoints=self._home / "training")
        remove(self._home / "training")

    def _agreement(self, model: Reranker, verdicts: Sequence[Verdict]) -> tuple[np.ndarray, np.ndarray]:
        return agreement(lambda query: self._searcher.trial(Request(query=query, limit=5), model), verdicts)

    def _promote(self, judged_by: str, gain: float) -> None:
        path = weights_path(self._home)
        save_weights(self._model, path, (self._encoder.id, self._encoder.name))
        with self._catalog.publishing() as connection:
            add_winner(
                connection, kind=self._kind, file=path.name, encoder_id=self._encoder.id, judged_by=judged_by, gain=gain
            )
