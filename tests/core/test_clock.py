from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from momentsearch import UsageError
from momentsearch.core.clock import TimeFilter, iso, parse_hours, parse_instant, parse_weekdays, zone_named
from momentsearch.core.recorders import read_path
from momentsearch.core.times import parse_position

BERLIN = zone_named("europe/berlin")
NOW = datetime(2026, 3, 11, 12, tzinfo=BERLIN).timestamp()  # a Wednesday


@pytest.mark.parametrize(
    ("path", "start"),
    [
        ("yard/ch01_20260309080530.mp4", "08:05:30"),
        ("192.168.1.64_01_20260309080530123_MOTION.mp4", "08:05:30.123000"),
        ("NVR_ch1_main_20260309080530_20260309090000.dav", "08:05:30"),
        ("2026-03-09/001/dav/08/08.05.30-08.10.00[M][0@0][0].dav", "08:05:30"),
        ("RecM01_20260309_080530_080600_6D28808_1A468F9.mp4", "08:05:30"),
        ("20260309/08/20260309_080000_A1B2_ACCC8E/20260309_08/20260309_080530_5C1F.mkv", "08:05:30"),
        ("recordings/2026-03-09/08/yard/05.30.mp4", "08:05:30+00:00"),
        ("events/1/26/03/09/08/05/30/77-video.mp4", "08:05:30"),
        ("Cam1.20260309_080530Z.mp4", "08:05:30+00:00"),
        ("20260309-080530-081000_CH2.avi", "08:05:30"),
        ("Camera1/2026-03-09/08-05-30.mp4", "08:05:30"),
        ("2026-03-09T08:05:30+01:00.mkv", "08:05:30+01:00"),
        ("Screen Recording 2026-03-09 at 08.05.30 PM.mov", "20:05:30"),
        ("2026-03-09T08:05:30-05:00.mkv", "08:05:30-05:00"),
        ("1773043530.mp4", "08:05:30+00:00"),
    ],
)
def test_recorders_names_are_read(path, start):
    assert read_path(f"/disk/{path}").start.isoformat() == f"2026-03-09T{start}"


def test_a_name_that_could_be_either_way_round_is_not_guessed():
    named = read_path("/disk/09-03-2026_08-05-30.mp4")
    assert (named.start, "either way round" in named.doubt) == (None, True)
    assert read_path("/disk/09-03-2026_08-05-30.mp4", "%d-%m-%Y_%H-%M-%S").start == datetime(2026, 3, 9, 8, 5, 30)
    assert read_path("/disk/03-19-2026_08-05-30.mp4").start == datetime(2026, 3, 19, 8, 5, 30)
    assert read_path("/disk/2026-03-09/clip_00010000123000000.mp4").start is None


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2026-03-09", "03-09T00:00"),
        ("2026-03-09T08:00:00Z", "03-09T09:00"),
        ("9 March 2026 8am", "03-09T08:00"),
        ("19.02.2026 8:30", "02-19T08:30"),
        ("Yesterday at 10pm", "03-10T22:00"),
        ("monday", "03-09T00:00"),
        ("2 hours ago", "03-11T10:00"),
        ("yesterday 22.30", "03-10T22:30"),
        ("yesterday 12 noon", "03-10T12:00"),
        ("March 2026", "03-01T00:00"),
        ("2026-03-09 08:00 UTC+1", "03-09T08:00"),
        ("07:15", "03-11T07:15"),
    ],
)
def test_times_are_taken_as_people_type_them(typed, meant):
    assert iso(parse_instant(typed, BERLIN, NOW), BERLIN) == f"2026-{meant}:00+01:00"


@pytest.mark.parametrize("typed", ["03/09/2026", "soon", "", "8", "2026-03-09 08:00 CST", "2026-13-45"])
def test_an_ambiguous_time_is_refused(typed):
    with pytest.raises(UsageError):
        parse_instant(typed, BERLIN, NOW)


@pytest.mark.parametrize(
    "path", ["1/2026-03-09/123456/123456-video.mp4", "a_2026-03-09_1440p.mp4", "2026-03-09_0001.mp4"]
)
def test_other_numbers_are_not_taken_for_a_time(path):
    assert read_path(f"/disk/{path}").start is None


def test_ranges_of_hours_and_days():
    assert iso(parse_instant("28 December", BERLIN, NOW), BERLIN).startswith("2025-12-28")
    assert iso(parse_instant("2026-02", BERLIN, NOW, is_end=True), BERLIN).startswith("2026-03-01")
    assert parse_instant("2026-03-09", BERLIN, NOW, is_end=True) == parse_instant("2026-03-10", BERLIN, NOW)
    assert {parse_hours(text) for text in ("22:00-06:00", "10pm – 6am", "22 to 6", "2200-0600")} == {(79200, 21600)}
    assert parse_weekdays("Fri - mon") == parse_weekdays("weekend, Mondays and friday") == {4, 5, 6, 0}
    assert [parse_position(text) for text in ("75,5", "1:15.5", "0:01:15.5", "75.5 s")] == [75.5] * 4


@given(
    zone=st.sampled_from(["Europe/Berlin", "Australia/Lord_Howe", "Asia/Kathmandu"]),
    day=st.sampled_from([datetime(2026, 3, 28), datetime(2026, 10, 24), datetime(2026, 4, 4)]),
    minutes=st.tuples(st.integers(0, 1440), st.integers(1, 1500), st.integers(0, 1439), st.integers(0, 1439)),
    weekdays=st.frozensets(st.integers(0, 6), min_size=1),
)
def test_a_time_filter_agrees_with_reading_the_clock_each_minute(zone, day, minutes, weekdays):
    zone, (offset, length, opens, closes) = zone_named(zone), minutes
    start = (day.replace(tzinfo=zone) + timedelta(minutes=offset)).timestamp()
    spans = TimeFilter(zone, hours=(60 * opens, 60 * closes), weekdays=weekdays).within(start, 60 * length)
    for minute in range(length):
        local = datetime.fromtimestamp(start + 60 * minute, zone)
        now = 60 * local.hour + local.minute
        in_hours = opens <= now < closes if opens < closes else now >= opens or now < closes
        passes = any(span.start_s <= 60 * minute + 30 < span.end_s for span in spans)
        assert passes == (in_hours and local.weekday() in weekdays)
