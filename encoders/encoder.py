"""The model that puts pictures and sentences into one space."""

import json
import logging
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from momentsearch.core.arrays import Floats, Pixels, unit
from momentsearch.core.files import atomically, digest
from momentsearch.core.places import model_cache
from momentsearch.encoders import hub
from momentsearch.encoders.card import Card, family_of
from momentsearch.encoders.preparing import loading, prepared
from momentsearch.encoders.runtimes import OpenVinoRuntime, Runtime, TorchRuntime, choose_device

log = logging.getLogger(__name__)

PHRASES = Path(__file__).with_name("phrases.txt")
_PREPARED_FORMAT = 1
_DAMPED_ABOVE = 10  # times the mean variance of a direction


class Encoder:
    """Any SigLIP or CLIP model. Each tower is loaded when it is first used."""

    def __init__(self, name: str, device: str = "auto") -> None:
        self.name, self.device = name, choose_device(device)
        folder = hub.locate(name, "encoder.model")
        self.id = hub.identity(folder)
        family_of(folder)
        self._prepared = prepared(prepared_folder(self.id), name, "encoder.model", f"{__package__}.convert", folder)
        self.card = Card(**json.loads((self._prepared / "card.json").read_text()))
        self.runtime: Runtime = (
            OpenVinoRuntime(self._prepared) if self.device == "cpu" else TorchRuntime(folder, self.device)
        )
        self.embed_word = lru_cache(maxsize=8192)(lambda word: self.embed_queries([word])[0])

    def embed_pictures(self, pictures: Pixels) -> Floats:
        """One unit row for each of (count, size, size, 3) RGB pictures, where size is the card's."""
        return self._embed("picture", pictures)

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """One unit row per text. Words past the model's limit of tokens are not read."""
        encodings = [self._tokenizer.encode(text.lower()) for text in texts]
        return self._embed("text", np.array([encoding.ids for encoding in encodings], np.int64))

    @loading()
    def prepare_for_indexing(self) -> None:
        self.runtime.load("picture")
        self.background  # noqa: B018 - computed once, and kept

    def embed_queries(self, texts: Sequence[str]) -> Floats:
        """As embed_texts, with the directions along which all everyday phrases vary played down."""
        return self._sharpened(self.embed_texts(texts))

    @cached_property
    def background(self) -> Floats:
        """Everyday phrases as queries: the yardstick for how well a picture matches just anything."""
        return self._sharpened(self._phrases["vectors"])

    def _sharpened(self, vectors: Floats) -> Floats:
        directions, damping = self._phrases["directions"], self._phrases["damping"]
        # einsum, because BLAS would wake threads that then spin against OpenVINO's.
        return unit(vectors - np.einsum("nk,kd->nd", np.einsum("nd,kd->nk", vectors, directions) * damping, directions))

    @cached_property
    def _phrases(self) -> dict[str, Floats]:
        path = self._prepared / f"phrases-{digest(PHRASES)[:12]}.npz"
        if not path.exists():
            log.info("Embedding the background phrases; this happens once.")
            vectors = self.embed_texts(PHRASES.read_text().splitlines())
            _, spreads, directions = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
            variances = spreads**2 / max((spreads**2).sum(), 1e-12) * vectors.shape[1]
            damping = 1 - (1 + variances / _DAMPED_ABOVE) ** -0.5
            with atomically(path) as scratch:
                np.savez(scratch, vectors=vectors, directions=directions, damping=damping)
        with np.load(path) as saved:
            return dict(saved)

    def _embed(self, tower: Any, inputs: np.ndarray) -> Floats:
        if not len(inputs):
            return np.empty((0, self.card.dimensions), np.float32)
        return unit(self.runtime.run(tower, inputs))

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self._prepared / "tokenizer.json"))
        tokenizer.encode_special_tokens = True  # "<eos>" typed in a query is text
        tokenizer.enable_truncation(self.card.tokens)
        tokenizer.enable_padding(length=self.card.tokens, pad_id=self.card.pad_id)
        return tokenizer


def prepared_folder(identity: str) -> Path:
    return model_cache() / f"encoder-{identity}-v{_PREPARED_FORMAT}"
