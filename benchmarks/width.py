"""Every feature through every interface, on an archive and on one ten times as large, with peak memory."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import av
import httpx
import psutil
from harness import COMMAND, Bench, command, environment, median_ms, parser, queries_of, row, seconds
from playwright.sync_api import sync_playwright
from support.serving import serving

from momentsearch import Archive
from momentsearch.core.files import digest

SETS = "reels", "lectures", "cameras-1"
SEARCHES = {
    "plain": {},
    "camera": {"camera": "yard"},
    "hours": {"hours": "08:02-08:04"},
    "zone": {"zone": "0,0,0.5,1"},
    "speech": {"source": "speech"},
    "100 results": {"limit": 100},
    "lnet": {"reranker": "lnet"},
    "exact": {"exact": True},
}
UNTIL_PLAYING = """video => new Promise(done => {
    const moved = () => video.played.length && video.played.end(0) > video.played.start(0) + 0.04;
    const look = () => (moved() ? done() : setTimeout(look, 10));
    look();
})"""
Figures = Iterator[tuple[str, float]]


def multiplied(bench: Bench, times: int) -> Path:
    """Copies that differ by a few bytes at the end count as other footage, and are given the originals' features."""
    source, home, folder = bench.indexed(*SETS), bench.scratch / f"home-{times}", bench.scratch / f"videos-{times}"
    command(home, "status", "--json")
    for name in SETS:
        for path in (path for path in (bench.folder(name) / "videos").rglob("*") if path.is_file()):
            camera, old = path.parent.name if name.startswith("cameras") else name, digest(path)
            for copy in range(times):
                (
                    target := folder
                    / camera
                    / path.name.replace("2026-03-09", f"2026-03-{9 + copy:02}").replace("_", f"{copy}_", 1)
                ).parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(path.read_bytes() + bytes(8 * copy))
                new = digest(target)
                for stored in source.glob(f"*/**/{old}/*"):
                    (
                        made := home
                        / str(stored.relative_to(source))
                        .replace(f"{old[:2]}/{old}", f"{new[:2]}/{new}")
                        .replace(old, new)
                    ).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(stored, made)
    return home


