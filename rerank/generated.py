"""Generated footage with known events, as sequences of random unit vectors. It needs no video and no labels."""

from dataclasses import dataclass

import numpy as np

from momentsearch.core.arrays import Floats, Ints, unit
from momentsearch.rerank.crops import MOST_WORDS, Footage, Sentences
from momentsearch.rerank.examples import Labelled

_WIDTH = 96
_TICK_S = 0.25


@dataclass
class _Event:
    start_s: float
    end_s: float
    query: Floats


def generate(random: np.random.Generator, *, events: int = 100, words: bool = False) -> Labelled:
    """Edited footage, fixed cameras or single takes, with a query for each event. Every strength is random."""
    world = _World(random)
    film = [world.edited, world.camera, world.take][random.choice(3, p=[0.54, 0.32, 0.14])]
    edges, vectors, found, strands = list[Floats](), list[Floats](), list[_Event](), list[tuple[int, int]]()
    while len(found) < events:
        edges_s, samples, its_events = film(int(random.choice([1, 1, 2, 2, 3, 8, 20, 20])))
        first = sum(len(part) for part in vectors)
        strands += [(first, first + len(samples))] * len(its_events)
        edges.append(edges_s)
        vectors.append(samples)
        found += its_events
    everything, queries = np.concatenate(vectors), np.array([event.query for event in found])
    queries = unit(unit(queries) + random.uniform(0.6, 2.8) * world.direction(len(found)))
    # Real encoders spread unrelated pictures over two or three units of log odds.
    temperature = float((queries @ everything.T).std(1).mean() / random.uniform(1.5, 3.5))
    footage = Footage(
        start_s=np.concatenate([edges_s[:-1] for edges_s in edges]),
        end_s=np.concatenate([edges_s[1:] for edges_s in edges]),
        vectors=everything,
        hubness=np.zeros(len(everything), np.float32),
        temperature=temperature,
    )
    every_strand: Ints = np.unique(strands, axis=0)
    spans_s = np.array([(event.start_s, event.end_s) for event in found])
    return Labelled(
        footage,
        every_strand,
        Sentences(queries, invented_words(queries, random) if words else None),
        np.searchsorted(every_strand[:, 0], np.array(strands)[:, 0]),
        spans_s,
    )


def invented_words(queries: Floats, random: np.random.Generator) -> Floats:
    """For queries that were never written down: a few words each, of which some carry the meaning."""
    shape = len(queries), MOST_WORDS, 1
    meaning = random.uniform(0, 1.2, shape) * (random.random(shape) < 0.5)
    words = unit(meaning * queries[:, None] + unit(random.standard_normal((*shape[:2], queries.shape[1]))))
    return words * (np.arange(MOST_WORDS) < random.integers(1, MOST_WORDS + 1, (len(queries), 1)))[..., None]


def event_length_s(random: np.random.Generator, usual_s: float) -> float:
    """Mostly near what is usual in this footage, but anything from a second to minutes."""
    spread = usual_s * random.lognormal(0, 0.45) if random.random() < 0.85 else np.exp(random.uniform(0, np.log(240)))
    return round(float(np.clip(spread, 1, 300)) / _TICK_S) * _TICK_S


