"""How often the right seconds come first, with default settings and with each reranker."""

import statistics

from harness import UNCUT_CAMERAS, Bench, parser, read_lines, row

MEASURES = "R@1/hit", "R@1/0.5", "R@1/0.7", "R@5/hit", "R@10/hit", "mIoU", "kept", "refused", "ms"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=["clips", "reels"], help="a+b puts two in one archive")
    arguments.add_argument("--rerankers", nargs="+", default=["auto", "none"])
    options = arguments.parse_args()
    bench = Bench(options)
    row("set", "reranker", "queries", *MEASURES, heading=True)
    for name in options.sets:
        home, truths, parts = bench.indexed(*name.split("+")), [], {}
        for own in name.split("+"):
            added = read_lines(bench.folder(own) / "queries.jsonl")
            parts[name if own == name else f"{own}, in {name}"] = range(len(truths), len(truths) + len(added))
            truths += added
        if uncut := [i for i, truth in enumerate(truths) if any(m["video"] in UNCUT_CAMERAS for m in truth["moments"])]:
            parts[f"{name}, uncut cameras"] = uncut
        for reranker in options.rerankers:
            results = bench.search(home, truths, "--reranker", reranker)
            for label, chosen in parts.items():
                table = bench.score([truths[i] for i in chosen], [results[i] for i in chosen])
                table["ms"] = statistics.median(results[i]["timings_ms"]["total"] for i in chosen)
                row(label, reranker, table["queries"], *(table[measure] for measure in MEASURES))


if __name__ == "__main__":
    main()
