"""Cuts text into the tokens and stems by which words are matched, alike for passages and for queries."""

import re
import unicodedata
from functools import cache
from typing import Any

from momentsearch.core.transcripts import SPACELESS

_TOKEN = re.compile(rf"[{SPACELESS}]|(?:[^\W_{SPACELESS}]|[\u0900-\u0dff])+(?:(?:\+\+|#)(?!\w))?")
_PAIR = re.compile(f"[{SPACELESS}]{{2}}")
_STEM_LETTERS = 6


def tokens(text: str) -> list[str]:
    """Lower case, without accents. In a script without spaces, each letter is a token."""
    plain = re.sub("[\u0300-\u036f\u064b-\u0652]", "", unicodedata.normalize("NFKD", text.casefold()))
    return _TOKEN.findall(unicodedata.normalize("NFC", plain))


def stems(text: str) -> list[str]:
    """English stems cut to six letters, which serves other languages' endings too; pairs of spaceless letters."""
    own = tokens(text)
    pairs = [a + b for a, b in zip(own, own[1:], strict=False) if _PAIR.fullmatch(a + b)]
    return [stem[:_STEM_LETTERS] for stem in _stemmer().analyze(" ".join(own))] + pairs


@cache
def _stemmer() -> Any:
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    return TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer("english")).build()
