"""framesieve 0.2.0 over an archive's vectors: peer_scale.py HOME QUERIES SCRATCH. Run it with the peer's Python.

For each setting it prints a name, the recall of its 20 results against its own exact scan, and the median time.
"""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from framesieve.collection import Collection
from framesieve.encoders import SIGLIP_MODELS

SIGLIP_MODELS["siglip2-base-224"]["revision"] = "main"
home, queries, collection = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text()), Collection(sys.argv[3])
for number, path in enumerate(sorted(home.glob("index/*/vectors.npy"))):
    vectors = np.load(path)
    collection._append(str(number), 3.0 * np.arange(len(vectors)), vectors)


def run(name: str, truths: list[set] | None, **options: object) -> list[set]:
    collection.search("warm up", **options)
    found, times_ms = [], []
    for query in queries:
        started = time.perf_counter()
        found.append({(hit.video, hit.time) for hit in collection.search(query, k=20, **options)})
        times_ms.append(1000 * (time.perf_counter() - started))
    recall = statistics.mean(len(own & true) / len(true) for own, true in zip(found, truths or found, strict=True))
    print(json.dumps([name, 100 * recall, statistics.median(times_ms)]), flush=True)
    return found


exact = run("its default, an exact scan", None, exact=True)
collection.build_ann("flat")
for probes in 25, 50, 100, 200, 400:
    run(f"IVF-Flat, {probes} probes", exact, nprobes=probes)
