from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import configure
from support.cards import use_pretend_cards
from support.films import COLOURS, colours_in, film

from momentsearch import Archive, UsageError
from momentsearch.core.spans import Span
from momentsearch.sample import make_sample


@pytest.fixture(scope="module")
def large_home(tmp_path_factory, tiny_model):
    """The gate shows red a hundred times, and the yard only once."""
    root, random = tmp_path_factory.mktemp("large"), np.random.default_rng(0)
    others = [colour for colour in COLOURS if colour != "red"]
    for number in range(6):
        scenes = [(colour, 3) for _ in range(20) for colour in random.permutation(["red", *others])]
        film(root / f"videos/gate/{number}.mp4", *scenes, rate=1)
        scenes = [(colour, 3) for _ in range(6) for colour in random.permutation(others)]
        film(root / f"videos/yard/{number}.mp4", *scenes, *[("red", 3)] * (number == 4), rate=1)
    settings = {"encoder": {"model": tiny_model}, "index": {"samples_per_minute": 30}}
    with Archive.open(configure(root / "home", **settings)) as archive:
        archive.index(root / "videos")
    return root / "home"


@pytest.fixture(scope="module")
def large(large_home):
    with Archive.open(large_home) as archive:
        yield archive


@pytest.mark.parametrize("reranker", ["acrn", "none"])
@pytest.mark.parametrize("length_s", [1, 12, 200])
def test_events_from_a_second_to_minutes_are_found_whole(archive, videos, reranker, length_s):
    archive.index(film(videos / "a.mp4", ("grey", 30), ("blue", 9), ("red", length_s), ("green", 20)).parent)
    result = archive.search("red", reranker=reranker)
    best = result.moments[0]
    assert (result.reranker, best.weak) == (reranker, False)
    assert Span(best.start_s, best.end_s).iou(Span(39, 39 + length_s)) > 0.7


@pytest.mark.parametrize("narrowing", [{"camera": "yard"}, {"video": "yard/4.mp4"}])
def test_a_filter_loses_no_hit(large, narrowing):
    best = large.search("red", limit=1, **narrowing).moments[0]
    assert (best.video[-10:], best.start_s) == ("yard/4.mp4", 126)


@given(st.sampled_from(list(COLOURS)), st.sampled_from([None, "gate", "yard"]), st.integers(1, 150))
def test_faiss_agrees_with_a_full_scan(large, colour, camera, limit):
    fast, exact = (large.search(colour, camera=camera, limit=limit, reranker="none", exact=e) for e in (False, True))
    assert len(fast.moments) == len(exact.moments)
    assert [m.score for m in fast.moments] == pytest.approx([m.score for m in exact.moments], abs=0.02)
    assert all(camera in (None, moment.camera) for moment in fast.moments)


@pytest.mark.parametrize("limit", [1, 37, 130])
def test_any_limit_is_honoured_with_distinct_moments(large, limit):
    moments = large.search("red", limit=limit).moments
    assert len(moments) == limit
    assert [moment.score for moment in moments] == sorted((moment.score for moment in moments), reverse=True)
    pairs = [(a, b) for a, b in combinations(moments, 2) if a.video == b.video]
    assert all(Span(a.start_s, a.end_s).iou(Span(b.start_s, b.end_s)) <= 0.5 for a, b in pairs)


def test_a_limit_beyond_the_archive_returns_all_there_is(large):
    found = [moment for moment in large.search("red", limit=10**12).moments if not moment.weak]
    for video in large.status().videos:
        spans = [(moment.start_s, moment.end_s) for moment in found if moment.video == video.path]
        for time_s, colour in colours_in(video.path)[1::3]:
            assert colour != "red" or any(start_s <= time_s < end_s for start_s, end_s in spans)


def test_the_gpu_path_keeps_within_its_limits(large, large_home, monkeypatch):
    asked = use_pretend_cards(monkeypatch, most_results=400)
    with Archive.open(large_home) as on_card:
        for options in {}, {"camera": "yard"}, {"limit": 60}:
            found, wanted = (a.search("red", reranker="none", **options).moments for a in (on_card, large))
            assert [m.score for m in found] == pytest.approx([m.score for m in wanted], abs=0.02)
    assert 0 < max(count for _, _, count in asked) <= 400


def test_threads_get_the_answers_that_one_does(large):
    colours = list(COLOURS) * 3
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(large.search, colours)) == [large.search(colour) for colour in colours]


def test_an_open_archive_sees_what_another_publishes(either_archive, videos):
    assert either_archive.search("red").moments == []
    with Archive.open(either_archive.home) as writer:
        writer.index(film(videos / "a.mp4", ("red", 3)).parent)
    assert either_archive.search("red").coverage.searched_s == 3


def test_a_query_reads_the_same_however_it_was_pasted(large):
    assert large.search("\ufeff  RED\u00a0\u200b\n").moments == large.search("red").moments


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        (" \u200b", {}, "empty"),
        ("red " * 1000, {}, "shorten it"),
        ("red", {"limit": 0}, "1 or more"),
        ("red", {"camera": "yrad"}, "no camera 'yrad'; the archive has yard"),
        ("red", {"video": "~nowhere.mp4"}, "no video at ~nowhere.mp4"),
        ("red", {"reranker": "best"}, "choose auto"),
    ],
)
def test_a_wrong_request_is_explained(large, query, options, message):
    with pytest.raises(UsageError, match=message):
        large.search(query, **options)


@pytest.mark.parametrize("reranker", ["acrn", "lnet", "none"])
def test_a_neighbour_of_a_match_is_not_confident(archive, videos, reranker):
    archive.index(film(videos / "a.mp4", ("white", 3), ("red", 3), ("green", 3)).parent)
    (found,) = archive.search("red", every=True, reranker=reranker).moments
    assert found.start_s <= 3 < 6 <= found.end_s


def test_a_small_limit_gives_the_first_of_the_usual_results(tmp_path, real_encoder):
    make_sample(tmp_path / "videos")
    with Archive.open(tmp_path / "home") as archive:
        archive.index(tmp_path / "videos")
        for query in "a person", "a vehicle", "a pattern", "a drink", "a wall":
            usual = archive.search(query).moments
            assert [archive.search(query, limit=n).moments for n in (1, 2, 5)] == [usual[:n] for n in (1, 2, 5)]