def of_the_command(home: Path, videos: Path, scratch: Path, *, train: bool) -> Figures:
    peak_mb = 0.0
    clip = (
        "--camera",
        "yard",
        "--since",
        "2026-03-09 08:04:55",
        "--until",
        "2026-03-09 08:05:05",
        "--output",
        scratch / "a.mp4",
        "--overwrite",
    )
    for label, arguments in {
        "--help": ["--help"],
        "index, all but embedding": ["index", videos],
        "index again": ["index"],
        "status": ["status"],
        "search, no server": ["search", "a red car"],
        "export 10 s of 1080p": ["export", *clip],
        "verify": ["verify"],
        "backup": ["backup", scratch / "b.zip", "--overwrite"],
        "restore": ["restore", scratch / "b.zip", "--replace"],
        "doctor": ["doctor"],
        **({"train": ["train"]} if train else {}),
    }.items():
        started = time.perf_counter()
        child = subprocess.Popen(
            [COMMAND, *arguments], env=environment(home), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, used = os.wait4(child.pid, 0)
        assert not status, label
        peak_mb = max(peak_mb, used.ru_maxrss / 1e3)
        yield f"command: {label}", 1000 * (time.perf_counter() - started)
    yield "command: peak of them all, MB", peak_mb


def of_python(home: Path, queries: list[str]) -> Figures:
    with Archive.open(home) as archive:
        best = archive.search("a dog").moments[0]
        for label, options in (SEARCHES | {"all confident": {"every": True}, "like a moment": {"like": best}}).items():
            yield (
                f"Python: search, {label}",
                median_ms(lambda query, options=options: archive.search(query, **options), queries),
            )
        yield "Python: search, quoted", median_ms(archive.search, ['"perfect secrecy"'] * 5)
        yield (
            "Python: search, A then B",
            median_ms(archive.search, [f"{query}, then a man within 60 s" for query in queries[:5]]),
        )
        yield "Python: status", median_ms(lambda _: archive.status(), range(5))
        yield "Python: add to a case", 1000 * seconds(lambda: archive.cases.add("case", best))


def of_the_server(home: Path, queries: list[str]) -> Figures:
    started = time.perf_counter()
    with serving(home) as url, httpx.Client(base_url=url, trust_env=False, timeout=600) as client:
        client.get("/api/search?q=a")
        yield "server: start to first answer", 1000 * (time.perf_counter() - started)
        added = []
        for query in queries * 3:
            started = time.perf_counter()
            inside_ms = client.get("/api/search", params={"q": query}).json()["timings_ms"]["total"]
            added.append(1000 * (time.perf_counter() - started) - inside_ms)
        yield "HTTP: added to a search", sorted(added)[len(added) // 2]
        for route in "status", "metrics", "cases":
            yield f"HTTP: {route}", median_ms(client.get, [f"/api/{route}"] * 5)
        yield (
            "command: search, with a server",
            median_ms(lambda query: command(home, "search", query, "--json"), queries[:5]),
        )
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
                viewport={"width": 1440, "height": 900}
            )
            yield (
                "page: first load",
                1000 * seconds(lambda: (page.goto(url), page.get_by_label("Describe a moment").wait_for())),
            )

            def draw(query: str) -> float:
                page.get_by_label("Describe a moment").fill(query)
                page.wait_for_timeout(1500)
                page.locator(".card").evaluate_all("cards => cards.forEach(card => card.classList.add('old'))")
                return 1000 * seconds(
                    lambda: (page.keyboard.press("Enter"), page.locator(".card:not(.old)").first.wait_for())
                )

            drawn_ms = list(map(draw, queries[:7]))
            yield "page: Enter to results", sorted(drawn_ms)[3]
            yield "page: the same, the slowest of 7", max(drawn_ms)
            for name, sign in {
                "Cases": "Export the case",
                "Saved": "No search is saved",
                "Export": "Recorded from",
                "Archive": "Hours indexed",
                "Audit": "When",
            }.items():
                yield (
                    f"page: {name}",
                    1000
                    * seconds(
                        lambda name=name, sign=sign: (
                            page.get_by_role("link", name=name).click(),
                            page.get_by_text(sign).first.wait_for(),
                        )
                    ),
                )
        yield "server: resident, MB", server_process().memory_info().rss / 1e6


def server_process() -> psutil.Process:
    return next(child for child in psutil.Process().children() if "serve" in child.cmdline())


def heavy_playback(bench: Bench) -> None:
    """A minute of 1080p HEVC with a keyframe every ten seconds, and an H.264 file of 2 GB."""
    folder, source, home = (
        bench.scratch / "heavy",
        min(bench.folder("cameras-1").rglob("*.mp4")),
        bench.scratch / "heavy-home",
    )
    (folder / "hevc").mkdir(parents=True)
    with av.open(source) as plain, av.open(folder / "hevc/a.mkv", "w") as output:
        stream = output.add_stream(
            "libx265", 25, {"preset": "ultrafast", "g": "250", "x265-params": "log-level=none"}, width=1920, height=1080
        )
        frame = next(frames := plain.decode(video=0))
        for number in range(60 * 25):
            frame = frame if frame.time > number / 25 else next(frames)
            copy = av.VideoFrame.from_ndarray(frame.to_ndarray(), format="yuv420p")
            output.mux(stream.encode(copy))
        output.mux(stream.encode())
    (folder / "large").mkdir()
    shutil.copy(source, large := folder / "large/b.mp4")
    with large.open("ab") as file:
        file.write((2 * 10**9).to_bytes(4) + b"free")
        file.truncate(file.tell() + 2 * 10**9 - 8)
    command(home, "index", folder, "--json")
    with serving(home) as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1440, "height": 900}
        )

        def play(number: int) -> float:
            started = time.perf_counter()
            page.locator(".card").nth(number).click()
            page.locator("video").evaluate(UNTIL_PLAYING)
            return 1000 * (time.perf_counter() - started)

        page.goto(f"{url}/?q=a person&camera=hevc")
        page.locator(".card").first.wait_for()
        page.wait_for_timeout(8000)
        waits_ms = sorted(play(number) for number in range(1, min(page.locator(".card").count(), 6)))
        row("page: an HEVC hit playing, median and slowest", waits_ms[len(waits_ms) // 2], waits_ms[-1])
        before = server_process().memory_info().rss
        page.goto(f"{url}/?q=a person&camera=large&n=20")
        page.locator(".card").first.wait_for()
        for number in range(20):
            play(number % page.locator(".card").count())
        row("server: MB added by opening 20 hits in 2 GB", (server_process().memory_info().rss - before) / 1e6, None)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--skip", nargs="*", default=[], choices=["train", "sizes", "playback"])
    options = arguments.parse_args()
    bench, columns = Bench(options), []
    queries = queries_of(bench.data / "reels")[:15]
    for times in () if "sizes" in options.skip else (1, 10):
        home = multiplied(bench, times)
        columns.append({})
        for figures in (
            of_the_command(home, bench.scratch / f"videos-{times}", bench.scratch, train="train" not in options.skip),
            of_python(home, queries),
            of_the_server(home, queries),
        ):
            for label, value in figures:
                columns[-1][label] = value
                print(times, label, round(value, 1), file=sys.stderr)
    row("ms, unless it says MB", "1x", "10x", heading=True)
    for label in columns[0] if columns else ():
        row(label, *(round(column[label], 1) if column[label] < 10 else round(column[label]) for column in columns))
    if "playback" not in options.skip:
        heavy_playback(bench)


if __name__ == "__main__":
    main()
