import json
import shutil
import sqlite3
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from support import configure, run_command, states
from support.films import film
from support.lectures import subtitles
from support.serving import serving

from momentsearch import Archive, MomentSearchError, UsageError
from momentsearch.core.spans import Span


def fill(archive, videos):
    today = f"{datetime.now():%Y-%m-%d}_00-00-00"
    subtitles(film(videos / f"yard/{today}.mp4", ("grey", 4), ("red", 4)).with_suffix(".srt"))
    subtitles(film(videos / "gate/b.mp4", ("blue", 8)).with_suffix(".srt"), [(1, 3, "Mind the step.")])
    archive.index(videos)
    red = archive.search("red").moments[0]
    archive.judge("red", red, True)
    archive.cases.add("Case", red)
    archive.thumbnail(red.video_id, 5)
    archive.playable(red.video_id, Span(4, 8))
    return red


def answers(archive):
    return [archive.search(query).moments for query in ("red", "blue", '"homework"')]


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) * 3 // 4] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("how", ["remove", "retention"])
def test_erasure_takes_all_that_was_derived_but_clips_in_cases(home, videos, database_url, how):
    with Archive.open(configure(home, catalog={"url": database_url}, cameras={"yard": {"keep_days": 3}})) as archive:
        red = fill(archive, videos)
        digest, sources = archive.video(red.video_id).digest, {path: path.read_bytes() for path in videos.rglob("*.*")}
        with time_machine.travel(datetime.now(UTC) + timedelta(4 * (how == "retention"))):
            archive.upkeep.remove(red.video) if how == "remove" else archive.upkeep.night()
            assert not list(home.rglob(f"*{digest}*"))
            assert not any(b"homework" in path.read_bytes() for path in home.rglob("*.*") if path.is_file())
            assert [len(shard.arrays.contents) for shard in archive._searcher.snapshot().shards.values()] == [1]
            assert (archive.index().added, states(archive), archive.verdicts()) == (0, {"b.mp4": "indexed"}, [])
        assert archive.cases.clip(archive.cases.get("Case").moments[0].id).exists()
        assert sources == {path: path.read_bytes() for path in videos.rglob("*.*")}


def test_removal_can_take_cases_be_undone_and_forget_a_folder(archive, videos):
    fill(archive, videos)
    assert (
        json.loads(run_command(archive.home, "remove", "--camera", "yard", "--cases", "--json").stdout)["clips_deleted"]
        == 1
    )
    assert not list((archive.home / "clips").iterdir())
    assert (archive.upkeep.readmit(videos / "yard"), archive.index().added) == (1, 1)
    archive.upkeep.remove(videos)
    assert (archive.status().folders, archive.search("red").moments, list(archive.home.glob("*index/*"))) == (
        [],
        [],
        [],
    )


def test_a_verdict_stays_with_a_copy(archive, videos):
    archive.index(film(videos / "a.mp4", ("red", 3)).parent)
    archive.judge("red", archive.search("red").moments[0], True)
    shutil.copy(videos / "a.mp4", videos / "b.mp4")
    archive.index()
    assert archive.upkeep.remove("a.mp4").copies == [str(videos / "b.mp4")]
    assert archive.search("red").moments[0].verdict == "right"


@pytest.mark.parametrize(
    "files", ["features/*/*/*/*.npz", "index/*/vectors.npy", "word-index/*/text.npy", "words/*/*/*.json"]
)
def test_one_flipped_bit_is_found_and_repaired_without_embedding(archive, videos, files):
    fill(archive, videos)
    before = answers(archive)
    assert archive.upkeep.verify(sources=True) == []
    flip_a_bit(path := next(archive.home.glob(files)))
    assert [str(path).startswith(fault.path) for fault in archive.upkeep.verify()] == [True]
    assert [fault.repaired for fault in archive.upkeep.verify(repair=True)] == [True]
    assert (archive.status().last_run.report["frames_encoded"], answers(archive)) == (0, before)


def test_a_changed_clip_in_a_case_is_reported_and_never_exported(archive, videos, tmp_path):
    fill(archive, videos)
    flip_a_bit(next(archive.home.glob("clips/*")))
    assert "from a backup" in run_command(archive.home, "verify", "--repair", expect=1).stdout
    with pytest.raises(MomentSearchError, match="changed"):
        archive.cases.export("Case", tmp_path / "case.zip")


@pytest.mark.parametrize("same_home", [False, True])
def test_a_backup_from_sqlite_restores_into_postgresql(archive, videos, tmp_path, postgres, same_home):
    fill(archive, videos)
    before, url, home = answers(archive), postgres.new_database(), archive.home if same_home else tmp_path / "new"
    run_command(archive.home, "backup", tmp_path / "b.zip")
    run_command(home, "restore", tmp_path / "b.zip", *["--replace"] * same_home, MOMENTSEARCH_DATABASE_URL=url)
    with Archive.open(configure(home, catalog={"url": url})) as restored:
        assert (answers(restored), restored.cases.all(), restored.upkeep.verify()) == (before, archive.cases.all(), [])
        film(videos / "gate/c.mp4", ("green", 3))
        assert ((report := restored.index()).added, report.unchanged) == (1, 2)
        assert restored.upkeep.backup(tmp_path / "from-postgresql.zip").videos == 3
    if same_home:
        with pytest.raises(MomentSearchError, match="different archives"):
            archive.index()


