"""Training and evaluation on precomputed features, with a public set's annotations."""

import logging
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xxhash

from momentsearch.core.arrays import Floats, unit
from momentsearch.core.errors import UsageError, first_line
from momentsearch.core.files import atomically
from momentsearch.core.places import model_cache
from momentsearch.core.scoring import hubness
from momentsearch.core.tabular import row_errors
from momentsearch.encoders.encoder import Encoder
from momentsearch.rerank.annotations import Annotation, read_annotations
from momentsearch.rerank.crops import Footage, Sentences
from momentsearch.rerank.evaluation import over_archive, within_video
from momentsearch.rerank.examples import Examples, Labelled, examples_from, whole_examples
from momentsearch.rerank.families import create
from momentsearch.rerank.metrics import Truth, measure
from momentsearch.rerank.model import Reranker
from momentsearch.rerank.training import Recipe, fit
from momentsearch.search.query import sentences_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FeatureSet:
    labelled: Labelled
    annotations: list[Annotation]

    def __getitem__(self, queries: np.ndarray) -> "FeatureSet":
        return FeatureSet(self.labelled[queries], [self.annotations[index] for index in queries])

    @property
    def truths(self) -> list[Truth]:
        pairs = zip(self.annotations, self.labelled.strand_of, strict=True)
        return [Truth([(strand, span) for span in one.spans], one.by_annotators) for one, strand in pairs]

    def examples(self, *, words: bool, seed: int) -> Examples:
        labelled = self.labelled if words else self.labelled.without_words()
        if labelled.is_short:
            return whole_examples(labelled, keep_vectors=True)
        return examples_from(labelled, np.random.default_rng(seed), rivals=0, keep_vectors=True)

    def evaluate(self, model: Reranker) -> dict[str, dict[str, float]]:
        labelled = self.labelled if model.reads_words else self.labelled.without_words()
        ways = {"within_video": within_video, "over_archive": over_archive}
        return {name: measure(self.truths, way(model, labelled)) for name, way in ways.items()}


def load_feature_set(features: Path, annotations: Path, encoder: Encoder, *, rate: float | None = None) -> FeatureSet:
    """`features` is an .npz of one (steps, width) array a video, or a folder with one .npy or .npz for each."""
    found = read_annotations(annotations)
    durations_s = {one.video: one.duration_s for one in found}
    arrays = _read_features(features, list(durations_s))
    if faults := [f"query {n}: no features for '{a.video}'" for n, a in enumerate(found, 1) if a.video not in arrays]:
        raise row_errors(annotations, faults)
    edges = []
    for name, duration_s in durations_s.items():
        steps = len(arrays[name])
        edges.append(np.linspace(0, steps / rate if rate else duration_s or steps, steps + 1))
    vectors = unit(np.concatenate([arrays[name] for name in durations_s]))
    if vectors.shape[1] != (width := encoder.card.dimensions):
        log.warning("The features are not in the encoder's space, so they are projected to its width at random.")
        vectors = unit(vectors @ np.random.default_rng(0).standard_normal((vectors.shape[1], width), np.float32))
    start_s, end_s = np.concatenate([e[:-1] for e in edges]), np.concatenate([e[1:] for e in edges])
    footage = Footage(start_s, end_s, vectors, hubness(vectors, encoder.background), encoder.card.temperature)
    stops, strand = np.cumsum([len(e) - 1 for e in edges]), {name: index for index, name in enumerate(durations_s)}
    labelled = Labelled(
        footage,
        strands=np.stack([[0, *stops[:-1]], stops], 1),
        sentences=_sentences(encoder, [one.query for one in found]),
        strand_of=np.array([strand[one.video] for one in found]),
        spans_s=np.array([(one.agreed.start_s, one.agreed.end_s) for one in found]),
    )
    return FeatureSet(labelled, found)


def train_on(
    data: FeatureSet,
    name: str,
    configuration: str,
    *,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    on_progress: Callable[[float, str], None] | None = None,
    checkpoints: Path | None = None,
) -> Reranker:
    torch.manual_seed(seed)
    model = create(name, configuration, data.labelled.footage.vectors.shape[1])
    # People disagree on where an action ends, so the targets are softer than for generated footage.
    recipe = Recipe(epochs or 6, 3e-3 if model.config.tuned else 1e-3, batch=32, sharpness=10, seed=seed, device=device)
    fit(
        model,
        data.examples(words=model.reads_words, seed=seed),
        recipe,
        on_progress=on_progress,
        checkpoints=checkpoints,
    )
    return model


def _read_features(path: Path, videos: Sequence[str]) -> dict[str, Floats]:
    """A video's features go by its name, with or without the suffix."""
    try:
        stored = {file.stem: file for file in path.glob("*.np[yz]")} if path.is_dir() else np.load(path)
        arrays = {}
        for video in videos:
            if key := next((key for key in (video, Path(video).stem) if key in stored), None):
                loaded: Any = np.load(stored[key]) if path.is_dir() else stored[key]
                arrays[video] = loaded if isinstance(loaded, np.ndarray) else loaded[loaded.files[0]]
        if len({array.shape[1:] for array in arrays.values()}) > 1 or any(
            a.ndim != 2 or not len(a) for a in arrays.values()
        ):
            raise ValueError("each must be (steps, width), of one width")
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise UsageError(f"Cannot read the features in {path} ({first_line(error)}).") from error
    return arrays


def _sentences(encoder: Encoder, texts: list[str]) -> Sentences:
    """Kept in the cache, since embedding a set's queries takes longer than training on them."""
    key = xxhash.xxh3_64_hexdigest("\n".join(texts).encode() + encoder.background.tobytes())
    if not (path := model_cache() / "sentences" / f"{key}.npz").exists():
        log.info("Embedding %d queries and their words.", len(texts))
        made = sentences_of(encoder, texts, words=True)
        with atomically(path) as scratch:
            np.savez(scratch, vectors=made.vectors, words=np.asarray(made.words))
    with np.load(path) as saved:
        return Sentences(saved["vectors"], saved["words"])
