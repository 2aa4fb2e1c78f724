from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from support.cards import use_pretend_cards
from support.films import film

from momentsearch import Archive
from momentsearch.core.arrays import unit
from momentsearch.search.nearest import Source, best_rows
from momentsearch.store.codes import COMPACT_FROM, widen, write_index
from momentsearch.store.nearest import NearestIndex, Passing

RANDOM = np.random.default_rng(0)
QUERIES = unit(RANDOM.normal(size=(120, 64)) + 0.5)


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    """Random vectors, which compress worst: two compact shards and a small one."""
    made = []
    for size in COMPACT_FROM, COMPACT_FROM + 7, 900:
        vectors, hubness = (
            unit(RANDOM.normal(size=(size, 64)) + 1).astype(np.float16),
            RANDOM.normal(0, 0.02, size).astype("f4"),
        )
        write_index(folder := tmp_path_factory.mktemp("shard"), vectors, hubness, QUERIES[:60])
        made.append((folder, vectors, hubness))
    return made


def sources_of(shards, indexes, query, share=1.0):
    return [
        Source(
            index,
            Passing(np.arange(len(vectors)) % 1000 < 1000 * share) if share < 1 else None,
            lambda rows, v=vectors, h=hubness: widen(v[rows]) @ query - h[rows],
        )
        for index, (_, vectors, hubness) in zip(indexes, shards, strict=True)
    ]


def recall(shards, indexes, query, share=1.0):
    sources = sources_of(shards, indexes, query, share)
    fast, exact = (
        {(n, row) for n, rows in enumerate(best_rows(sources, query, 20, exact=e)) for row in rows}
        for e in (False, True)
    )
    assert all(row % 1000 < 1000 * share for _, row in fast)
    return len(fast & exact) / 20


@pytest.mark.parametrize(("share", "least"), [(1, 0.99), (0.3, 0.99), (0.002, 1)])
def test_compact_codes_agree_with_a_full_scan(shards, share, least):
    indexes = [NearestIndex(*shard, "cpu") for shard in shards]
    assert np.mean([recall(shards, indexes, query, share) for query in QUERIES[60:]]) >= least


def test_a_query_that_fits_everything_much_alike_rescores_little(shards):
    folder, vectors, hubness = shards[0]
    indexes, rescored = [NearestIndex(folder, vectors, hubness, "cpu")], []
    broad = 0.8 * QUERIES[:60].mean(0) + 0.05 * QUERIES[60]
    (source,) = sources_of(shards[:1], indexes, broad)
    best_rows([replace(source, exact=lambda rows: rescored.extend(rows) or source.exact(rows))], broad, 20)
    assert len(rescored) < len(vectors) / 10
    assert recall(shards[:1], indexes, broad) == 1


def test_shards_spread_over_cards_and_one_that_does_not_fit_says_so(shards, monkeypatch, caplog):
    asked = use_pretend_cards(monkeypatch, cards=2, room=COMPACT_FROM + 100)
    monkeypatch.setattr("momentsearch.store.nearest.log.propagate", True)
    indexes = [NearestIndex(*shard, "cuda") for shard in shards]
    assert "does not fit on GPU 0" in caplog.text
    assert [recall(shards, indexes, QUERIES[60], share) for share in (1, 0.5, 0.02)] == [1, 1, 1]
    assert {card for card, _, _ in asked} == {0, 1}


def test_queries_that_come_together_share_a_pass_on_the_card(shards, monkeypatch):
    asked = use_pretend_cards(monkeypatch, slowness_s=0.05)
    indexes = [NearestIndex(*shard, "cuda") for shard in shards]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda query: recall(shards, indexes, query), QUERIES[60:68])) == [1] * 8
    assert max(queries for _, queries, _ in asked) > 1


def test_an_archive_that_is_read_from_disk_answers_the_same(archive, home, videos, monkeypatch):
    archive.index(film(videos / "a.mp4", ("red", 5), ("blue", 5), ("green", 5), ("red", 5)).parent)
    expected = archive.search("red").moments
    monkeypatch.setattr("momentsearch.store.shards.COMPACT_FROM", 0)
    monkeypatch.setattr("momentsearch.search.snapshot._CACHED_UP_TO", 0)
    with Archive.open(home) as large:
        assert expected and large.search("red").moments == expected