def test_backup_and_restore_while_serving_keep_a_revocation(archive, videos, tmp_path):
    fill(archive, videos)
    archive.tokens.create("leaver")
    with serving(archive.home) as url, Archive.connect(url) as remote:
        before = answers(remote)
        archive.upkeep.backup(tmp_path / "b.zip")
        archive.tokens.revoke("leaver")
        archive.upkeep.remove(camera="yard", cases=True)
        assert answers(remote) != before
        with pytest.raises(UsageError, match="replace"):
            Archive.restore(tmp_path / "b.zip", archive.home)
        Archive.restore(tmp_path / "b.zip", archive.home, replace=True)
        assert (answers(remote), archive.tokens.all(), archive.upkeep.verify()) == (before, [], [])


def test_a_damaged_backup_changes_nothing(archive, videos, tmp_path):
    fill(archive, videos)
    archive.upkeep.backup(tmp_path / "b.zip")
    flip_a_bit(tmp_path / "b.zip")
    with pytest.raises(UsageError, match="not a whole backup"):
        Archive.restore(tmp_path / "b.zip", tmp_path / "new")
    assert not list((tmp_path / "new").iterdir())


def test_what_the_first_release_stored_opens_whole(home, videos):
    with Archive.open(home) as archive:
        archive.index(film(videos / "a.mp4", ("grey", 4), ("red", 4)).parent)
        archive.judge("red", archive.search("red").moments[0], True)
        before = archive.search("red").moments
    with sqlite3.connect(home / "catalog.sqlite") as catalog:  # back to revision 0003, and a shard of format 1
        catalog.executescript("""
            DROP TABLE texts; DROP TABLE case_moments; DROP TABLE cases; DROP TABLE tokens; DROP TABLE audit;
            DROP INDEX ix_runs_night; ALTER TABLE runs DROP COLUMN night;
            UPDATE alembic_version SET version_num = '0003';
            UPDATE contents SET facts = json_remove(facts, '$.has_subtitles');
            UPDATE runs SET report = json_remove(report, '$.quiet_cameras', '$.left', '$.steps_s');
        """)
    (shard,) = home.glob("index/*")
    for name in "checksums.json", "coding.npz":
        (shard / name).unlink()
    (shard / "shard.json").write_text('{"format": 1}')
    with Archive.open(home) as archive:
        assert (archive.search("red").moments, archive.upkeep.verify(), archive.status().problems) == (before, [], [])
        assert (archive.index().frames_encoded, archive.search("red").moments, shard.exists()) == (0, before, False)


def test_doctor_says_what_to_fix_even_when_the_archive_does_not_open(archive, videos):
    archive.index(film(videos / "a.mp4", ("red", 1)).parent)
    assert "Nothing will run it" in run_command(archive.home, "doctor").stdout
    shutil.rmtree(videos)
    assert "mount it" in run_command(archive.home, "doctor", expect=1).stdout
    assert "unknown key 'prot'" in run_command(configure(archive.home, serve={"prot": 1}), "doctor", expect=1).stdout


def test_removal_takes_only_what_was_named(archive, videos, tmp_path, monkeypatch):
    film(videos / "gate/a.mp4", ("blue", 3))
    archive.index(film(videos / "yard/a.mp4", ("red", 3)).parent)
    archive.cases.add("Earlier footage", archive.search("red").moments[0])
    film(videos / "yard/a.mp4", ("green", 3))
    archive.index(videos)
    monkeypatch.chdir(film(tmp_path / "elsewhere/a.mp4", ("white", 1)).parent)
    with pytest.raises(UsageError, match="whole path"):
        archive.upkeep.remove("a.mp4")
    assert archive.upkeep.remove(videos / "yard", cases=True).clips_deleted == 0
    assert (archive.index().added, [video.camera for video in archive.status().videos]) == (0, ["gate"])


def test_footage_that_cannot_be_rebuilt_is_not_called_repaired(archive, videos):
    archive.index(film(videos / "a.mp4", ("red", 3)).parent)
    for folder in videos, archive.home / "features", archive.home / "index":
        shutil.rmtree(folder)
    assert {fault.repaired for fault in archive.upkeep.verify(repair=True)} == {False}


def test_removed_files_stay_out_when_their_folders_move(either_archive, videos):
    archive = either_archive
    fill(archive, videos)
    with pytest.raises(UsageError, match="above the indexed folder"):
        archive.upkeep.remove(videos.parent)
    archive.upkeep.remove(videos / "gate/b.mp4")
    (videos / "gate").rename(videos / "door")
    assert archive.index().added == 0
    report = archive.index(moved := videos.rename(videos.with_name("elsewhere")))
    assert (report.added, report.moved, archive.index().offline) == (0, 1, {})
    assert archive.upkeep.readmit(moved / "door") == archive.index().added == 1


def test_a_forgotten_folder_is_no_longer_a_problem(archive, videos):
    fill(archive, videos)
    shutil.rmtree(videos)
    assert archive.index().offline and archive.status().problems
    archive.upkeep.remove(videos)
    assert archive.status().problems == []


def test_commands_name_what_would_go_wrong_in_silence(archive, videos):
    red = fill(archive, videos)
    archive.cases.add("CASE", red)
    assert [len(case.moments) for case in archive.cases.all()] == [len(archive.cases.get("case").moments)] == [2]
    assert "once" in run_command(archive.home, "search", "red", "--camera", "yard", "--camera=gate", expect=2).stderr
    assert "cameras.yrad" in run_command(configure(archive.home, cameras={"yrad": {"speech": False}}), "index").stderr
    for path in archive.home.glob("index/*/vectors.npy"):
        path.unlink()
    assert "verify --repair" in run_command(archive.home, "doctor", expect=1).stdout
