"""Finds the moments in which something is said or shown, by meaning and by word."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import TYPE_CHECKING

import numpy as np

from momentsearch.core.arrays import Floats, Ints
from momentsearch.core.errors import MomentSearchError
from momentsearch.core.spans import Span
from momentsearch.core.threads import single_threaded
from momentsearch.core.tokens import stems, tokens
from momentsearch.encoders.models import Models
from momentsearch.search.moments import moment_at, within_scope
from momentsearch.search.nearest import Source, best_rows
from momentsearch.search.request import Request
from momentsearch.search.results import Moment
from momentsearch.search.scope import Scope, WordScope
from momentsearch.search.snapshot import Snapshot
from momentsearch.store.codes import widen
from momentsearch.store.timeline import Piece
from momentsearch.store.videos import Video
from momentsearch.store.word_shards import WordShard

if TYPE_CHECKING:
    from momentsearch.encoders.sentences import SentenceEncoder

_QUOTED = re.compile(r'["“”„«»「]([^"“”„«»「」]+)["“”»«」]')
_ASKING = re.compile(
    r"^(?:(?:the )?(?:part|bit|moment) )?(?:where|when) (?:\w+ ){1,3}?"
    r"(?:explains?|says?|talks? about|mentions?|discuss(?:es)?|describes?|shows?|covers?)(?: that)? ",
    re.IGNORECASE,
)
_COMMON = set(stems("""a an the of to in on at by for with from and or but not is are was were be it its this that
    there he she they we you i his her do does did how why what where when which who as if so than"""))  # fmt: skip
# Log odds of a match: for the likeness of the meanings, and for the weighted share of the query's words that are there.
_PER_LIKENESS, _PER_SHARE, _AT_ZERO = 12.0, 1.5, -4.9
_FEW_WORDS = 16
# A sentence belongs to the explanation if it is this far from the talk around it towards the passage's own likeness.
_BELONGS = 0.35
_REACH, _AROUND = 2, 20  # sentences


@dataclass(frozen=True, slots=True)
class _Asked:
    embedder: "SentenceEncoder"
    vector: Floats
    weights: dict[str, float]
    """Each stem's share of the query; the rarer, the more."""
    phrases: list[list[str]]
    unwanted: list[list[str]]

    def likeness(self, shard: WordShard, rows: Ints) -> Floats:
        return self.embedder.likeness(widen(shard.vectors[rows]) @ self.vector)


def quoted_phrases(words: str) -> list[list[str]]:
    return [phrase for quoted in _QUOTED.findall(words) if (phrase := tokens(quoted))]


@single_threaded()
def word_moments(request: Request, snapshot: Snapshot, scope: Scope, models: Models) -> list[Moment]:
    """Best first: request.limit of them if there are that many, and for request.every, all confident ones too."""
    total = snapshot.passage_count
    names = {part.shard.embedder_id: part.shard.embedder_name for part in scope.transcripts}
    asked = {id_: asked_for(request, snapshot, models.embedder(name)) for id_, name in names.items()}
    if changed := [one.embedder.name for id_, one in asked.items() if one.embedder.id != id_]:
        raise MomentSearchError(
            f"The weights of '{changed[0]}' are not those that made the index; run `momentsearch index`."
        )
    if not any(one.weights for one in asked.values()):  # to the embedder, "???" is like any idle talk
        return []
    count = 6 * min(max(request.limit, 10), total)
    while True:
        scored = [
            (odds, part, row)
            for part in scope.transcripts
            for odds, row in _scored(part, asked[part.shard.embedder_id], count, request.exact)
        ]
        ranked = _distinct(sorted(scored, key=lambda one: -one[0]), asked, scope)
        moments = list(islice(ranked, request.limit))
        if request.every:
            moments += takewhile(lambda moment: not moment.weak, ranked)
        confident = sum(odds > 0 for odds, _, _ in scored)
        enough = confident < count / 2 if request.every else len(moments) >= request.limit
        if enough or count >= total or (quoted_phrases(request.words) and len(scored) < count):
            return moments
        count *= 4


def asked_for(request: Request, snapshot: Snapshot, embedder: "SentenceEncoder") -> _Asked:
    total = snapshot.passage_count
    wanted, unwanted = request.wanted_and_unwanted
    wanted = _ASKING.sub("", wanted)

    def rarity(stem: str) -> float:
        seen = sum(shard.frequency(stem) for shard in snapshot.word_shards.values())
        return math.log((total + 200) / (1 + seen)) * (0.15 if stem in _COMMON else 1)

    rarities = {stem: rarity(stem) for stem in stems(wanted)}
    weights = {stem: value / sum(rarities.values()) for stem, value in rarities.items()}
    excluded = [own for text in unwanted if (own := [stem for stem in stems(text) if stem not in _COMMON])]
    return _Asked(embedder, embedder.embed([_QUOTED.sub(r"\1", wanted)])[0], weights, quoted_phrases(wanted), excluded)


