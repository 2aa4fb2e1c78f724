"""Large archives made from a small one's real embeddings. They have a catalog and shards, and no files or features."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from momentsearch.core.arrays import unit
from momentsearch.core.facts import Facts
from momentsearch.core.samples import SAMPLE, WHOLE_BOX, WHOLE_PICTURE, Samples
from momentsearch.core.settings import Settings
from momentsearch.encoders.encoder import Encoder
from momentsearch.indexer.building import build_shard
from momentsearch.store import tables
from momentsearch.store.catalog import Catalog
from momentsearch.store.features import read_chunk
from momentsearch.store.shards import Shard

CAMERAS, FIRST_HOUR = 20, datetime(2026, 1, 1)
SAMPLES_AN_HOUR, HOURS_A_SHARD, SCENE = 1200, 170, 4


def hour_of_footage(real: np.ndarray, random: np.random.Generator) -> Samples:
    """Each scene blends three runs of real frames, in shares of its own."""
    scenes = SAMPLES_AN_HOUR // SCENE
    rows = (random.integers(len(real), size=(3, scenes, 1)) + np.arange(SCENE)) % len(real)
    shares = random.dirichlet([1, 1, 1], scenes).T.astype(np.float32)
    vectors = unit(sum(share[:, None, None] * real[own] for share, own in zip(shares, rows, strict=True)))
    records = np.zeros(SAMPLES_AN_HOUR, SAMPLE)
    records["start_s"] = np.arange(SAMPLES_AN_HOUR) * 3
    records["end_s"], records["time_s"] = records["start_s"] + 3, records["start_s"] + 1
    records["box"], records["track"] = WHOLE_BOX, WHOLE_PICTURE
    return Samples(records, vectors.reshape(SAMPLES_AN_HOUR, -1).astype(np.float16))


def grow(home: Path, source_home: Path, *, samples: int = 0, candidates: int = 0) -> tuple[int, int]:
    """Adds shards until the archive has so many of each, and returns how many it has."""
    home.mkdir(parents=True, exist_ok=True)
    catalog, encoder, now = Catalog(home), Encoder(Settings().encoder.model), datetime.now(UTC)
    real = np.concatenate(
        [read_chunk(path)[1].vectors for path in sorted(source_home.glob("features/*/*/*/*.npz"))]
    ).astype("f4")
    while True:
        shards = [Shard(folder).arrays for folder in home.glob("index/[!.]*")]
        sizes = sum(len(own.records) for own in shards), sum(len(own.candidates) for own in shards)
        if sizes[0] >= samples and sizes[1] >= candidates:
            return sizes
        ids = range(1 + len(shards) * HOURS_A_SHARD, 1 + (len(shards) + 1) * HOURS_A_SHARD)
        hours: Iterator = ((id_, hour_of_footage(real, np.random.default_rng(id_))) for id_ in ids)
        name, facts = (
            build_shard(home, encoder.id, encoder.background, hours),
            asdict(Facts(3600.0, width=1920, height=1080)),
        )
        with catalog.publishing() as connection:
            if not shards:
                connection.execute(tables.folders.insert().values(id=1, path="/synthetic", timezone="UTC"))
                connection.execute(tables.archive.update().values(encoder_id=encoder.id, encoder_name=encoder.name))
            for id_ in ids:
                start = FIRST_HOUR + timedelta(hours=id_ // CAMERAS)
                path = f"/synthetic/cam{id_ % CAMERAS}/{start:%Y-%m-%d_%H-%M-%S}.mp4"
                connection.execute(tables.contents.insert().values(id=id_, digest=f"{id_:032x}", size=1, facts=facts))
                connection.execute(tables.placements.insert().values(content_id=id_, encoder_id=encoder.id, shard=name))
                video = dict(folder_id=1, path=path, content_id=id_, state="indexed", state_since=now, failures=0)
                connection.execute(tables.videos.insert().values(signature="1:1:1", **video))
