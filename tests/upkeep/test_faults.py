import os
import resource
import shutil
import signal
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import psycopg
import pytest
import sqlalchemy as sa
import time_machine
from support import COMMAND, configure, states
from support.films import film
from support.lectures import subtitles

from momentsearch import Archive, MomentSearchError
from momentsearch.core.errors import Busy
from momentsearch.store.catalog import Catalog


def found(archive, query):
    return [(Path(m.video).name, m.start_s, m.end_s) for m in archive.search(query).moments if not m.weak]


def long_film(path):
    return film(path, ("grey", 1900), ("blue", 10), ("grey", 9000), rate=1)


def test_a_kill_at_any_write_loses_nothing(home, videos, tmp_path, monkeypatch):
    """What the home holds just before a write is what a kill there would leave, so each such state is copied."""
    film(videos / "old.mp4", ("red", 3))
    film(videos / "moved.mp4", ("yellow", 3))
    film(videos / "reused.mp4", ("white", 3))
    copies, copying = [], threading.RLock()

    def copy(*_):
        with copying:
            copies.append(
                shutil.copytree(home, tmp_path / f"killed-{len(copies)}", ignore=shutil.ignore_patterns("*-shm"))
            )

    def watched(write):
        def writing(*given, **named):
            with copying:
                copy()
                return write(*given, **named)

        return writing

    with Archive.open(configure(home, index={"decoders": 1})) as archive:
        archive.index(videos)
        archive.judge("yellow", archive.search("yellow").moments[0], True)
        archive.saved.add("blues", "blue")
        subtitles(film(videos / "new.mp4", ("grey", 605), ("blue", 5), rate=1).with_suffix(".srt"))
        (videos / "moved.mp4").rename(videos / "elsewhere.mp4")
        film(videos / "reused.mp4", ("green", 3))
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", watched(os.replace))
            patch.setattr(shutil, "rmtree", watched(shutil.rmtree))
            patch.setattr(sa.Connection, "commit", watched(sa.Connection.commit))
            patch.setattr(shutil, "copytree", _forgiving(shutil.copytree))
            archive.index()
        queries = "red", "blue", "green", "white", "yellow", '"homework"'
        wanted, models = [found(archive, query) for query in queries], archive._context.models
    assert len(copies) > 20
    monkeypatch.setattr("momentsearch.context.Models", lambda *_: models)
    for left in copies[1:]:
        with Archive.open(left) as archive:
            assert found(archive, "red") == [("old.mp4", 0, 3)], left
            assert archive.status().last_run.outcome == "interrupted" or len(archive.upkeep.runs()) == 1
            assert archive.index().complete
            assert [found(archive, query) for query in queries] == wanted, left
            assert (len(archive.verdicts()), archive.saved.all()[0].new, archive.upkeep.verify()) == (1, 1, []), left


def _forgiving(copytree):
    """Another thread may remove its scratch file meanwhile."""

    def copying(source, target, *given, **named):
        try:
            return copytree(source, target, *given, **named)
        except shutil.Error:
            return target

    return copying


def test_a_full_disk_fails_the_run_and_keeps_the_index(archive, videos):
    archive.index(film(videos / "a.mp4", ("red", 3)).parent)
    film(videos / "b.mp4", *[("blue", 2), ("green", 2), ("white", 2), ("yellow", 2)] * 900, rate=1)
    environment = os.environ | {"MOMENTSEARCH_HOME": str(archive.home)}
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))  # noqa: E731
    archive.close()
    done = subprocess.run([COMMAND, "index"], env=environment, preexec_fn=limit, capture_output=True, text=True)
    assert (done.returncode, "room" in done.stderr, "Traceback" in done.stderr) == (1, True, False), done.stderr
    assert archive.status().last_run.outcome in ("failed", "interrupted")
    assert found(archive, "red") == [("a.mp4", 0, 3)]
    assert archive.index().complete
    assert archive.upkeep.verify() == []


