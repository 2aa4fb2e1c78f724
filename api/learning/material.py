"""Gathers an archive's stored samples as training material."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from momentsearch.core.arrays import Ints
from momentsearch.core.samples import WHOLE_PICTURE, Samples
from momentsearch.encoders.encoder import Encoder
from momentsearch.indexer.candidates import clear_scenes
from momentsearch.rerank.crops import Footage
from momentsearch.rerank.examples import Labelled
from momentsearch.search.query import sentences_of
from momentsearch.search.snapshot import Snapshot
from momentsearch.store.verdicts import Verdict

_MOST_UNLABELLED = 40_000  # samples


@dataclass(frozen=True)
class Material:
    footage: Footage
    strands: Ints
    scenes: Ints
    strand_of: dict[int, int]
    """By video id."""

    def labelled(self, verdicts: Sequence[Verdict], encoder: Encoder, *, words: bool) -> Labelled | None:
        """The right moments, each with a wrong one for its query as its rival, where there is one."""
        usable = [verdict for verdict in verdicts if verdict.video_id in self.strand_of]
        if not (right := [verdict for verdict in usable if verdict.right]):
            return None
        wrong = {verdict.query.casefold(): self._row_at(verdict) for verdict in usable if not verdict.right}
        sentences = sentences_of(encoder, [verdict.query for verdict in right], words=words)
        strand_of = np.array([self.strand_of[verdict.video_id] for verdict in right])
        spans_s = np.array([(verdict.span.start_s, verdict.span.end_s) for verdict in right])
        rivals = np.array([wrong.get(verdict.query.casefold(), -1) for verdict in right])
        return replace(Labelled(self.footage, self.strands, sentences, strand_of, spans_s), rivals=rivals)

    def _row_at(self, verdict: Verdict) -> int:
        first, stop = self.strands[self.strand_of[verdict.video_id]]
        middle_s = (verdict.span.start_s + verdict.span.end_s) / 2
        return int(first + np.searchsorted(self.footage.end_s[first : stop - 1], middle_s))


def gather(
    snapshot: Snapshot, temperature: float, labelled_videos: set[int], random: np.random.Generator
) -> Material | None:
    """All of the labelled videos, and a random share of the rest. None if the archive holds no picture."""
    wanted = {video.content_id for video in snapshot.videos if video.id in labelled_videos}
    found = []
    for name, shard in snapshot.shards.items():
        strands = shard.arrays.strands[shard.arrays.records["track"][shard.arrays.strands["first"]] == WHOLE_PICTURE]
        for content, first, stop in strands.tolist():
            if (content_id := int(shard.arrays.contents["id"][content])) in snapshot.placed[name]:
                found.append((content_id, shard.arrays, slice(first, stop)))
    found.sort(key=lambda strand: strand[0])
    parts, hubs, scenes, places, count = list[Samples](), [], [], {}, 0
    for content_id, arrays, rows in (found[index] for index in random.permutation(len(found))):
        if content_id in wanted or count < _MOST_UNLABELLED:
            places[content_id] = len(parts)
            parts.append(Samples(arrays.records[rows], arrays.vectors[rows]))
            hubs.append(arrays.hubness[rows])
            scenes.append(count + clear_scenes(parts[-1]))
            count += len(parts[-1])
    if not parts:
        return None
    samples, stops = Samples.join(parts), np.cumsum([len(part) for part in parts])
    times_s = samples.records["start_s"], samples.records["end_s"]
    footage = Footage(*times_s, samples.vectors.astype(np.float32), np.concatenate(hubs), temperature)
    strand_of = {video.id: places[video.content_id] for video in snapshot.videos if video.content_id in places}
    return Material(footage, np.stack([[0, *stops[:-1]], stops], 1), np.concatenate(scenes), strand_of)
