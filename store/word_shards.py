"""A word shard: passages of some transcripts, in FAISS by meaning and in tantivy by word. Written once."""

import json
import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from momentsearch.core.arrays import Bools, Floats, Ints, expand_ranges
from momentsearch.core.files import atomically, require_format
from momentsearch.core.tokens import stems, tokens
from momentsearch.core.transcripts import Line
from momentsearch.store.checksums import write_checksums
from momentsearch.store.codes import widen, write_index
from momentsearch.store.features import DamagedStore
from momentsearch.store.nearest import NearestIndex

FORMAT = 1

LINE = np.dtype([("start_s", "f8"), ("end_s", "f8"), ("group", "i4"), ("text", "i8"), ("stems", "i8"), ("alone", "i8")])
"""text and stems are where its own begin, and a last row ends them. alone is the passage that holds just this line."""
PASSAGE = np.dtype([("transcript", "i4"), ("first", "i8"), ("stop", "i8")])
"""first and stop are rows of the lines."""
_ARRAYS = "lines", "passages", "vectors", "text", "stems"


@dataclass(frozen=True, slots=True)
class Worded:
    """One transcript, ready for a shard."""

    key: str
    lines: list[Line]
    passages: list[tuple[int, int]]
    """Ranges of the lines, each line alone first."""
    vectors: Floats


def word_shard_folder(home: Path, name: str) -> Path:
    return home / "word-index" / name


def write_word_shard(home: Path, embedder: tuple[str, str], parts: Iterable[Worded]) -> str:
    """The embedder is its id and name. Returns the new shard's name."""
    import tantivy

    name, text, hashes = uuid.uuid4().hex, bytearray(), list[int]()
    keys, vectors, lines, passages = list[str](), [], list[tuple](), list[tuple]()
    with atomically(word_shard_folder(home, name)) as scratch, _disk_errors():
        scratch.mkdir()
        writer = tantivy.Index(_schema(), str(scratch)).writer(50 << 20, 1)
        for part in parts:
            offset, own_stems = len(lines), [stems(line.text) for line in part.lines]
            own_tokens = [" ".join(tokens(line.text)) for line in part.lines]
            for index, line in enumerate(part.lines):
                lines.append((line.start_s, line.end_s, line.group, len(text), len(hashes), len(passages) + index))
                text += f"{line.text} ".encode()
                hashes += map(_hashed, own_stems[index])
            for first, stop in part.passages:
                fields = {"tokens": " ".join(own_tokens[first:stop]), "transcript": len(keys), "row": len(passages)}
                fields["stems"] = " ".join(stem for own in own_stems[first:stop] for stem in own)
                writer.add_document(tantivy.Document.from_dict(fields, _schema()))
                passages.append((len(keys), offset + first, offset + stop))
            keys.append(part.key)
            vectors.append(part.vectors)
        writer.commit()
        writer.wait_merging_threads()
        lines.append((0, 0, -1, len(text), len(hashes), -1))
        everything = np.concatenate(vectors).astype(np.float16)
        arrays = np.array(lines, LINE), np.array(passages, PASSAGE), everything, text, np.array(hashes, np.uint32)
        for label, array in zip(_ARRAYS, arrays, strict=True):
            np.save(scratch / f"{label}.npy", np.asarray(array))
        write_index(scratch, everything, np.zeros(len(everything)), widen(everything[:: len(everything) // 200 + 1]))
        (scratch / "shard.json").write_text(json.dumps({"format": FORMAT, "embedder": embedder, "keys": keys}))
        write_checksums(scratch)
    return name


class WordShard:
    def __init__(self, folder: Path, device: str = "cpu") -> None:
        import tantivy

        try:
            about = json.loads((folder / "shard.json").read_text())
            require_format(folder, about["format"], FORMAT)
            self.embedder_id, self.embedder_name = about["embedder"]
            self.numbers: dict[str, int] = {key: number for number, key in enumerate(about["keys"])}
            """Each transcript's number, by its key."""
            self.lines, self.passages, self.vectors, self._text, self._stems = (
                np.asarray(np.load(folder / f"{label}.npy", mmap_mode="r")) for label in _ARRAYS
            )
            self.nearest = NearestIndex(folder, self.vectors, np.zeros(len(self.vectors), np.float32), device)
            self._searcher = tantivy.Index.open(str(folder)).searcher()
        except (OSError, ValueError, EOFError, RuntimeError, KeyError, BadZipFile) as error:
            raise DamagedStore(f"The index in {folder} is damaged; run `momentsearch index` to rebuild it.") from error

    def text(self, first: int, stop: int) -> str:
        """Of a range of lines."""
        return self._text[self.lines["text"][first] : self.lines["text"][stop] - 1].tobytes().decode()

    def lines_of(self, transcript: int) -> slice:
        """All of one transcript's."""
        return slice(*self._first_lines[transcript : transcript + 2])

    @cached_property
    def _first_lines(self) -> list[int]:
        firsts = np.flatnonzero(np.diff(self.passages["transcript"], prepend=-1))
        return [*self.passages["first"][firsts].tolist(), len(self.lines) - 1]

    def frequency(self, stem: str) -> int:
        return self._searcher.doc_freq("stems", stem)

    def holding(self, rows: Ints, wanted: Sequence[str]) -> tuple[Bools, Ints]:
        """(passages, stems): which of them each holds; and how many stems it has in all."""
        starts, stops = (self.lines["stems"][self.passages[end][rows]] for end in ("first", "stop"))
        places, which = np.nonzero(self._stems[expand_ranges(starts, stops), None] == [*map(_hashed, wanted)])
        held = np.zeros((len(rows), len(wanted)), bool)
        held[np.searchsorted((stops - starts).cumsum(), places, "right"), which] = True
        return held, stops - starts

    def matching(self, wanted: Sequence[str], phrases: Sequence[list[str]], among: Ints | None, count: int) -> Ints:
        """The best passages by BM25 for the stems, of those that hold every phrase and are among the transcripts."""
        from tantivy import Occur, Query

        schema = _schema()
        any_stem = [(Occur.Should, Query.term_query(schema, "stems", stem, "freq")) for stem in wanted]
        required = [
            Query.phrase_query(schema, "tokens", [*words]) if words[1:] else Query.term_query(schema, "tokens", *words)
            for words in phrases
        ]
        if among is not None:
            required.append(Query.const_score_query(Query.term_set_query(schema, "transcript", among.tolist()), 0))
        clauses = [(Occur.Should if phrases else Occur.Must, Query.boolean_query(any_stem))]
        query = Query.boolean_query(clauses + [(Occur.Must, part) for part in required])
        hits = self._searcher.search(query, min(count, len(self.passages)), count=False).hits
        return np.array([self._searcher.doc(address)["row"][0] for _, address in hits], np.int64)


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:  # tantivy has no other kind
        raise OSError(str(error)) from error


def _hashed(stem: str) -> int:
    return zlib.crc32(stem.encode())


@cache
def _schema() -> Any:
    from tantivy import SchemaBuilder

    schema = SchemaBuilder().add_text_field("tokens", tokenizer_name="whitespace")
    schema = schema.add_text_field("stems", tokenizer_name="whitespace", index_option="freq")
    return schema.add_unsigned_field("transcript", indexed=True).add_unsigned_field("row", stored=True).build()
