"""Peak memory of indexing one long file, summed over the command and its decoders."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

import av
import psutil
from harness import COMMAND, Bench, environment, parser, row


def repeat(source: Path, target: Path, seconds: float) -> None:
    """The source's packets over and over, without encoding them again."""
    target.parent.mkdir(parents=True)
    with av.open(source) as clip, av.open(target, "w") as output:
        stream = clip.streams.video[0]
        copy = output.add_stream_from_template(stream)
        for turn in range(round(seconds / (stream.duration * stream.time_base))):
            clip.seek(0)
            for packet in clip.demux(stream):
                if packet.size:
                    packet.pts, packet.dts = (stamp + turn * stream.duration for stamp in (packet.pts, packet.dts))
                    packet.stream = copy
                    output.mux(packet)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--hours", type=float, default=3)
    options = arguments.parse_args()
    bench = Bench(options)
    repeat(min(bench.folder("cameras-1").rglob("*.mp4")), bench.scratch / "videos/long.mp4", options.hours * 3600)
    arguments = [COMMAND, "index", bench.scratch / "videos"]
    run = psutil.Popen(arguments, env=environment(bench.scratch / "home"), stderr=subprocess.DEVNULL)
    sizes = []
    while run.poll() is None:
        with suppress(psutil.Error):
            sizes.append(sum(process.memory_info().rss for process in [run, *run.children(recursive=True)]))
        time.sleep(0.1)
    row("hours", "peak MB in the first half", "peak MB", heading=True)
    row(options.hours, max(sizes[: len(sizes) // 2]) // 10**6, max(sizes) // 10**6)


if __name__ == "__main__":
    main()
