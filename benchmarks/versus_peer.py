"""Indexing and warm search beside framesieve, one after the other on the same files. Run it on an idle machine."""

import json
import shutil
import statistics
import subprocess
from pathlib import Path

from harness import Bench, command, parser, read_lines, row, write_lines


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--peer-python", type=Path, required=True, help="a Python with framesieve and lancedb")
    arguments.add_argument("--set", default="reels", help="a set in DATA, or cameras-1")
    arguments.add_argument("--max-files", type=int, help="the first files only, since the peer is slow")
    arguments.add_argument("--peer-text-model", help="for lectures, in place of the peer's own")
    options = arguments.parse_args()
    bench = Bench(options)
    source, part = bench.folder(options.set), bench.scratch / "part"
    files = sorted(path for path in (source / "videos").rglob("*") if path.is_file())[: options.max_files]
    for path in files:
        (copy := part / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    names = {path.name for path in files}
    truths = [t for t in read_lines(source / "queries.jsonl") if all(m["video"] in names for m in t["moments"])]
    write_lines(part / "queries.jsonl", truths)

    (report,) = command(bench.scratch / "home", "index", part / "videos", "--json")
    ours = bench.search(bench.scratch / "home", [truths[0], *truths])[1:]
    our_ms = statistics.median(result["timings_ms"]["total"] for result in ours)
    runner = (
        Path(__file__).with_name("peer_lectures.py")
        if options.set == "lectures"
        else bench.tools / "peer_framesieve.py"
    )
    script = [options.peer_python, runner, part, "--results", part / "peer.jsonl"]
    script += ["--text-model", options.peer_text_model] if options.peer_text_model else []
    peer = json.loads(subprocess.check_output(script, stderr=subprocess.DEVNULL).splitlines()[-1])

    print(
        f"{len(files)} files, {report['footage_s']:.0f} s, {len(truths)} queries, {report['frames_encoded']} embedded"
    )
    row("measure", "framesieve", "momentsearch", "ratio", heading=True)
    row("indexing, s", peer["index_s"], report["seconds"], f"{peer['index_s'] / report['seconds']:.2f}x")
    row("warm search, median ms", peer["search_ms"], our_ms, f"{peer['search_ms'] / our_ms:.2f}x")
    tables = bench.score(truths, read_lines(part / "peer.jsonl")), bench.score(truths, ours)
    for measure in "R@1/hit", "R@5/hit", "R@1/0.5", "R@1/0.7":
        row(measure, *(table[measure] for table in tables), None)


if __name__ == "__main__":
    main()
