import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from support import configure
from support.films import camera, colours_in

from momentsearch import Archive

LEFT, RIGHT = (0.1, 0.5, 0.3, 0.8), (0.7, 0.3, 0.9, 0.6)


def restless_world(pixels, time_s):
    """Drifting light, a burnt-in clock, and a tree in the wind."""
    leaves = np.random.default_rng(1).integers(20, 170, (20, 24, 1)).repeat(4, 0).repeat(4, 1) * [0.5, 1, 0.4]
    pixels[150:230, 200:296] = np.roll(leaves, round(3 * np.sin(2.1 * time_s)), 1)
    pixels += 25 * np.sin(time_s / 25)
    face = Image.new("RGB", (110, 16))
    ImageDraw.Draw(face).text(
        (2, 0), f"08:{int(time_s) // 60:02}:{int(time_s) % 60:02}", font=ImageFont.load_default(14)
    )
    pixels[6:22, 6:116] = face


@pytest.mark.parametrize(
    "options", [{"g": "5"}, {"g": "1000", "b": "400k", "minrate": "400k", "maxrate": "400k", "bufsize": "400k"}]
)
def test_a_second_is_found_with_its_box_and_idle_footage_costs_little(archive, videos, options):
    camera(
        videos / "a.mp4", 120, ("red", 70.4, 71.4, LEFT), ("blue", 90, 102, RIGHT), disturb=restless_world, **options
    )
    assert archive.index(videos).frames_encoded < 30
    # The tree takes up to a minute to be learnt. After that, only the two things are followed.
    later = [m for m in archive.search("green", limit=99).moments if m.box and m.start_s > 60]
    assert len(later) == 2
    for colour, span, box in ("red", (70.4, 71.4), LEFT), ("blue", (90, 102), RIGHT):
        best = archive.search(colour).moments[0]
        assert (best.start_s, best.end_s) == pytest.approx(span, abs=0.35)
        assert best.box == pytest.approx(box, abs=0.03)


def test_something_parked_in_a_corner_is_found_in_a_tile(archive, videos):
    archive.index(camera(videos / "a.mp4", 30, ("yellow", 0, 30, (0.68, 0.5, 1, 1))).parent)
    best = archive.search("yellow").moments[0]
    assert (best.start_s, best.end_s, best.box) == (0, 30, pytest.approx((0.6, 0.4, 1, 1)))


def test_two_things_at_once_are_two_moments_and_a_zone_picks_one(archive, videos):
    archive.index(camera(videos / "a.mp4", 12, ("red", 3, 7, LEFT), ("red", 4, 8, RIGHT)).parent)
    assert sorted(round(m.box[0], 1) for m in archive.search("red", limit=2).moments) == [0.1, 0.7]
    assert all(moment.box[0] > 0.5 for moment in archive.search("red", zone="0.5,0,1,1").moments)


def test_an_ignored_area_is_not_followed(home, videos):
    camera(videos / "yard/a.mp4", 12, ("red", 3, 7, LEFT), ("red", 8, 10, RIGHT))
    with Archive.open(configure(home, cameras={"yard": {"ignore": [[0, 0, 0.5, 1]]}})) as archive:
        archive.index(videos)
        assert [round(moment.start_s) for moment in archive.search("red", every=True).moments] == [8]


def test_a_crowd_stays_within_the_budget(home, videos):
    random = np.random.default_rng(0)
    places = [(x, y, x + 0.04, y + 0.08) for x, y in random.uniform(0.02, 0.9, (200, 2))]
    camera(
        videos / "a.mp4",
        60,
        *(("blue", at, at + 2, box) for at, box in zip(np.arange(200) * 0.29, places, strict=True)),
    )
    with Archive.open(configure(home, index={"samples_per_minute": 20})) as archive:
        assert archive.index(videos).frames_encoded <= 2 * 25 + 6  # whole pictures, regions, tiles


def test_a_moving_camera_is_sampled_plainly(archive, videos):
    landscape = np.random.default_rng(0).integers(0, 255, (9, 60, 3)).repeat(30, 0).repeat(30, 1)

    def pan(pixels, time_s):
        pixels[:] = landscape[:, round(40 * time_s) :][:, :480]

    archive.index(camera(videos / "a.mp4", 25, disturb=pan).parent)
    assert {moment.box for moment in archive.search("red", limit=50).moments} == {None}


def test_an_event_across_two_files_is_one_moment_and_one_clip(archive, videos, tmp_path):
    large = 0.3, 0.3, 0.5, 0.6

    def flicker(pixels, time_s):
        pixels[81:162, 144:240, 0] -= 30 * (round(time_s * 5) % 2) * (pixels[100, 150, 0] > 200)

    camera(videos / "yard/2026-03-09_08-00-00.mp4", 20, ("red", 16, 20, large), disturb=flicker)
    camera(videos / "yard/2026-03-09_08-00-20.mp4", 20, ("red", 0, 3, large), disturb=flicker)
    archive.index(videos, timezone="Europe/Berlin")
    (found,) = archive.search("red", every=True).moments
    assert (found.start_s, found.end_s) == pytest.approx((16, 23), abs=1.3)
    assert (len(found.parts), found.start_time[:18], found.start_time[-6:]) == (2, "2026-03-09T08:00:1", "+01:00")
    clip = archive.export(found.video, 15, 25, tmp_path / "clip.mp4")
    assert (clip.duration_s, clip.notes, len(colours_in(clip.path))) == (10, [], 50)


def test_a_track_is_whole_across_the_end_of_a_chunk(archive, videos):
    archive.index(camera(videos / "a.mp4", 620, ("red", 595, 607, LEFT), rate=1, size=(320, 180)).parent)
    (found,) = archive.search("red", every=True).moments
    assert (found.start_s, found.end_s) == pytest.approx((595, 607), abs=1)


@pytest.mark.parametrize("seconds", [58, 100])
def test_a_change_of_light_loses_no_event_before_or_after(archive, videos, seconds):
    def dimmed(pixels, time_s):
        pixels *= 0.35 if 45 <= time_s < 48 else 1

    archive.index(
        camera(videos / "a.mp4", seconds, ("red", 10, 15, LEFT), ("red", 53, 56, RIGHT), disturb=dimmed).parent
    )
    assert [round(moment.start_s) for moment in archive.search("red", every=True).moments if moment.box] == [10, 53]
