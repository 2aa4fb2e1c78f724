"""Search over a million vectors and over ten million candidates: time, recall against --exact, memory and opening."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from harness import Bench, median_ms, parser, queries_of, row, seconds

SIZES = {"1m": {"samples": 10**6}, "10m": {"candidates": 10**7}}
BROAD = ["a person", "a man", "a woman", "people", "someone walks", "a vehicle", "a room", "outdoors", "a photo"]
FILTERS = {
    "one camera of 20": {"camera": "cam3"},
    "one hour of one camera": {"camera": "cam3", "since": "2026-01-01 05:00", "until": "2026-01-01 06:00"},
}


def measure(home: Path, queries: list[str], checked: int) -> dict[str, float]:
    """In a process of its own, so that opening and memory are this archive's alone."""
    started = time.perf_counter()
    from momentsearch import Archive

    archive, process, sizes = Archive.open(home), psutil.Process(), []
    archive.recordings()
    figures = {
        "open, s": time.perf_counter() - started,
        "first search with loading the models, s": seconds(lambda: archive.search("a dog")),
    }

    def search(query: str) -> None:
        archive.search(query)
        sizes.append(process.memory_info().rss)

    figures |= {"search, ms": median_ms(search, queries), "peak resident, MB": max(sizes) / 1e6}
    figures["the same queries again, ms"] = median_ms(archive.search, queries)
    figures["broad queries, ms"] = median_ms(archive.search, BROAD * 3)
    for name, options in FILTERS.items():
        figures[f"{name}, ms"] = median_ms(
            lambda query, options=options: archive.search(query, **options), queries[:30]
        )

    def recall(query: str) -> float:
        fast, exact = (
            {(m.video_id, m.start_s, m.end_s) for m in archive.search(query, limit=20, exact=e).moments}
            for e in (False, True)
        )
        return 100 * len(fast & exact) / len(exact)

    return figures | {
        f"recall@20 over {checked} queries, %": statistics.mean(map(recall, queries[:checked])),
        "recall@20 over the broad ones, %": statistics.mean(map(recall, BROAD)),
    }


def beside_peer(python: Path, home: Path, queries: list[str], scratch: Path) -> None:
    (listed := scratch / "queries.json").write_text(json.dumps(queries))
    script = [python, Path(__file__).with_name("peer_scale.py"), home, listed, scratch / "peer"]
    row("framesieve's setting", "recall@20, %", "search, ms", heading=True)
    for line in subprocess.check_output(script, stderr=subprocess.DEVNULL).splitlines():
        row(*json.loads(line))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sizes", nargs="+", default=list(SIZES), choices=SIZES, help="10m needs 20 GB of disk")
    arguments.add_argument("--checked", type=int, default=20, help="queries to compare with --exact, which is slow")
    arguments.add_argument("--peer-python", type=Path, help="a Python with framesieve and lancedb, to run it on 1m")
    options = arguments.parse_args()
    from synthetic import grow

    bench = Bench(options)
    queries = np.random.default_rng(0).permutation(queries_of(bench.data / "reels")).tolist()[:100]
    for name in options.sizes:
        samples, candidates = grow(
            home := bench.work / "homes" / f"scale-{name}", bench.indexed("reels"), **SIZES[name]
        )
        row(f"{samples:,} vectors, {candidates:,} candidates", "", heading=True)
        asked = json.dumps([str(home), queries, options.checked])
        for label, value in json.loads(subprocess.check_output([sys.executable, __file__, "--measure", asked])).items():
            row(label, value)
        if name == "1m" and options.peer_python:
            beside_peer(options.peer_python, home, queries[:20], bench.scratch)


if __name__ == "__main__":
    print(json.dumps(measure(*json.loads(sys.argv[2])))) if "--measure" in sys.argv else main()
