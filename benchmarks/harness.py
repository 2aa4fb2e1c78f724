"""What the benchmarks share: their options, the installed command, the scorer and tables."""

import argparse
import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

# The tests' generators of footage, servers and clusters serve here too.
sys.path.append(str(Path(__file__).parents[1] / "tests"))

COMMAND = Path(sys.executable).with_name("momentsearch")
UNCUT_CAMERAS = "clip_15.mp4", "clip_26.mp4"


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--data", type=Path, required=True, help="the folder that holds the evaluation sets")
    made.add_argument("--bench", type=Path, help="the folder with the scorer and the peer; default DATA/../bench")
    made.add_argument("--work", type=Path, help="keep indexes and generated footage here, to use them again")
    return made


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="momentsearch-benchmark-")
        self.scratch = Path(self._scratch.name)
        self.data: Path = options.data.resolve()
        self.tools: Path = options.bench or self.data.parent / "bench"
        self.work: Path = options.work or self.scratch

    def folder(self, name: str) -> Path:
        """A set in the data folder; or generated cameras or a generated term of lectures, as cameras-1 or term-1."""
        kind, _, seed = name.partition("-")
        scripts = {"cameras": self.tools / "make_cameras.py", "term": Path(__file__).with_name("make_lectures.py")}
        if kind not in scripts:
            return self.data / name
        if not (self.work / name / "queries.jsonl").exists():
            subprocess.run([sys.executable, scripts[kind], self.work / name, "--seed", seed], check=True)
        return self.work / name

    def indexed(self, *names: str) -> Path:
        """The home of an archive of these sets, with default settings."""
        home = self.work / "homes" / "+".join(names)
        if len(names) > 1 and not home.exists():  # features are by content, so nothing need be embedded twice
            command(home, "status", "--json")
            for name in names:
                for part in filter(Path.exists, (self.indexed(name) / part for part in ("features", "words"))):
                    shutil.copytree(part, home / part.name, dirs_exist_ok=True)
        command(home, "index", *(self.folder(name) / "videos" for name in names), "--json")
        return home

    def score(self, truths: list[dict[str, Any]], results: list[dict[str, Any]]) -> dict[str, Any]:
        paths = [write_lines(self.scratch / name, rows) for name, rows in (("truth", truths), ("results", results))]
        return json.loads(subprocess.check_output([sys.executable, self.tools / "score.py", *paths]))

    def search(self, home: Path, truths: list[dict[str, Any]], *options: str) -> list[dict[str, Any]]:
        queries = write_lines(self.scratch / "queries.jsonl", truths)
        return command(home, "search", "--queries", queries, "--limit", 10, "--json", *options)


def falls(bench: Bench, archive: Any) -> tuple[int, float]:
    """How many of the first 14 videos found show a fall, and the median error of the start in those."""
    events = csv.DictReader((bench.data / "falls/events.tsv").read_text().splitlines(), delimiter="\t")
    starts_s = {event["video"]: float(event["start_s"]) for event in events if event["label"].startswith("Fall")}
    firsts: dict[str, float] = {}
    for moment in archive.search("a person falls to the floor", limit=200, video=bench.data / "falls").moments:
        firsts.setdefault(Path(moment.video).name, moment.start_s)
    errors_s = [abs(firsts[name] - starts_s[name]) for name in list(firsts)[:14] if name in starts_s]
    return len(errors_s), statistics.median(errors_s)


def environment(home: Path) -> dict[str, str]:
    return os.environ | {"MOMENTSEARCH_HOME": str(home), "MOMENTSEARCH_DATABASE_URL": ""}


def command(home: Path, *arguments: object) -> list[dict[str, Any]]:
    done = subprocess.run([COMMAND, *map(str, arguments)], env=environment(home), capture_output=True, text=True)
    if done.returncode not in (0, 3):
        raise SystemExit(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_lines(path: Path, rows: list[dict[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def row(*cells: object, heading: bool = False) -> None:
    """One line of a Markdown table."""
    shown = ["" if cell is None else f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(("\n" if heading else "") + "| " + " | ".join(shown) + " |", flush=True)
    if heading:
        print("|---" * len(cells) + "|")


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def median_ms(action: Callable[[Any], object], cases: Iterable[Any]) -> float:
    return 1000 * statistics.median(seconds(partial(action, case)) for case in cases)


def queries_of(folder: Path) -> list[str]:
    return [truth["query"] for truth in read_lines(folder / "queries.jsonl")]