class _World:
    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.common = random.uniform(0.6, 1.5) * self.direction()
        self.themes = self.direction(int(random.integers(4, 30)))
        self.theme_share = random.uniform(0.2, 0.9)
        self.usual_s = float(np.clip(random.lognormal(np.log(14), 0.65), 2, 120))
        self.sample_s = random.choice([1, 2, 2, 3, 3, 4, 5])

    def direction(self, *count: int) -> Floats:
        return unit(self.random.standard_normal((*count, _WIDTH), np.float32))

    def topic(self) -> Floats:
        return unit(self.direction() + self.theme_share * self.themes[self.random.integers(len(self.themes))])

    def split(self, length_s: float, part_s: float) -> Floats:
        """Uneven lengths that add up to length_s."""
        shares = self.random.gamma(2.5, size=max(1, round(length_s / part_s * self.random.uniform(0.6, 1.4))))
        return shares / shares.sum() * length_s

    def wander(self, count: int) -> Floats:
        return self.direction(count).cumsum(0) / np.sqrt(count)

    def edited(self, count: int) -> tuple[Floats, Floats, list[_Event]]:
        """Each event is a topic, shown in shots that may recur, with a cut or a dissolve to the next."""
        random, lengths, rows, events = self.random, [], [], []  # type: ignore[var-annotated]
        variety, dissolves = random.uniform(0.6, 1.7), random.random() < 0.12
        stills = random.choice([0, 0, 0.05, 0.2, 0.9])
        for _ in range(count):
            length_s, topic = event_length_s(random, self.usual_s), self.topic()
            shot_lengths_s = self.split(length_s, random.choice([2, 3, 5, 8, 300]))
            shots = self.direction(int(random.integers(2, 5)) if random.random() < 0.5 else len(shot_lengths_s))
            shots *= variety * random.uniform(0.3, 1.2) * random.lognormal(0, 0.3, (len(shots), 1)).astype(np.float32)
            if still := random.random() < stills:  # a slide, or a camera at rest: one sample, however long it lasts
                shot_lengths_s = np.array([length_s])
            jitter, begins = variety * random.uniform(0.15, 0.9), len(rows)
            for index, shot_s in enumerate(shot_lengths_s):
                parts_s = self.split(shot_s, np.inf if still else self.sample_s)
                moves = jitter * (0.7 * self.direction(len(parts_s)) + self.wander(len(parts_s)))
                rows += list(unit(topic + shots[index % len(shots)] + moves))
                lengths += list(parts_s)
            if dissolves and begins:
                mix = random.uniform(0, 0.5)
                last, first = rows[begins - 1], rows[begins]
                rows[begins - 1], rows[begins] = unit(last + 1.5 * mix * first), unit(first + 1.5 * mix * last)
            # A description often fits one shot far better than the rest.
            query = topic + random.uniform(0, 1.5) * rows[random.integers(begins, len(rows))]
            start_s = events[-1].end_s if events else 0.0
            events.append(_Event(start_s, start_s + length_s, query))
        return np.cumsum([0, *lengths]), unit(np.array(rows) + self.common), events

    def camera(self, count: int) -> tuple[Floats, Floats, list[_Event]]:
        """Things fade in and out of an idle picture, which is sampled sparsely."""
        random, lengths, rows, events = self.random, [], [], []
        scene, noise, kind = self.topic(), random.uniform(0.03, 0.2), self.direction() * random.uniform(0, 1.5)
        idle_sample_s, now_s = self.sample_s * random.choice([1, 3, 30]), 0.0
        passes_close = random.random() < 0.5
        for index in range(count + 1):
            if random.random() < 0.92:
                parts_s = self.split(float(np.exp(random.uniform(0.5, 4.5))), idle_sample_s)
                rows += list(scene + noise * self.direction(len(parts_s)))
                lengths += list(parts_s)
                now_s += parts_s.sum()
            if index == count:
                break
            length_s, thing = event_length_s(random, self.usual_s), unit(self.topic() + kind)
            fade_s = random.uniform(0.05, min(1 if passes_close else 4, length_s / 2))
            parts_s = self.split(length_s + fade_s, min(self.sample_s * random.uniform(0.4, 1), length_s))
            middles_s = parts_s.cumsum() - parts_s / 2
            presence = (np.minimum(middles_s, length_s + fade_s - middles_s) / fade_s).clip(0, 1)[:, None]
            poses = random.uniform(0.2, 0.9) * (0.7 * self.direction(len(parts_s)) + self.wander(len(parts_s)))
            size = random.uniform(0.3, 1.2) * random.lognormal(0, 0.2, (len(parts_s), 1))
            if passes_close and len(parts_s) > 2:
                # Coming and going, the thing is near the camera: it looks different, and is sampled densely.
                ends_s = np.minimum(parts_s[[0, -1]], random.uniform(0.3, 1.5, 2))
                parts_s[1:-1] += (parts_s[[0, -1]] - ends_s).sum() / (len(parts_s) - 2)
                parts_s[[0, -1]], presence[[0, -1]] = ends_s, 1
                poses[[0, -1]] += random.uniform(0.3, 1.3, (2, 1)) * self.direction(2)
            rows += list(scene + size * presence * (thing + poses) + noise * self.direction(len(parts_s)))
            lengths += list(parts_s)
            query = thing + random.uniform(0, 0.8) * scene + random.uniform(0, 1.5) * random.choice(poses)
            events.append(_Event(now_s + fade_s / 2, now_s + fade_s / 2 + length_s, query))
            now_s += length_s + fade_s
        drift = random.uniform(0, 0.2) * self.wander(len(rows))
        return np.cumsum([0, *lengths]), unit(unit(np.array(rows) + drift) + self.common), events

    def take(self, count: int) -> tuple[Floats, Floats, list[_Event]]:
        """A short take of one subject, who does one thing and then another. Nothing cuts, and nothing is idle."""
        random, scene = self.random, self.topic()
        ends_s = np.cumsum(np.exp(random.uniform(0.3, 2.2, min(count, 2) + 1)))
        parts_s = self.split(ends_s[-1], random.uniform(1, 1.8))
        middles_s, actions = parts_s.cumsum() - parts_s / 2, self.direction(len(ends_s))
        passed = ((middles_s[:, None] - ends_s[:-1]) / random.uniform(0.3, 2) + 0.5).clip(0, 1)
        doing = actions[0] + passed @ np.diff(actions, axis=0)
        poses = random.uniform(0.5, 1.3) * (self.direction(len(parts_s)) + 0.5 * self.wander(len(parts_s)))
        rows = scene + random.uniform(0.15, 0.5) * (doing + poses)
        events = [
            _Event(start_s, end_s, action + random.uniform(0, 0.4) * scene)
            for start_s, end_s, action in zip([0, *ends_s], ends_s, actions, strict=False)
        ]
        # As often, it is the scene itself that is asked for, and then all of the take is the answer.
        events += [_Event(0, ends_s[-1], scene + random.uniform(0, 0.25) * action) for action in actions]
        return np.cumsum([0, *parts_s]), unit(unit(rows) + self.common), events