def _scored(part: WordScope, asked: _Asked, count: int, exact: bool) -> Iterator[tuple[float, int]]:
    """The log odds and row of the passages that are nearest by meaning, and of those that are by word."""
    shard, telling = part.shard, [stem for stem in asked.weights if stem not in _COMMON] or list(asked.weights)
    among = None if len(part.owners) == len(shard.numbers) else np.array(list(part.owners))
    rows = shard.matching(telling, asked.phrases, among, len(shard.passages) if exact else count)
    if not asked.phrases:
        rows = np.union1d(rows, _nearest(part, asked, count, exact))
    for excluded in asked.unwanted:
        rows = rows[~shard.holding(rows, excluded)[0].all(1)]
    held, lengths = shard.holding(rows, list(asked.weights))
    share, likeness = held @ np.array(list(asked.weights.values())), asked.likeness(shard, rows)
    odds = _AT_ZERO + _PER_LIKENESS * likeness + _PER_SHARE * share
    # A few words are near to many things by chance, and count in full only if they are what was asked for.
    odds -= 3 * (1 - share) * (1 - lengths / _FEW_WORDS).clip(0)
    return zip((np.maximum(odds, 1 + likeness.clip(0)) if asked.phrases else odds).tolist(), rows.tolist(), strict=True)


def _nearest(part: WordScope, asked: _Asked, count: int, exact: bool) -> Ints:
    source = Source(part.shard.nearest, part.passing, lambda rows: widen(part.shard.vectors[rows]) @ asked.vector)
    return best_rows([source], asked.vector, count, exact=exact)[0]


def _distinct(scored: list[tuple[float, WordScope, int]], asked: dict[str, _Asked], scope: Scope) -> Iterator[Moment]:
    seen = defaultdict[tuple[Video, str], list[Span]](list)
    for odds, part, row in scored:
        shard, (transcript, first, stop) = part.shard, part.shard.passages[row].item()
        for video, source in part.owners[transcript]:
            found = _span(shard, first, stop)
            if any(
                found.repeats(other) or (source == "speech" and found.shared_s(other) > 0.5)
                for other in seen[video, source]
            ):
                continue
            lines = _explanation(shard, row, asked[shard.embedder_id]) if source == "speech" else (first, stop)
            if any(map((span := _span(shard, *lines)).shared_s, seen[video, source])):
                lines, span = (first, stop), found
            if pieces := within_scope([Piece(video, span)], video, scope):
                seen[video, source].append(span)
                moment = moment_at(pieces, 1 / (1 + math.exp(-odds)))
                # A slide is at its fullest just before it goes.
                best_s = max(moment.end_s - 1, moment.best_s) if source == "screen" else moment.best_s
                window_s = found.start_s, found.end_s
                yield replace(moment, sources=(source,), text=shard.text(*lines), best_s=best_s, window_s=window_s)


def _explanation(shard: WordShard, row: int, asked: _Asked) -> tuple[int, int]:
    """The sentences around a passage that bear on the query, without those at its ends that do not."""
    transcript, first, stop = shard.passages[row].item()
    if asked.phrases:
        return first, stop
    own = shard.lines_of(transcript)
    near = np.arange(max(first - _AROUND, own.start), min(stop + _AROUND, own.stop))
    lines = shard.lines[near := near[shard.lines["group"][near] == shard.lines["group"][first]]]
    likeness, best = asked.likeness(shard, lines["alone"]), asked.likeness(shard, np.array([row]))[0]
    usual = min(np.median(likeness), best / 2) if len(near) < _AROUND else np.median(likeness)
    gains, (first, stop) = likeness - usual - _BELONGS * (best - usual), (first - near[0], stop - near[0])
    anchor, pauses = (
        first + int(gains[first:stop].argmax()),
        0.02 * (lines["start_s"][1:] - lines["end_s"][:-1]).clip(0),
    )
    before = np.cumsum([0, *(gains[:anchor] - pauses[:anchor])[::-1]])[: anchor - first + _REACH + 1].argmax()
    after = np.cumsum([0, *(gains[anchor + 1 :] - pauses[anchor:])])[: stop - anchor + _REACH].argmax()
    return int(near[anchor - before]), int(near[anchor + after]) + 1


def _span(shard: WordShard, first: int, stop: int) -> Span:
    start_s = float(shard.lines["start_s"][first:stop].min())
    return Span(start_s, max(float(shard.lines["end_s"][first:stop].max()), start_s + 0.1))
