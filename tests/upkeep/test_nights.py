import json
import shutil
import subprocess
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from zoneinfo import ZoneInfo

import httpx
import pytest
import time_machine
from support import COMMAND, ROOT, configure, run_command, states, unavailable
from support.films import film
from support.serving import serving

from momentsearch import Archive, UsageError
from momentsearch.core.timetable import Timetable

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.fixture
def webhook():
    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("2:30am", "10 02:30"),
        ("0 3 * * 0", "15 03:00"),
        ("0 3 * * 7", "15 03:00"),
        ("0 3 * * 2-3", "10 03:00"),
        ("0 3 20 * fri", "13 03:00"),
        ("@daily", "10 00:00"),
    ],
)
def test_a_line_is_read_as_cron_reads_it(text, due):
    assert f"{Timetable(text).after(datetime(2026, 3, 9, 12)):%d %H:%M}" == due  # the 9th is a Monday


@pytest.mark.parametrize("text", ["25:00", "61 2 * * *", "0 0 31 2 *", "* * * * * *"])
def test_a_wrong_time_is_explained(home, text):
    with pytest.raises(UsageError, match=r"in night, '.*' is not a"):
        Archive.open(configure(home, night={"at": text}))


@pytest.mark.parametrize("days", [["03-28", "03-29", "03-30"], ["10-24", "10-25", "10-26"]])
def test_each_date_has_one_night_across_a_clock_change(home, videos, days):
    start = datetime.fromisoformat(f"2026-{days[0]}T00:00").replace(tzinfo=BERLIN).astimezone(UTC)
    film(videos / "a.mp4", ("red", 2))
    with (
        time_machine.travel(start) as clock,
        Archive.open(configure(home, night={"timezone": "Europe/Berlin"})) as archive,
    ):
        archive.index(videos)
        for _ in range(60 * 4):
            clock.shift(timedelta(minutes=15))
            archive.upkeep.schedule().run_if_due()
        nights = [run for run in archive.upkeep.runs()[::-1] if run.night]
    assert [run.night for run in nights] == [f"2026-{day}T02:30" for day in days]
    assert all(datetime.fromisoformat(run.started).astimezone(BERLIN).hour in (2, 3) for run in nights)


def test_two_schedulers_catch_up_once_after_downtime(either_archive, videos):
    with time_machine.travel(datetime.now(UTC) - timedelta(9)):
        either_archive.index(film(videos / "a.mp4", ("red", 2)).parent)
    with Archive.open(either_archive.home) as other:
        threads = [threading.Thread(target=one.upkeep.schedule().run_if_due) for one in (either_archive, other) * 2]
        for step in threading.Thread.start, threading.Thread.join:
            list(map(step, threads))
    assert [(bool(run.night), run.outcome) for run in either_archive.upkeep.runs()] == [(True, "done"), (False, "done")]


def test_a_server_runs_the_night_and_finds_the_new_footage(archive, videos):
    with time_machine.travel(datetime.now(UTC) - timedelta(2)):
        archive.index(film(videos / "a.mp4", ("red", 2)).parent)
    archive.saved.add("blues", "blue")
    film(videos / "b.mp4", ("blue", 2))
    with serving(archive.home) as url, Archive.connect(url) as remote:
        for _ in range(300):
            if (night := remote.status()["last_night"]) and night["outcome"] != "running":
                break
            time.sleep(0.2)
        assert (night["outcome"], night["report"]["new_for_saved"], remote.status()["scheduled"]) == (
            "done",
            {"blues": 1},
            True,
        )
        assert remote.search("blue").moments[0].video.endswith("b.mp4")


