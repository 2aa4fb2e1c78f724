import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from support import configure, states
from support.films import film

from momentsearch import Archive, MomentSearchError, UsageError
from momentsearch.encoders.encoder import Encoder
from momentsearch.indexer.decoding import Job
from momentsearch.indexer.sampling import Sampling
from momentsearch.indexer.worker import Chunk, LocalWorker
from momentsearch.store.catalog import Catalog


def counts(report):
    names = "added", "changed", "moved", "unchanged", "missing", "failed"
    return {name: getattr(report, name) for name in names if getattr(report, name)}


def test_only_new_content_is_embedded(either_archive, videos):
    archive = either_archive
    film(videos / "yard/a.mp4", ("grey", 4), ("red", 4))
    film(videos / "yard/b.mp4", ("blue", 4))
    first = archive.index(videos)
    assert (counts(first), first.footage_s) == ({"added": 2}, 12)
    found = archive.search("red").moments[0]

    assert counts(archive.index()) == {"unchanged": 2}
    (videos / "yard/a.mp4").rename(videos / "moved.mp4")
    shutil.copy(videos / "yard/b.mp4", videos / "copy.mp4")
    (videos / "yard/b.mp4").touch()
    again = archive.index()
    assert (counts(again), again.frames_encoded) == ({"moved": 1, "added": 1, "unchanged": 1}, 0)
    moved = archive.search("red").moments[0]
    assert (moved.video, moved.video_id) == (str(videos / "moved.mp4"), found.video_id)
    assert {Path(moment.video).name for moment in archive.search("blue", limit=2).moments} == {"b.mp4", "copy.mp4"}

    film(videos / "moved.mp4", ("green", 4))
    (videos / "copy.mp4").unlink()
    assert counts(archive.index()) == {"changed": 1, "unchanged": 1, "missing": 1}
    assert [Path(moment.video).name for moment in archive.search("green").moments] == ["moved.mp4", "b.mp4"]


def test_a_moved_folder_embeds_nothing_and_leaves_no_ghosts(archive, videos):
    archive.index(film(videos / "a.mp4", ("red", 3)).parent)
    assert counts(archive.index(videos.rename(videos.with_name("elsewhere")))) == {"moved": 1}
    assert archive.index().complete
    assert len(archive.status().folders) == 1


def test_odd_names_links_and_hidden_files(tmp_path, tiny_model, videos):
    source = film(videos / "Café du Nord/ÉTÉ 100% [1] #2.MP4", ("red", 2))
    for name in "._a.mp4", ".Trashes/a.mp4", "@eaDir/a.mp4", "$RECYCLE.BIN/a.mp4", "home/cache/a.mp4", "notes.txt":
        (videos / name).parent.mkdir(exist_ok=True, parents=True)
        shutil.copy(source, videos / name)
    shutil.copy(source, undecodable := videos / os.fsdecode(b"caf\xe9: one.mp4"))
    (videos / "Café du Nord/loop").symlink_to(videos)
    (videos / "A link").symlink_to(videos / "Café du Nord")
    (videos / "self.mp4").symlink_to(videos / "self.mp4")
    os.mkfifo(videos / "pipe.mp4")
    with Archive.open(configure(videos / "home", encoder={"model": tiny_model})) as archive:
        assert archive.index(videos).complete
        assert {video.path for video in archive.status().videos} == {str(source), str(undecodable)}
        assert archive.search("red", camera="cafe\u0301 du nord").moments[0].video == str(source)


def test_part_of_a_folder_keeps_its_camera(archive, videos):
    film(videos / "yard/monday/a.mp4", ("red", 2))
    archive.index(videos)
    archive.index(videos / "yard")
    archive.index(videos.parent)
    assert [video.camera for video in archive.status().videos] == ["yard"]


def test_a_bad_file_fails_alone_and_is_set_aside_in_the_end(either_archive, videos):
    film(videos / "good.mp4", ("red", 2))
    (videos / "bad.mp4").write_bytes(b"not a video" * 100)
    (videos / "empty.mp4").touch()
    assert counts(either_archive.index(videos)) == {"added": 1, "failed": 2}
    assert states(either_archive) == {"good.mp4": "indexed", "bad.mp4": "failed", "empty.mp4": "failed"}
    assert either_archive.search("red").coverage.videos_not_searched == 2
    assert [either_archive.index().set_aside for _ in range(3)] == [0, 0, 2]
    assert either_archive.index(retry=True).failed == 2
    film(videos / "bad.mp4", ("blue", 2))
    assert either_archive.index().added == 1


@pytest.mark.parametrize("emptied", [False, True])
def test_an_offline_folder_stays_searchable_and_returns_at_no_cost(archive, videos, emptied):
    archive.index(film(videos / "a.mp4", ("red", 3)).parent)
    away = videos.rename(videos.with_name("away"))
    if emptied:
        videos.mkdir()
    assert list(archive.index().offline) == [str(videos)]
    assert states(archive) == {"a.mp4": "offline"}
    assert archive.search("red").moments
    away.replace(videos)
    assert counts(archive.index()) == {"unchanged": 1}
    assert states(archive) == {"a.mp4": "indexed"}


