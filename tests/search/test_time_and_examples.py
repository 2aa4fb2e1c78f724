import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest
from PIL import Image
from support import configure, run_command
from support.films import COLOURS, colours_in, film

from momentsearch import Archive, UsageError


@pytest.fixture(scope="module")
def site_home(tmp_path_factory, tiny_model):
    root = tmp_path_factory.mktemp("site")
    scenes = ("grey", 20), ("red", 10), ("white", 20), ("blue", 10)
    for name in "yard/2026-03-09_23-59-35.mp4", "yard/2026-03-10_12-00-00.mp4", "gate/2026-07-04_23-00-00.mp4":
        film(root / "videos" / name, *scenes, rate=2, metadata={"title": name})
    film(root / "videos/gate/undated.mp4", ("red", 7), ("green", 7))
    film(root / "videos/phone/a.mp4", ("purple", 3), metadata={"creation_time": "2026-03-09T07:00:00Z"})
    with Archive.open(configure(root / "home", encoder={"model": tiny_model})) as archive:
        archive.index(root / "videos", timezone="Europe/Berlin")
    return root / "home"


@pytest.fixture(scope="module")
def site(site_home):
    with Archive.open(site_home) as archive:
        yield archive


def times(archive, query, **options):
    return [moment.start_time for moment in archive.search(query, every=True, **options).moments]


def test_every_match_comes_in_time_order_with_its_own_days_offset(site):
    result = site.search("red", every=True, limit=1)
    assert result.count == 4
    assert [moment.start_time for moment in result.moments] == [
        "2026-03-09T23:59:55+01:00",
        "2026-03-10T12:00:20+01:00",
        "2026-07-04T23:00:20+02:00",
        None,
    ]
    assert {video.start_time_from for video in site.status().videos} == {"path", "container", "unknown"}


def test_time_filters_cut_through_files_and_count_what_they_cannot_place(site):
    assert len(times(site, "red", hours="22:00-06:00")) == 2
    assert times(site, "red", weekdays="sat") == ["2026-07-04T23:00:20+02:00"]
    assert times(site, "red", since="2026-03-10", until="2026-03-10 11:00") == ["2026-03-10T00:00:00+01:00"]
    assert times(site, "blue", until="2026-03-09") == []
    coverage = site.search("red", since="2026-03-10", until="2026-03-10").coverage
    assert (coverage.searched_s, coverage.videos_not_searched, coverage.without_clock_s) == (95, 1, 14)


def test_coverage_gives_the_gaps(site):
    gaps = site.search("red", camera="yard", since="2026-03-10", until="2026-03-10 13:00").coverage.gaps
    assert [(gap.start_time[11:19], gap.end_time[11:19]) for gap in gaps] == [
        ("00:00:35", "12:00:00"),
        ("12:01:00", "13:00:00"),
    ]


def test_correcting_a_clock_embeds_nothing(home, videos):
    with Archive.open(home) as archive:
        archive.index(film(videos / "yard/2026-03-09_08-00-00.mp4", ("red", 3)).parents[1], timezone="UTC")
    configure(home, folders={str(videos): {"timezone": "Asia/Tokyo"}}, cameras={"yard": {"clock_error_s": 90}})
    with Archive.open(home) as archive:
        assert archive.index().frames_encoded == 0
        assert times(archive, "red") == ["2026-03-09T07:58:30+09:00"]


@pytest.mark.parametrize("times_kept", [True, False])
def test_the_repeated_autumn_hour_stays_two_hours(archive, videos, times_kept):
    for hour, (suffix, colour) in enumerate([("", "red"), (" (1)", "blue")]):
        path = film(videos / f"2026-10-25_02-30-00{suffix}.mp4", (colour, 4))
        if times_kept:
            os.utime(path, (0, datetime(2026, 10, 25, hour, 30, 4, tzinfo=UTC).timestamp()))
    archive.index(videos, timezone="Europe/Berlin")
    assert times(archive, "red") + times(archive, "blue") == ["2026-10-25T02:30:00+02:00", "2026-10-25T02:30:00+01:00"]