def test_a_run_outlives_dropped_connections_and_fails_if_the_database_stays_away(home, videos, postgres):
    url = postgres.new_database()

    def drop(_):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(
                "SELECT pg_terminate_backend(pid, 2000) FROM pg_stat_activity"
                " WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )

    with Archive.open(configure(home, catalog={"url": url})) as archive:
        assert archive.index(film(videos / "a.mp4", ("red", 3)).parent, on_progress=drop).complete
        assert found(archive, "red")
        film(videos / "b.mp4", ("blue", 3))
        stopped = []
        try:
            with pytest.raises(MomentSearchError, match="Cannot use the catalog"):
                archive.index(on_progress=lambda _: stopped or stopped.append(postgres.stop()))
            assert found(archive, "red")
        finally:
            postgres.start()
        assert archive.status().last_run.outcome == "interrupted"
        assert (archive.index().frames_encoded, found(archive, "blue")) == (0, [("b.mp4", 0, 3)])


def test_hosts_whose_file_locks_do_not_meet_still_have_one_writer(tmp_path, postgres):
    url = postgres.new_database()
    first, second = (Catalog(configure(tmp_path / name), url) for name in "ab")
    with first.sole_writer(), pytest.raises(Busy), second.sole_writer():
        pytest.fail("both write")
    with second.sole_writer():
        assert first.has_writer()


@pytest.mark.parametrize(("blow", "cause"), [(signal.SIGSEGV, "crashed"), (signal.SIGSTOP, "no progress")])
def test_a_decoder_that_dies_or_hangs_fails_its_file_which_then_resumes(home, videos, blow, cause):
    film(videos / "other.mp4", ("red", 3))
    long_film(videos / "long.mp4")

    def strike(progress):
        if progress.footage_s >= 1200 and not struck:
            struck.extend(child for child in psutil.Process().children() if "decoding" in " ".join(child.cmdline()))
            struck[0].send_signal(blow)

    with Archive.open(configure(home, index={"decoders": 1, "decoder_timeout_s": 4})) as archive:
        struck = []
        assert cause in archive.index(videos, on_progress=strike).failures[str(videos / "long.mp4")]
        assert found(archive, "red")
        assert archive.index().footage_s <= 10_910 - 1200
        assert found(archive, "blue") == [("long.mp4", 1900, 1910)]


def test_a_gpu_with_no_memory_left_fails_the_run_and_no_file(archive, videos, tiny_model, monkeypatch):
    import torch

    from momentsearch.encoders.runtimes import TorchRuntime
    from momentsearch.encoders.towers import PictureTower

    def full(*_):
        raise torch.OutOfMemoryError

    archive.index(film(videos / "a.mp4", ("red", 3)).parent)
    film(videos / "b.mp4", ("blue", 3), ("green", 3))
    with monkeypatch.context() as patch:
        patch.setattr(archive._context.models.encoder(str(tiny_model)), "runtime", TorchRuntime(tiny_model, "cpu"))
        patch.setattr(PictureTower, "forward", full)
        with pytest.raises(MomentSearchError, match="out of memory"):
            archive.index()
    assert (states(archive), archive.status().last_run.outcome) == ({"a.mp4": "indexed", "b.mp4": "pending"}, "failed")
    assert archive.index().added == 1


def test_a_mount_that_never_answers_is_offline(home, videos, monkeypatch):
    with Archive.open(configure(home, index={"decoder_timeout_s": 3})) as archive:
        archive.index(film(videos / "a.mp4", ("red", 3)).parent)
        answers, scandir = threading.Event(), os.scandir
        monkeypatch.setattr(os, "scandir", lambda path: (path != str(videos) or answers.wait()) and scandir(path))
        assert "did not answer" in archive.index().offline[str(videos)]
        answers.set()
        assert found(archive, "red")


def test_most_of_a_camera_vanishing_is_an_outage_until_someone_says_otherwise(either_archive, videos, tmp_path):
    archive = either_archive
    for number in range(4):
        film(videos / f"yard/{number}.mp4", ("red", 1 + number))
        film(videos / f"gate/{number}.mp4", ("blue", 1 + number))
    archive.index(videos)
    away = (videos / "yard").rename(tmp_path / "away")
    for _ in range(2):
        report = archive.index()
        assert (report.missing, list(report.offline), len(found(archive, "red"))) == (0, [str(videos / "yard")], 4)
    away.rename(videos / "yard")
    assert ((report := archive.index()).frames_encoded, report.unchanged, report.complete) == (0, 8, True)
    (videos / "yard").rename(videos / "court")
    assert ((report := archive.index()).moved, report.complete) == (4, True)
    shutil.rmtree(videos / "court")
    assert not archive.index().complete
    assert (archive.index(accept_missing=True).missing, found(archive, "red")) == (4, [])


def test_a_deleted_files_features_go_after_the_grace_period(archive, videos):
    film(videos / "a.mp4", ("red", 3))
    archive.index(film(videos / "b.mp4", ("blue", 3)).parent)
    (videos / "a.mp4").unlink()
    archive.index()
    for days, kept in (29, 2), (31, 1):
        with time_machine.travel(datetime.now(UTC) + timedelta(days)):
            archive.index()
        assert (len(list(archive.home.glob("features/*/*/*"))), len(states(archive)), found(archive, "red")) == (
            kept,
            kept,
            [],
        )


def test_a_file_replaced_under_the_same_name_size_and_time_is_noticed(archive, videos, tmp_path):
    red, blue = (film(tmp_path / f"{name}.ts", (name, 3)).read_bytes() for name in ("red", "blue"))
    for data in red, blue:
        (videos / "a.ts").write_bytes(data.ljust(max(len(red), len(blue)), b"\xff"))
        os.utime(videos / "a.ts", (1e9, 1e9))
        report = archive.index(videos)
    assert (report.changed, found(archive, "red"), len(found(archive, "blue"))) == (1, [], 1)


@pytest.mark.parametrize("change", ["encoder", "permissions"])
def test_a_mount_that_drops_during_a_run_loses_nothing(home, videos, tmp_path, change):
    from support.tiny_model import save_model

    for number in range(4):
        film(videos / f"{number}.mp4", ("red", 1 + number))
    with Archive.open(configure(home, index={"decoders": 1})) as archive:
        archive.index(videos)
    if change == "encoder":
        configure(home, encoder={"model": save_model(tmp_path / "other", seed=1)})
    for path in videos.iterdir() if change == "permissions" else ():
        path.chmod(0o640)
    with Archive.open(home) as archive, pytest.MonkeyPatch.context() as patch:
        encoder = archive._context.models.encoder(archive.settings.encoder.model)
        patch.setattr(
            encoder, "prepare_for_indexing", lambda: videos.rename(tmp_path / "away")
        )  # just after the survey
        assert (archive.index().complete, len(found(archive, "red"))) == (False, 4)
        patch.undo()
        (tmp_path / "away").rename(videos)
        report = archive.index()
        assert (report.complete, report.frames_encoded > 0, len(found(archive, "red"))) == (
            True,
            change == "encoder",
            4,
        )


def test_a_mount_deep_in_a_folder_is_an_outage_and_a_rolled_off_day_is_not(archive, videos):
    for number, place in enumerate(["a", "b/2026-03-08", "b/2026-03-08", *["b/2026-03-09"] * 4]):
        film(videos / f"site/{place}/{number}.mp4", ("red", 1 + number))
    archive.index(videos)
    for path in *videos.glob("site/a/*"), *videos.glob("site/b/2026-03-08/*"):
        path.unlink()
    assert ((report := archive.index()).missing, list(report.offline)) == (2, [str(videos / "site/a")])


def test_a_file_that_is_finished_and_renamed_keeps_its_verdicts_and_cases(archive, videos):
    whole = (path := film(videos / "a.tmp.ts", ("red", 10), ("grey", 50), rate=2)).read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    archive.index(videos)
    archive.judge("red", red := archive.search("red").moments[0], True)
    archive.cases.add("Case", red)
    path.rename(videos / "a.ts").write_bytes(whole)
    assert (archive.index().moved, states(archive)) == (1, {"a.ts": "indexed"})
    assert (archive.search("red").moments[0].verdict, archive.cases.get("Case").moments[0].video_id) == (
        "right",
        red.video_id,
    )
