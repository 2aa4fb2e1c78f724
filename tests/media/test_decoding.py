import csv
import http.server
import threading
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from support import SHARED_DATA, needs_shared_data
from support.films import colour_of, colours_in, film, recording, tone

from momentsearch.core.spans import Span


def best_span(archive, query):
    best = archive.search(query).moments[0]
    return best.start_s, best.end_s


@needs_shared_data
def test_odd_formats_have_their_true_length_and_shape(archive):
    archive.index(SHARED_DATA / "formats")
    found = {Path(video.path).name: video for video in archive.status().videos}
    for row in csv.DictReader((SHARED_DATA / "formats.tsv").read_text().splitlines(), delimiter="\t"):
        video = found[row["file"]]
        if row["decoded_duration_s"] == "N/A":
            assert video.state == "indexed" or video.error
        else:
            assert (video.state, video.error) == ("indexed", None), row["file"]
            assert video.duration_s == pytest.approx(float(row["decoded_duration_s"]), abs=0.5), row["file"]
    for name, shape in {"mb_rotate-buck-bunny.mp4": 9 / 16, "mb_sar_2x1.mp4": 32 / 9}.items():
        width, height = Image.open(archive.thumbnail(found[name].id, 0.5)).size
        assert width / height == pytest.approx(shape, rel=0.02)
    for video in found.values():
        if video.state == "indexed":
            with av.open(archive.playable(video.id, Span(video.duration_s / 2, video.duration_s / 2 + 1)).path) as clip:
                assert next(clip.decode()), video.path


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("late.mkv", {"first_s": 100}),
        ("late.ts", {"first_s": 100, "bf": "2"}),
        ("dropped.mp4", {"dropped_s": (2, 9)}),
        ("raw.h264", {}),
        ("old.avi", {"codec": "mpeg4"}),
    ],
)
def test_a_moment_keeps_its_time(archive, videos, name, options):
    archive.index(film(videos / name, ("grey", 11), ("red", 4), ("blue", 5), **options).parent)
    best = archive.search("red").moments[0]
    assert (best.start_s, best.end_s) == pytest.approx((11, 15), abs=0.45)
    assert colour_of(Image.open(archive.thumbnail(best.video_id, best.best_s))) == "red"
    frames = colours_in(archive.playable(best.video_id, Span(10, 12)).path)
    assert [colour for _, colour in frames] == ["grey"] * 5 + ["red"] * 5


def test_time_runs_on_when_the_recorder_resets_its_clock(archive, videos, tmp_path):
    parts = [film(tmp_path / f"{colour}.ts", (colour, 6), first_s=50) for colour in ("blue", "red")]
    (videos / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    archive.index(videos)
    assert best_span(archive, "red") == pytest.approx((6, 12), abs=0.45)


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_half_written_file_keeps_what_decodes_and_says_what_is_lost(archive, videos, name, options):
    path = film(videos / name, ("red", 20), ("grey", 100), container_options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "2:00.0" in archive.index(videos).warnings[str(path)]
    (video,) = archive.status().videos
    assert (video.state, "cut short" in video.error) == ("indexed", True)
    assert best_span(archive, "red") == pytest.approx((0, 20), abs=1)


def test_what_follows_damage_is_still_found(archive, videos):
    path = film(videos / "a.mp4", ("grey", 100), ("red", 10))
    damaged = bytearray(path.read_bytes())
    damaged[2000:2600] = np.random.default_rng(0).bytes(600)
    path.write_bytes(damaged)
    assert archive.index(videos).warnings
    assert best_span(archive, "red") == pytest.approx((100, 110), abs=0.5)


def test_sound_alone_has_its_length_and_no_pictures(archive, videos):
    assert archive.index(recording(videos / "talk.m4a", tone(3)).parent).frames_encoded == 0
    (video,) = archive.status().videos
    assert (video.state, video.duration_s) == ("indexed", pytest.approx(3, abs=0.2))
    assert archive.search("red").moments == []


def test_sound_that_starts_late_stays_with_its_picture(archive, videos):
    archive.index(film(videos / "a.mkv", ("red", 6), sound=(3, tone(2))).parent)
    with av.open(archive.playable(archive.status().videos[0].id, Span(2, 6)).path) as clip:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in clip.decode(audio=0)])
    loud_s = np.flatnonzero(np.abs(samples) > 0.1) / 48000
    assert (loud_s[0], loud_s[-1]) == pytest.approx((1, 3), abs=0.1)


def test_playlists_are_not_followed(archive, videos, tmp_path):
    requests = []

    class Listener(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    film(videos / ".hidden.ts", ("red", 2)).rename(videos / "secret.bin")
    with http.server.HTTPServer(("127.0.0.1", 0), Listener) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nhttp://127.0.0.1:{listener.server_port}/a.ts\n"
        (videos / "remote.mp4").write_text(playlist)
        (videos / "remote.m3u8").write_text(playlist)
        (videos / "local.mp4").write_text("ffconcat version 1.0\nfile secret.bin\n")
        report = archive.index(videos)
        listener.shutdown()
    assert (report.added, report.failed, requests) == (0, 2, [])