def test_search_by_example(site, tmp_path):
    picture = Image.new("RGB", (200, 100), COLOURS["green"])
    picture.paste(COLOURS["purple"], (100, 0, 200, 100))
    picture.save(tmp_path / "example.png")
    green = site.search(image=tmp_path / "example.png", region="0,0,0.4,1").moments[0]
    assert (Path(green.video).name, green.start_s, green.weak) == ("undated.mp4", 7, False)
    assert site.search(image=picture, region=(0.6, 0, 1, 1)).moments[0].camera == "phone"
    blue = site.moment("2026-03-10_12-00-00.mp4", 55)
    for region in None, "0,0,0.5,0.5":
        assert [moment.start_s for moment in site.search(like=blue, region=region, every=True).moments] == [50] * 3
    with pytest.raises(UsageError, match="Cannot read the image"):
        site.search(image=b"no picture")


def test_order_in_time(site):
    found = site.search("red, then blue within 30 s", every=True).moments
    assert [(moment.start_s, moment.end_s) for moment in found] == [(20, 60)] * 3
    assert times(site, "red, then blue within 10 s") == times(site, "blue then red within 1 min") == []


def test_a_saved_search_keeps_only_what_is_new(either_archive, videos):
    archive = either_archive
    archive.index(film(videos / "old.mp4", ("red", 3), ("grey", 3)).parent)
    archive.saved.add("reds", "red")
    film(videos / "new.mp4", ("blue", 3), ("red", 4))
    (videos / "old.mp4").rename(videos / "moved.mp4")
    assert archive.index().new_for_saved == {"reds": 1}
    assert archive.index().new_for_saved == {}
    assert [(Path(m.video).name, m.start_s) for m in archive.saved.moments("reds", mark_seen=True)] == [("new.mp4", 3)]
    assert ([search.new for search in archive.saved.all()], len(archive.saved.moments("reds", seen_too=True))) == (
        [0],
        1,
    )
    with pytest.raises(UsageError, match="There is a saved search"):
        archive.saved.add("reds", "blue")


def test_the_commands_filter_and_export(site_home, tmp_path):
    search = "search", "red", "--hours", "11am-1pm", "--all", "--json"
    (found,) = json.loads(run_command(site_home, *search).stdout)["moments"]
    export = "export", found["video"], "--start", "0:49", "--end", 70, "--output", tmp_path / "clip.mp4"
    assert "Nothing was recorded from 2026-03-10T12:01:00" in run_command(site_home, *export).stderr
    assert [colour for _, colour in colours_in(tmp_path / "clip.mp4")] == ["white"] * 2 + ["blue"] * 20
    assert "exists" in run_command(site_home, *export, expect=2).stderr


def test_channels_in_one_folder_are_not_spliced_and_sources_are_never_written(archive, videos, tmp_path):
    for name, colour in ("ch01", "blue"), ("ch02", "red"):
        for second in "00", "10":
            film(videos / f"{name}_202603090800{second}.mp4", (colour, 10), metadata={"title": second})
    archive.index(videos)
    clip = archive.export("ch02_20260309080000.mp4", 7, 13, tmp_path / "clip.mp4")
    assert [colour for _, colour in colours_in(clip.path)] == ["red"] * 30
    with pytest.raises(UsageError, match="never written to"):
        archive.export("ch02_20260309080000.mp4", 1, 2, videos / "ch01_20260309080000.mp4", overwrite=True)


def test_coverage_owns_up_to_a_dead_camera_and_to_footage_without_regions(site):
    (gap,) = site.search("red", camera="yard", since="2026-04-01").coverage.gaps
    assert gap.start_time.startswith("2026-04-01")
    assert site.search("red", zone="0,0,0.5,0.5").coverage.videos_not_searched == 5


def test_a_span_may_end_a_hair_past_its_file(archive, videos):
    archive.index(film(videos / "2026-03-09_08-00-00.mp4", ("red", 3)).parent)
    assert archive.cut("2026-03-09_08-00-00.mp4", 1, 3 + 1e-9).duration_s == 2
