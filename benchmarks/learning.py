"""What training without labels and with verdicts gains, whether `weak` can be trusted, and what reranking costs."""

import random
import shutil
import statistics
from dataclasses import replace
from pathlib import Path

from harness import UNCUT_CAMERAS, Bench, falls, parser, read_lines, row

from momentsearch import Archive

MEASURES = "R@1/hit", "R@1/0.5", "R@1/0.7", "mIoU"
SHOWN_IN_REELS = "someone plays the piano", "a football match", "a chef cuts vegetables"


def main() -> None:
    bench = Bench(parser(__doc__).parse_args())
    clips, reels = (read_lines(bench.data / name / "queries.jsonl") for name in ("clips", "reels"))
    uncut = [truth for truth in clips if any(moment["video"] in UNCUT_CAMERAS for moment in truth["moments"])]
    home = bench.indexed("clips", "reels", "falls")

    def copy(of: Path, name: str) -> Archive:
        return Archive.open(shutil.copytree(of, bench.scratch / name))

    def measure(label: str, archive: Archive, truths: list[dict], **options) -> None:
        table = bench.score(truths, [archive.search(truth["query"], **options).to_dict() for truth in truths])
        row(label, *(table[name] for name in MEASURES))

    row("search", *MEASURES, heading=True)
    archive = copy(bench.indexed("reels"), "unlabelled")
    for reranker in "none", "lnet", "auto":
        measure(f"reels, {reranker}, before", archive, reels, reranker=reranker)
    report = archive.train()
    measure(f"reels, auto, after `train` ({'promoted' if report.promoted else 'refused'})", archive, reels)

    archive = copy(home, "mixed")
    for when in "before", "after":
        if when == "after":
            when += f" `train` ({'promoted' if archive.train().promoted else 'refused'})"
        measure(f"uncut cameras among all three sets, {when}", archive, uncut, video=bench.data / "clips")
        found, error_s = falls(bench, archive)
        row(f"falls among the first 14; error of the start, s; {when}", found, error_s, None, None)

    judged, others = reels[::2], reels[1::2]
    shuffled = [
        a | {"moments": b["moments"]} for a, b in zip(judged, random.Random(0).sample(judged, len(judged)), strict=True)
    ]
    for name, verdicts in ("true", judged), ("shuffled", shuffled):
        archive = copy(bench.indexed("reels"), name)
        if name == "true":
            measure("the other 150 reels, before", archive, others)
        ids, any_moment = {Path(v.path).name: v.id for v in archive.status().videos}, archive.search("a man").moments[0]
        for truth in verdicts:
            (moment,) = truth["moments"]
            at = {"video_id": ids[moment["video"]], "start_s": moment["start_s"], "end_s": moment["end_s"]}
            archive.judge(truth["query"], replace(any_moment, **at), True)
        outcome = "promoted" if archive.train().promoted else "refused"
        measure(f"the other 150 reels, after {name} verdicts ({outcome})", archive, others)

    row("archive", "absent things", "refused", "kept", heading=True)
    for names in ["clips"], ["clips", "reels"]:
        truths = [truth for truth in clips if len(names) == 1 or truth["query"] not in SHOWN_IN_REELS]
        table = bench.score(truths, bench.search(bench.indexed(*names), truths))
        row(" and ".join(names), len(truths) - table["queries"], table["refused"], table["kept"])

    row("reranker", "embed, ms", "rerank 100 candidates, ms", heading=True)
    for reranker in "acrn", "lnet":
        timings = [r["timings_ms"] for r in bench.search(bench.indexed("reels"), reels[:60], "--reranker", reranker)]
        row(reranker, *(statistics.median(timing[stage] for timing in timings) for stage in ("embed", "rerank")))


if __name__ == "__main__":
    main()
