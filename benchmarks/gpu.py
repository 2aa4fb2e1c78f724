"""Checks the GPU paths against the CPU's, and times them. It needs no data. Exit status 1 means that one is wrong.

With --fairness DATA it instead indexes a third of the reels as a GPU does, and shows whether either part is favoured.
That part runs without a card too, in torch's bf16 on the CPU.
"""

import argparse
import shutil
import sys
import time
from contextlib import closing
from pathlib import Path

import av
import numpy as np
from harness import Bench, median_ms, read_lines, row
from memory import repeat
from support import configure
from synthetic import grow

from momentsearch import Archive
from momentsearch.core.settings import Settings
from momentsearch.encoders import hub
from momentsearch.encoders.encoder import PHRASES, Encoder
from momentsearch.encoders.runtimes import TorchRuntime, choose_device, core_count
from momentsearch.indexer.worker import NVDEC_LANES, has_nvdec
from momentsearch.sample import make_sample
from momentsearch.store import nearest

MODEL = Settings().encoder.model


def on_the_card(scratch: Path, candidates: int, file_s: int) -> bool:
    device, queries, passed = choose_device("auto"), PHRASES.read_text().splitlines()[::8], []

    def check(label: str, value: object, good: bool) -> None:
        row(label, value, "ok" if good else "WRONG")
        passed.append(good)

    row("check", "", "", heading=True)
    check("torch", device, device == "cuda")
    check("index", nearest.describe(device), "GPU" in nearest.describe(device))
    check("NVDEC gives the CPU's pictures", alike := has_nvdec(60), alike)
    make_sample(scratch / "sample")
    with Archive.open(scratch / "small") as archive:
        archive.index(scratch / "sample")
        check(
            "a cat is found in", name := Path(archive.search("a cat").moments[0].video).name, name.startswith("garden")
        )
    cosine = (Encoder(MODEL, "cpu").embed_texts(queries) * Encoder(MODEL).embed_texts(queries)).sum(1).min()
    check("least cosine of a query to the CPU's", f"{cosine:.4f}", cosine > 0.98)

    grow(scratch / "large", scratch / "small", candidates=candidates)
    with Archive.open(scratch / "large") as archive:
        archive.search("a")
        row(f"search over {candidates:,} candidates, ms", median_ms(archive.search, queries), "")
        for options in {}, {"camera": "cam3"}:
            scores = [
                [[m.score for m in archive.search(q, limit=20, exact=e, **options).moments] for q in queries[:3]]
                for e in (False, True)
            ]
            check(
                f"largest loss of score against --exact, {options}",
                f"{(loss := np.max(np.subtract(*scores[::-1]))):.3f}",
                loss < 0.02,
            )

    with (
        av.open(source := scratch / "source.mp4", "w") as output,
        av.open(next((scratch / "sample").rglob("*.mp4"))) as small,
    ):
        stream = output.add_stream("libx264", 25, {"preset": "veryfast", "g": "50"}, width=1920, height=1080)
        for frame in list(small.decode(video=0))[:250]:
            output.mux(
                stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(width=1920, height=1080), format="yuv420p"))
            )
        output.mux(stream.encode())
    for number in range(2 * (core_count() + NVDEC_LANES * alike)):
        repeat(source, scratch / f"videos/{number}/a.mp4", file_s + 10 * number)
    with Archive.open(configure(scratch / "indexed", words={"screen": "never"})) as archive:
        passes = {}
        report = archive.index(
            scratch / "videos",
            keyframes_first=True,
            on_progress=lambda now: passes.setdefault(now.stage, []).append(time.perf_counter()),
        )
    check("files that failed", report.failed, not report.failed)
    for stage in "keyframes", "pictures":
        row(
            f"1080p at 25 frames a second, {stage}, s an hour",
            float(np.ptp(passes[stage]) * 3600 / report.footage_s),
            "",
        )
    return all(passed)


def fairness(bench: Bench) -> None:
    truths, files = read_lines(bench.data / "reels/queries.jsonl"), sorted((bench.data / "reels/videos").iterdir())
    third, home = {path.name for path in files[::3]}, bench.scratch / "mixed"
    for path in files[::3]:
        (bench.scratch / "part").mkdir(exist_ok=True)
        shutil.copy(path, bench.scratch / "part")
    with closing(Archive.open(first := bench.scratch / "first")) as archive:
        archive._context.models.encoder(MODEL).runtime = TorchRuntime(hub.locate(MODEL, ""), choose_device("auto"))
        archive.index(bench.scratch / "part")
    Archive.open(configure(home, encoder={"device": "cpu"})).close()
    for source in bench.indexed("reels"), first:
        shutil.copytree(source / "features", home / "features", dirs_exist_ok=True)
    with Archive.open(home) as archive:
        archive.index(bench.data / "reels/videos")
    row("index", "R@1/0.5", "share of the first 10 from that third", heading=True)
    for label, own in ("as the CPU makes it", bench.indexed("reels")), ("a third in torch's bf16", home):
        results = bench.search(own, truths)
        share = 100 * np.mean(
            [Path(moment["video"]).name in third for result in results for moment in result["moments"]]
        )
        row(label, bench.score(truths, results)["R@1/0.5"], float(share))


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--fairness", type=Path, metavar="DATA")
    arguments.add_argument("--work", type=Path)
    arguments.add_argument("--candidates", type=int, default=10**6)
    arguments.add_argument("--file-seconds", type=int, default=300)
    options = arguments.parse_args()
    bench = Bench(argparse.Namespace(data=options.fairness or Path(), bench=None, work=options.work))
    sys.exit(
        fairness(bench)
        if options.fairness
        else not on_the_card(bench.scratch, options.candidates, options.file_seconds)
    )
