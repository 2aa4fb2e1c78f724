"""A text embedder, which finds passages by their meaning."""

import json
import threading
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from momentsearch.core.arrays import Floats, unit
from momentsearch.core.places import model_cache
from momentsearch.encoders import hub
from momentsearch.encoders.preparing import loading, prepared
from momentsearch.encoders.runtimes import compile_for_cpu

_BATCH_TOKENS = 1024
_MOST_TOKENS = 256


class SentenceEncoder:
    """A BERT-like sentence-transformers model. It is small enough to stay on the CPU."""

    @loading()
    def __init__(self, name: str) -> None:
        folder = hub.locate(name, "words.text_model")
        self.name, self.id, self._lock = name, hub.identity(folder), threading.Lock()
        ready = model_cache() / f"sentences-{self.id}-v1"
        prepared(ready, name, "words.text_model", f"{__package__}.convert_sentences", folder)
        self._unrelated: float = json.loads((ready / "card.json").read_text())["unrelated"]
        self._table = np.load(ready / "tokens.npy", mmap_mode="r")
        self._model = compile_for_cpu(ready / "model.xml", [self._table[None, :4].astype(np.float32)])
        self._tokenizer = Tokenizer.from_file(str(ready / "tokenizer.json"))
        self._tokenizer.encode_special_tokens = True
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._tokenizer.no_padding()

    def embed(self, texts: Sequence[str]) -> Floats:
        """One unit row per text. Texts of one length run together, so nothing is padded."""
        ids, by_length, rows = (
            [self._tokenizer.encode(text).ids for text in texts],
            defaultdict(list),
            dict[int, Floats](),
        )
        for index, own in enumerate(ids):
            by_length[len(own)].append(index)
        for length, indexes in by_length.items():
            for first in range(0, len(indexes), size := _BATCH_TOKENS // length):
                batch = indexes[first : first + size]
                with self._lock:
                    vectors = self._model([self._table[[ids[index] for index in batch]].astype(np.float32)])[0]
                rows.update(zip(batch, vectors, strict=True))
        return unit(np.array([rows[index] for index in range(len(texts))]))

    def likeness(self, cosines: Floats) -> Floats:
        """0 for unrelated texts and 1 for the same, whatever cosine the model gives to the former."""
        return (cosines - self._unrelated) / (1 - self._unrelated)
