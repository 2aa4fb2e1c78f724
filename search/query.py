"""A query as vectors, with what is needed to score samples against it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from momentsearch.core.arrays import Floats
from momentsearch.encoders.encoder import Encoder

if TYPE_CHECKING:
    from momentsearch.rerank.crops import Sentences


@dataclass(frozen=True, slots=True)
class Query:
    vector: Floats
    background: Floats
    temperature: float
    words: Floats | None = None
    """(1, words, dimensions), for a reranker that reads them."""
    by_example: bool = False


def words_of(text: str) -> list[str]:
    """The words that L-Net reads."""
    from momentsearch.rerank.crops import MOST_WORDS

    return re.findall(r"\w+(?:['’-]\w+)*", text.lower())[:MOST_WORDS] or [text]


def embed_words(encoder: Encoder, texts: Sequence[str]) -> Floats:
    """(texts, words, dimensions): each word embedded alone, padded with zeros."""
    from momentsearch.rerank.crops import MOST_WORDS

    vectors = np.zeros((len(texts), MOST_WORDS, encoder.card.dimensions), np.float16)
    for row, words in zip(vectors, map(words_of, texts), strict=True):
        row[: len(words)] = [encoder.embed_word(word) for word in words]
    return vectors


def sentences_of(encoder: Encoder, texts: Sequence[str], *, words: bool) -> "Sentences":
    from momentsearch.rerank.crops import Sentences

    distinct, places = np.unique(texts, return_inverse=True)
    return Sentences(encoder.embed_queries(distinct.tolist())[places], embed_words(encoder, texts) if words else None)
