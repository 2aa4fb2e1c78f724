import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED_DATA, needs_shared_data
from support.lectures import TALK, subtitles

from momentsearch.core.errors import MediaError
from momentsearch.core.transcripts import Line, sentences
from momentsearch.media.subtitles import read_subtitle_file

ROLLING = """WEBVTT

cue-1
00:01.000 --> 00:03.000 align:start
<v Ada>the<00:01.500><c> first</c> thing</v>

00:03.000 --> 00:03.010
the first thing

cue-2
00:03.010 --> 00:05.000
the first thing
is salt &amp; pepper
"""


def test_ids_tags_and_rolling_repeats_are_left_out(tmp_path):
    (path := tmp_path / "a.vtt").write_text(ROLLING)
    assert read_subtitle_file(path) == [Line(1, 3, "the first thing"), Line(3.01, 5, "is salt & pepper")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["a.srt", "a.VTT"])
def test_what_we_export_reads_back(tmp_path, name, encoding):
    assert read_subtitle_file(subtitles(tmp_path / name, encoding=encoding)) == [Line(*cue) for cue in TALK]


def test_a_time_before_the_start_is_not_read_as_after_it(tmp_path):
    (path := tmp_path / "a.srt").write_text("1\n-00:00:02,000 --> 00:01\nEarly\n")
    assert read_subtitle_file(path) == [Line(0, 1, "Early")]


@given(st.lists(st.tuples(st.floats(0, 3), st.floats(0.1, 5), st.text("ab .,?", min_size=1, max_size=200))))
def test_sentences_keep_every_word_in_order(cues):
    lines, at_s = [], 0.0
    for pause_s, length_s, text in cues:
        lines.append(Line(at_s + pause_s, at_s := at_s + pause_s + length_s, text))
    found = sentences(lines)
    assert [w for line in found for w in line.text.split()] == [w for line in lines for w in line.text.split()]
    assert all(a.start_s <= a.end_s <= b.start_s + 1e-2 for a, b in zip(found, found[1:], strict=False))


@needs_shared_data
def test_every_collected_file_gives_clean_words():
    empty = []
    for path in sorted((SHARED_DATA / "subtitles").iterdir()):
        try:
            lines = read_subtitle_file(path)
        except MediaError:
            empty.append(path.name)
            continue
        assert all(0 <= line.start_s < line.end_s for line in lines), path.name
        assert not [line for line in lines if re.search(r"-->|</?[a-z\d][^<>]*>|\{\\|&\w+;|\ufffd", line.text)]
    assert empty == ["pysubs2_subtitle_with_attached_images_aegisub.ass"]