def test_a_failed_night_looks_failed_everywhere(home, videos, webhook, page):
    run_command(home, "index", film(videos / "a.mp4", ("red", 2)).parent)
    configure(home, night={"webhook": webhook.url}, encoder={"model": videos})
    run_command(home, "schedule", "--once", expect=1)
    assert [(told["outcome"], "no model weights" in told["problems"][0]) for told in webhook.received] == [
        ("failed", True)
    ]
    assert "Problem   The last night" in run_command(home, "status").stdout
    with serving(home) as url:
        assert "momentsearch_last_night_ok 0.0" in httpx.get(f"{url}/api/metrics", trust_env=False).text
        page.goto(f"{url}/?q=red")
        assert "a.mp4" in page.locator(".card").first.inner_text()
        page.get_by_text("Problems with indexing: 1").click()
        assert "no model weights" in page.get_by_text("The last night").inner_text()


def test_a_camera_that_stopped_is_told_and_an_old_collection_is_not(home, videos, webhook):
    now = datetime.now()
    for name, hours in {"live/yard": 1, "live/gate": 50, "old/shed": 9000}.items():
        for more in range(3):
            film(videos / name / f"{now - timedelta(hours=hours + more):%Y-%m-%d_%H-%M-%S}.mp4", ("red", 1))
    run_command(configure(home, night={"webhook": webhook.url}), "index", videos / "live", videos / "old")
    run_command(home, "schedule", "--once", expect=3)
    assert [problem.split()[2] for problem in webhook.received[0]["problems"]] == ["gate"]
    assert list(json.loads(run_command(home, "status", "--json").stdout)["quiet_cameras"]) == ["gate"]


def test_a_run_stops_at_its_time_with_the_newest_footage_published(home, videos):
    for day in 3, 1, 2:
        film(videos / f"2026-03-0{day}_08-00-00.mp4", ("red", day))
    with (
        time_machine.travel(datetime.now(UTC)) as clock,
        Archive.open(configure(home, index={"decoders": 1})) as archive,
    ):
        stop_by = datetime.now() + timedelta(hours=1)
        report = archive.index(
            videos, stop_by=f"{stop_by:%H:%M}", on_progress=lambda now: clock.shift(7200 * now.files_done)
        )
        assert (report.left, archive.status().last_run.outcome) == (2, "partial")
        assert list(states(archive).values()) == ["pending", "pending", "indexed"]
        assert archive.index().complete


def test_a_night_trains_only_when_there_is_something_new(archive, videos):
    archive.index(film(videos / "a.mp4", ("red", 3), ("blue", 3)).parent)
    assert archive.upkeep.night().report.training is None
    archive.judge("red", archive.search("red").moments[0], True)
    assert [bool(archive.upkeep.night().report.training) for _ in range(3)] == [True, False, False]


def test_systemd_accepts_the_unit(tmp_path):
    if not shutil.which("systemd-analyze"):
        unavailable("systemd")
    text = (ROOT / "deploy/momentsearch.service").read_text().replace("/opt/momentsearch/bin/momentsearch", COMMAND)
    (unit := tmp_path / "momentsearch.service").write_text(text)
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (done.returncode, "momentsearch" in done.stderr) == (0, False), done.stderr


def test_a_night_that_cannot_start_is_told_once_and_shows_as_overdue(home, videos, webhook, monkeypatch):
    with Archive.open(configure(home, night={"webhook": webhook.url, "timezone": "UTC"})) as archive:
        archive.index(film(videos / "a.mp4", ("red", 2)).parent)
        for day in 400, 1:  # the first under a clock that is wrong
            with time_machine.travel((datetime.now(UTC) + timedelta(day)).replace(hour=12)):
                assert archive.upkeep.schedule().run_if_due().outcome == "done"
        with time_machine.travel((datetime.now(UTC) + timedelta(2)).replace(hour=12)):
            monkeypatch.setattr("momentsearch.indexer.run.remember", lambda *_: (home / "no/room").touch())
            schedule = archive.upkeep.schedule()
            assert [schedule.run_if_due().outcome for _ in range(3)] == ["failed"] * 3
            assert [told["outcome"] for told in webhook.received] == ["done", "done", "failed"]
            assert "has not run" in archive.problems()[0]
