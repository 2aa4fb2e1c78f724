import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED_DATA, needs_shared_data
from support.lectures import TALK, subtitles

from momentsearch.core.errors import MediaError
from momentsearch.core.transcripts import Line, sentences
from momentsearch.indexer.scan import Entry
from momentsearch.indexer.sidecars import sidecars_by_video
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
        assert not [line for line in lines if re.search(r"-->|</?[a-z][^<>]*>|\{\\|&\w+;|\ufffd", line.text)]
    assert empty == ["pysubs2_subtitle_with_attached_images_aegisub.ass"]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        (
            "a.srt",
            "1\n0:01 --> 0:02\nIf x<y and y>z, take {1, 2} from List<T>.",
            ["If x<y and y>z, take {1, 2} from List<T>."],
        ),
        ("a.vtt", "WEBVTT\n0:01.0 --> 0:02.0\nOne\n\nmore\n \n0:03,0 --> 0:04,0\n&lt;b&gt;", ["One more", "<b>"]),
        ("a.srt", "1\n0:01 --> 0:02\n42\n2\n0:03 --> 0:04\n\n3\n0:05 --> 0:06\nEnd", ["42", "End"]),
        ("a.sbv", "0:00:01.000,0:00:02.000\n[Professor] a --> b", ["[Professor] a --> b"]),
        (
            "a.srt",
            "0:01 --> 0:02\na\n\n0:02 --> 0:03\na\nb\n\n0:03 --> 0:04\na\nb\nc\n\n0:04 --> 0:05\nb\nc\nd",
            [*"abcd"],
        ),
    ],
)
def test_no_word_is_lost_to_odd_layout(tmp_path, name, text, said):
    (tmp_path / name).write_text(text)
    assert [line.text for line in read_subtitle_file(tmp_path / name)] == said


def test_subtitles_go_to_the_video_that_their_name_means():
    ours = [
        "Talk 1.srt",
        "talk 1.pt-BR.forced.vtt",
        "Talk 1_en.srt",
        "Talk 1 (English).srt",
        "Subs/Talk 1.srt",
        "Talk 1.mp4.srt",
    ]
    entries = [Entry(f"/v/{name}", 1, 1, "") for name in [*ours, "Talk 1.2.srt", "Talk 1 (2).srt", "Talk 10.srt"]]
    assert {entry.path[3:] for entry in sidecars_by_video(entries, ["/v/Talk 1.mp4"])["/v/Talk 1.mp4"]} == set(ours)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Voilà, c’est très bien. La fenêtre est fermée.", "cp1252"),
        ("El niño está aquí, ¿verdad?", "cp1252"),
        ("Příliš žluťoučký kůň úpěl ďábelské ódy.", "cp1250"),
        ("今日は機械学習について話します", "shift_jis"),
        ("a 🚗", "utf-8"),
        ("C +AGE- one", "ascii"),
    ],
)
def test_one_short_cue_is_read_in_its_own_encoding(tmp_path, text, encoding):
    assert read_subtitle_file(subtitles(tmp_path / "a.srt", [(1, 4, text)], encoding)) == [Line(1, 4, text)]