def test_a_missing_folder_is_named_and_not_remembered(archive, videos):
    with pytest.raises(UsageError, match="nowhere does not exist"):
        archive.index(videos, videos / "nowhere")
    assert archive.status().folders == []


def test_there_is_one_writer(archive, videos):
    with Catalog(archive.home).sole_writer(), pytest.raises(MomentSearchError, match="Another run"):
        archive.index(videos)


def test_a_stopped_run_resumes_from_its_chunks(archive, videos):
    film(videos / "long.mp4", ("grey", 590), ("red", 20), ("grey", 700), ("blue", 10), ("grey", 3000), rate=1)

    def stop(progress):
        if progress.footage_s >= 600:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        archive.index(videos, on_progress=stop)
    assert archive.status().last_run.outcome == "interrupted"
    assert archive.search("red").moments == []
    assert archive.index().footage_s <= 4320 - 600
    for colour, span in ("red", (590, 610)), ("blue", (1310, 1320)):
        best = archive.search(colour).moments[0]
        assert (best.start_s, best.end_s) == pytest.approx(span, abs=1)


def test_a_damaged_shard_is_rebuilt_without_embedding(home, videos):
    with Archive.open(home) as archive:
        archive.index(film(videos / "a.mp4", ("red", 3)).parent)
    next(home.glob("index/*/vectors.npy")).write_bytes(b"")
    with Archive.open(home) as archive:
        with pytest.raises(MomentSearchError, match="verify --repair"):
            archive.search("red")
        assert archive.index().frames_encoded == 0
        assert archive.search("red").moments


def test_a_changed_encoder_takes_over_only_when_its_index_is_whole(home, videos, tmp_path, tiny_model):
    from support.tiny_model import save_model

    with Archive.open(home) as archive:
        archive.index(film(videos / "a.mp4", ("red", 3), ("blue", 3)).parent)
    other = save_model(tmp_path / "other", seed=1)
    with Archive.open(configure(home, encoder={"model": other})) as archive:
        assert (archive.status().encoder, archive.search("blue").moments[0].start_s) == (str(tiny_model), 3)
        assert archive.index().frames_encoded > 0
        assert (archive.status().encoder, archive.search("blue").moments[0].start_s) == (str(other), 3)


def test_a_file_that_grew_keeps_its_chunks_and_verdicts(archive, videos):
    whole = (
        path := film(videos / "a.ts", ("grey", 100), ("red", 10), ("grey", 1190), ("blue", 9), rate=1)
    ).read_bytes()
    path.write_bytes(whole[: len(whole) * 3 // 5])
    archive.index(videos)
    archive.judge("red", archive.search("red").moments[0], True)
    path.write_bytes(whole)
    assert archive.index().footage_s == pytest.approx(709)
    assert archive.search("red").moments[0].verdict == "right"
    assert archive.search("blue").moments[0].start_s == pytest.approx(1300, abs=1)


def test_rotated_names_keep_verdicts_and_replaced_footage_is_let_go(archive, videos):
    archive.index(film(videos / "now.mp4", ("red", 3)).parent)
    archive.judge("red", archive.search("red").moments[0], True)
    (videos / "now.mp4").rename(videos / "old.mp4")
    archive.index(film(videos / "now.mp4", ("blue", 3)).parent)
    best = archive.search("red").moments[0]
    assert (Path(best.video).name, best.verdict) == ("old.mp4", "right")
    archive.index(film(videos / "old.mp4", ("green", 3)).parent)
    assert len(list(archive.home.glob("features/*/*/*"))) == 2


def test_a_zone_for_part_of_a_folder_is_refused(archive, videos):
    archive.index(film(videos / "yard/a.mp4", ("red", 1)).parents[1])
    with pytest.raises(UsageError, match="zone of its own"):
        archive.index(videos / "yard", timezone="UTC")


def test_keyframes_come_first_and_are_marked_as_partial(either_archive, videos):
    archive, seen = either_archive, []
    film(videos / "a.mp4", ("grey", 11), ("blue", 1), ("grey", 8), ("red", 10), g="50", sc_threshold="0")
    archive.saved.add("blues", "blue")

    def look(progress):
        if progress.stage == "pictures" and not seen:
            seen.append([archive.search(colour) for colour in ("red", "blue")])
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        archive.index(videos, keyframes_first=True, on_progress=look)
    ((red, blue),) = seen
    assert (red.moments[0].start_s, red.coverage.partial_s, blue.moments[0].weak) == (20, 30, True)
    assert (archive.upkeep.verify(), archive.index().new_for_saved) == ([], {"blues": 1})
    result = archive.search("blue")
    assert (result.moments[0].start_s, result.coverage.partial_s, archive.upkeep.verify()) == (11, 0, [])
    assert not list(archive.home.rglob("keyframes"))


def test_the_cpu_takes_over_from_a_card_that_cannot_decode(tiny_model, videos):
    encoder, job = Encoder(str(tiny_model)), Job(film(videos / "a.mp4", ("red", 3), ("blue", 3)), Sampling(32, 20))
    chunks = []
    for card in None, 99:
        with closing(LocalWorker(encoder, 60, 1, card)) as worker:
            chunks.append([item.samples.records.tobytes() for item in worker.extract(job) if isinstance(item, Chunk)])
    assert chunks[0] == chunks[1] != []
