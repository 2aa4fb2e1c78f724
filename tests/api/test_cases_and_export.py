import csv
import hashlib
import io
import json
import zipfile

import av
import pytest
from support import SHARED_DATA, configure, needs_shared_data, run_command
from support.films import colours_in, film

from momentsearch import Archive, MomentSearchError, UsageError
from momentsearch.core.errors import Busy
from momentsearch.core.spans import Span
from momentsearch.playback import Slots


def test_a_case_outlives_a_move_and_the_overwriting_of_its_source(either_archive, videos, tmp_path):
    archive, source = either_archive, film(videos / "=yard <i>/a.mp4", ("grey", 4), ("red", 4))
    original = hashlib.sha256(source.read_bytes()).hexdigest()
    archive.index(videos)
    archive.cases.add("Theft <script>", archive.search("red").moments[0], note="=1+1\n<b>seen</b>", query="red")
    source = source.rename(source.with_name("b.mp4"))
    archive.index()
    assert archive.cases.get("Theft <script>").moments[0].video == str(source)
    film(source, ("blue", 8))
    archive.index()
    assert archive.cases.all()[0].moments[0].video_id is None

    with zipfile.ZipFile(archive.cases.export("Theft <script>", tmp_path / "case.zip")) as bundle:
        (moment,) = json.loads(bundle.read("manifest.json"))["moments"]
        assert [(s["sha256"], s["start_s"], s["end_s"]) for s in moment["sources"]] == [(original, 4, 8)]
        assert [colour for _, colour in colours_in(bundle.extract(moment["clip"], tmp_path))] == ["red"] * 20
        (row,) = csv.DictReader(io.StringIO(bundle.read("moments.csv").decode("utf-8-sig")))
        assert (row["camera"], row["note"]) == ("'=yard <i>", "'=1+1\n<b>seen</b>")
        assert not any(tag in bundle.read("report.html") for tag in (b"<script>", b"<b>", b"<i>"))
    with pytest.raises(UsageError, match="exists"):
        archive.cases.export("Theft <script>", tmp_path / "case.zip")
    archive.cases.remove("Theft <script>")
    assert (archive.cases.all(), list((archive.home / "clips").iterdir())) == ([], [])


def test_footage_that_was_overwritten_since_the_run_is_never_handed_over(archive, videos, tmp_path):
    archive.index(film(videos / "a.mp4", ("red", 4)).parent)
    (videos / "a.mp4").touch()
    archive.export("a.mp4", 0, 1, tmp_path / "touched.mp4")
    film(videos / "a.mp4", ("blue", 4))
    with pytest.raises(MomentSearchError, match="overwritten"):
        archive.export("a.mp4", 0, 1, tmp_path / "clip.mp4")


def test_a_clip_by_camera_and_clock_crosses_files_and_names_its_gaps(team, tmp_path):
    times = "--since", "2026-03-09 08:00:18", "--until", "2026-03-09 08:02:01"
    done = run_command(team.archive.home, "export", "--camera", "yard", *times, "--output", tmp_path / "a.mp4")
    assert "from 2026-03-09T08:00:40+00:00 to 2026-03-09T08:02:00+00:00" in done.stderr
    assert [colour for _, colour in colours_in(tmp_path / "a.mp4")] == ["grey"] * 20 + ["blue"] * 200 + ["yellow"] * 10
    asked = {"camera": "yard", "since": "2026-03-09 08:00:39", "until": "2026-03-09 08:01"}
    assert "Nothing was recorded" in team.viewer.get("/api/export", params=asked).headers["Momentsearch-Notes"]
    with pytest.raises(UsageError, match="recorded nothing"):
        team.archive.export_camera("yard", "2026-03-09 08:01", "2026-03-09 08:01:30", tmp_path / "b.mp4")


def test_the_command_keeps_and_packs_a_case(home, videos, tmp_path):
    run_command(home, "index", film(videos / "a.mp4", ("red", 4)).parent)
    run_command(home, "case", "add", "Gate", "a.mp4", "--start", 1, "--end", "0:03", "--note", "a van")
    assert "a van" in run_command(home, "case", "show", "Gate").stdout
    run_command(home, "export", "--case", "Gate", "--output", tmp_path / "gate.zip")
    assert len(zipfile.ZipFile(tmp_path / "gate.zip").namelist()) == 4


def test_conversions_beyond_the_limit_are_refused():
    with (slots := Slots(1, "conversions")).taken(), pytest.raises(Busy), slots.taken():
        pytest.fail("a second was let in")


@needs_shared_data
def test_everything_that_was_indexed_plays(home):
    with Archive.open(configure(home, words={"speech": False, "screen": "never"})) as archive:
        archive.index(SHARED_DATA / "formats")
        for video in (video for video in archive.status().videos if video.state == "indexed"):
            span = Span(video.duration_s / 2, video.duration_s / 2 + 1)
            with av.open(archive.playable(video.id, span, fragment=True).path) as clip:
                assert next(clip.decode(clip.streams[0]), None) is not None, video.path
