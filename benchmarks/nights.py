"""What nights cost: with nothing new, with an hour more, over a year, after kills, and on Ray."""

import os
import random
import shutil
import subprocess
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa
import time_machine
from harness import COMMAND, Bench, command, environment, median_ms, parser, row, seconds
from support import configure
from support.cluster import ENVIRONMENT, cluster
from support.films import COLOURS, film
from support.lectures import subtitles
from support.tiny_model import save_model
from synthetic import grow

from momentsearch import Archive


def tiny_home(bench: Bench, name: str, **sections: dict) -> Path:
    """With the tests' small model, where embedding is not what is measured."""
    model = bench.scratch / "model"
    return configure(
        bench.scratch / name, encoder={"model": model if model.exists() else save_model(model)}, **sections
    )


def nothing_new(bench: Bench) -> None:
    home, folder, data = (
        tiny_home(bench, "many"),
        bench.scratch / "many-videos",
        film(bench.scratch / "a.mp4", ("red", 1)).read_bytes(),
    )
    configure(home, words={"screen": "never"}, night={"train": False})
    for number in range(100_000):
        start = datetime(2026, 1, 1) + timedelta(minutes=5 * (number // 20))
        (path := folder / f"cam{number % 20}/{start:%Y-%m-%d}/{start:%Y-%m-%d_%H-%M-%S}.mp4").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_bytes(data)
    row("first run over 100,000 copies of one file, s", seconds(lambda: command(home, "index", folder, "--json")))
    started = time.perf_counter()
    (night,) = command(home, "schedule", "--once", "--json")
    assert (night["report"]["unchanged"], night["report"]["footage_s"]) == (100_000, 0)
    row("a night with nothing new over them, s", time.perf_counter() - started)
    row("`status --json` over them, s", seconds(lambda: command(home, "status", "--json")))


def one_more_hour(bench: Bench) -> None:
    grow(large := bench.work / "homes/scale-1m", reels := bench.indexed("reels"), samples=10**6)
    shutil.copytree(
        large,
        home := bench.scratch / "large",
        copy_function=lambda a, b: (shutil.copy if "catalog" in a else os.link)(a, b),
    )
    shutil.copytree(reels / "features", home / "features")  # so that nothing is embedded
    row(
        "79 minutes into a million candidates, the whole command, s",
        seconds(lambda: command(home, "index", bench.data / "reels/videos", "--json")),
    )


def year(bench: Bench) -> None:
    home, folder, chance = (
        tiny_home(bench, "year", retention={"keep_days": 30}, night={"train": False}),
        bench.scratch / "year-videos",
        random.Random(0),
    )
    row("night", "videos", "shards", "home, kB", "of which the record of runs, kB", "search, ms", heading=True)
    with time_machine.travel(datetime.now(UTC)) as clock, Archive.open(home) as archive:
        folder.mkdir()
        archive.index(folder)
        for night in range(1, 366):
            for camera in "yard", "gate":
                scenes = [(colour, chance.randint(2, 9)) for colour in chance.sample(list(COLOURS), 6)]
                film(folder / camera / f"{datetime.now():%Y-%m-%d_%H-%M-%S}.mp4", *scenes, rate=2)
            clock.shift(timedelta(1))
            assert archive.upkeep.night().outcome == "done"
            if night in (40, 120, 240, 365):
                size = sum(
                    path.stat().st_size for path in home.rglob("*") if path.is_file() and "sqlite-" not in path.name
                )
                with archive._catalog.reading() as connection:
                    record = connection.scalar(sa.text("SELECT sum(length(report)) FROM runs"))
                shards, ms = len(list(home.glob("index/*"))), median_ms(archive.search, list(COLOURS) * 5)
                row(night, archive.status().counts["indexed"], shards, size // 1000, record // 1000, ms)


def kills(bench: Bench, count: int = 100) -> None:
    home, folder, chance = tiny_home(bench, "killed"), bench.scratch / "killed-videos", random.Random(0)
    film(folder / "first.mp4", ("red", 3))
    command(home, "index", folder, "--json")
    others, struck, length_s = [name for name in COLOURS if name != "red"], 0, 0.0
    with Archive.open(home) as archive:
        while struck < count:
            for _ in range(2):
                scenes = [(colour, chance.randint(2, 30)) for colour in chance.sample(others, 5)]
                film(folder / f"{chance.getrandbits(32):08x}.mp4", *scenes, rate=2)
            if not length_s:
                subtitles(folder / "first.srt")
                length_s = seconds(lambda: command(home, "index", "--json"))
                length_s = seconds(
                    lambda: film(folder / "second.mp4", ("blue", 9)) and command(home, "index", "--json")
                )
                continue
            with subprocess.Popen(
                [COMMAND, "index"], env=environment(home), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as run:
                time.sleep(chance.uniform(0.4, 1.2) * length_s)
                struck += run.poll() is None
                run.kill()
            assert archive.search("red").moments[0].video.endswith("first.mp4")
        command(home, "index", "--json")
        with Archive.open(tiny_home(bench, "undisturbed")) as clean:
            clean.index(folder)
            found = [
                {(m.video, m.start_s, m.end_s) for c in COLOURS for m in one.search(c, every=True).moments}
                for one in (archive, clean)
            ]
        interrupted = sum(run.outcome == "interrupted" for run in archive.upkeep.runs(1000))
        row(
            f"of {len(found[1])} moments, those changed by {struck} kills ({interrupted} within a run)",
            len(found[0] ^ found[1]),
        )
        row("faults that `verify` finds", len(archive.upkeep.verify(sources=True)))


def on_ray(bench: Bench) -> None:
    folder, _ = bench.data / "reels/videos", os.environ.update(ENVIRONMENT)
    (local,) = command(bench.scratch / "local", "index", folder, "--json")
    with cluster(os.cpu_count()) as nodes:
        (far,) = command(bench.scratch / "ray", "index", folder, "--ray", nodes.address, "--json")
    row("the reels with local threads, s", local["seconds"])
    row("on Ray, one node a core, s", far["seconds"])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (nothing_new, one_more_hour, kills, on_ray, year)}
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=list(parts), choices=parts)
    options = arguments.parse_args()
    row("measure", "", heading=True)
    for name in options.parts:
        parts[name](Bench(options))
