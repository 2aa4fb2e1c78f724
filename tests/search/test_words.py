import av
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from support import configure, run_command
from support.films import camera, film, recording, tone
from support.lectures import TALK, slides, subtitles, voice

from momentsearch import Archive, UsageError


@pytest.fixture(scope="module")
def lectures(tmp_path_factory, tiny_model):
    root = tmp_path_factory.mktemp("lectures")
    subtitles(film(root / "videos/talk.mp4", ("grey", 40), ("red", 4), ("grey", 16)).with_suffix(".en.vtt"))
    subtitles(root / "videos/talk.de.srt", [(20, 29, "Ein Angreifer kann jeden Schlüssel ausprobieren.")])
    title, bullets = "Memory allocation", ["The heap grows upwards", "Free every block once"]
    states = ([title], 3), ([title, bullets[0]], 3), ([title, *bullets], 4), (["Scheduling", "2026-03-09 08:00:01"], 4)
    subtitles(slides(root / "videos/os.mp4", *states).with_suffix(".srt"), [(6, 10, "Free every block exactly once.")])
    home = configure(root / "home", encoder={"model": tiny_model}, words={"screen": "always"})
    with Archive.open(home) as archive:
        assert archive.index(root / "videos").complete
        yield archive


def words_of(archive):
    (video,) = archive.status().videos
    return video.words


def test_a_question_finds_the_explanation_and_no_more(lectures):
    best = lectures.search("where she explains why short keys are a problem").moments[0]
    assert (best.sources, best.weak, best.end_s) == (("speech",), False, 29)
    assert best.start_s >= 20
    assert "laptop" in best.text


@pytest.mark.parametrize(
    ("query", "starts_s"),
    [('"cafe in zurich"', [45]), ("“机器学习”", [52]), ('"due on Friday" homework', [4]), ('"on due Friday"', [])],
)
def test_quoted_words_must_be_there(lectures, query, starts_s):
    assert [moment.start_s for moment in lectures.search(query).moments] == starts_s


def test_what_is_not_said_is_weak_and_the_picture_still_answers(lectures):
    assert all(moment.weak for moment in lectures.search("the migration of penguins", source="speech").moments)
    best = lectures.search("red").moments[0]
    assert (best.sources, best.start_s) == (("picture",), 40)


def test_a_bullet_keeps_its_own_time_and_a_clock_is_not_read(lectures):
    (best,) = lectures.search('"heap grows"', source="screen").moments
    assert (best.start_s, best.end_s) == pytest.approx((3, 10), abs=0.6)
    assert [(round(line.start_s), line.text) for line in lectures.chapters("os.mp4")] == [
        (0, "Memory allocation"),
        (10, "Scheduling"),
    ]
    assert not any("2026" in line.text for line in lectures.transcript("os.mp4", "screen"))


def test_agreement_counts_for_more(lectures):
    both, *alone = (
        lectures.search("releasing blocks one time", source=s).moments[0] for s in (None, "speech", "screen")
    )
    assert set(both.sources) >= {"speech", "screen"}
    assert both.score > max(moment.score for moment in alone)
    with pytest.raises(UsageError, match="no source"):
        lectures.search("a", source="smell")


def test_the_command_exports_each_language_apart(lectures):
    arguments = "transcript", "talk.mp4", "--format", "srt"
    assert run_command(lectures.home, *arguments).stdout.startswith("1\n00:00:20,000 --> 00:00:29,000\nEin Angreifer")
    assert [line.text for line in lectures.transcript("talk.mp4", track=1)] == [text for _, _, text in TALK]


def test_subtitles_added_or_corrected_later_embed_no_picture(either_archive, videos):
    film(videos / "talk.mp4", ("grey", 10))
    either_archive.index(videos)
    for word in "giraffe", "zebra":
        subtitles(videos / "talk.srt", [(2, 5, f"Look at the {word}.")])
        assert either_archive.index().frames_encoded == 0
        assert [m.text for m in either_archive.search('"look at"').moments] == [f"Look at the {word}."]
    (videos / "talk.srt").unlink()
    either_archive.index()
    assert either_archive.search("zebra", source="speech").moments == []
    assert not list(either_archive.home.glob("words/*/*/*-subtitles-*"))


def test_an_embedded_track_is_read(archive, videos, tmp_path):
    parts = film(tmp_path / "a.mp4", ("grey", 10)), subtitles(tmp_path / "a.srt", TALK[:2])
    with av.open(videos / "talk.mkv", "w") as output, av.open(parts[0]) as picture, av.open(parts[1]) as text:
        copies = {part: output.add_stream_from_template(part.streams[0]) for part in (picture, text)}
        for part, copy in copies.items():
            for packet in (packet for packet in part.demux() if packet.size):
                packet.stream = copy
                output.mux(packet)
    archive.index(videos)
    assert [(line.start_s, line.text) for line in archive.transcript("talk.mkv")] == [(a, t) for a, _, t in TALK[:2]]


def test_speech_that_starts_late_keeps_its_time_and_stands_in_for_empty_subtitles(archive, videos):
    film(videos / "talk.mkv", ("grey", 20), sound=(12, voice("The weather is very cold in the winter.")))
    (videos / "talk.srt").write_text("\n")
    assert "talk.srt" in archive.index(videos).warnings[str(videos / "talk.mkv")]
    best = archive.search("chilly season", source="speech").moments[0]
    assert "winter" in best.text
    assert (best.start_s, best.end_s) == pytest.approx((12, 15), abs=1)


def test_sound_alone_is_found_and_plays(archive, videos):
    recording(videos / "talk.m4a", np.concatenate([np.zeros(48000, np.float32), voice("Please open the window now.")]))
    archive.index(videos)
    best = archive.search("open the window").moments[0]
    assert best.start_s == pytest.approx(3, abs=0.6)
    from momentsearch.core.spans import Span

    with av.open(archive.playable(best.video_id, Span(best.start_s, best.end_s)).path) as clip:
        assert [stream.type for stream in clip.streams] == ["audio"]


@pytest.mark.parametrize("kind", ["silence", "hum", "traffic"])
def test_noise_gives_no_words_and_needs_no_model(home, videos, kind):
    passing = np.random.default_rng(0).normal(0, 0.1, 160000) * np.hanning(160000)
    recording(videos / "a.m4a", {"silence": 0 * tone(10), "hum": tone(10), "traffic": passing.astype(np.float32)}[kind])
    with Archive.open(configure(home, words={"speech_model": str(videos)})) as archive:
        assert archive.index(videos).complete
        assert words_of(archive)["speech"].state == "none"


def test_a_failed_stage_leaves_the_others_and_can_be_turned_off(home, videos):
    film(videos / "talk.mp4", ("red", 4), sound=(0, voice("Please open the window now.")))
    with Archive.open(configure(home, words={"speech_model": str(videos)})) as archive:
        assert not archive.index(videos).complete
        assert words_of(archive)["speech"].state == "failed"
        assert archive.search("red").moments[0].start_s == 0
    assert "holds no model weights" in run_command(home, "status").stdout
    with Archive.open(configure(home, folders={str(videos): {"speech": False}})) as archive:
        assert archive.index().complete
        assert words_of(archive)["speech"].state == "none"


def test_a_damaged_word_index_is_rebuilt(home, videos):
    subtitles(film(videos / "talk.mp4", ("grey", 10)).with_suffix(".srt"))
    with Archive.open(home) as archive:
        archive.index(videos)
    next(home.glob("word-index/*/index.faiss")).write_bytes(b"")
    with Archive.open(home) as archive:
        archive.index()
        assert archive.search('"homework"').moments[0].start_s == 4


def test_a_slide_that_changes_one_number_is_read_again(home, videos):
    slides(
        videos / "a.mp4",
        *((["Results", f"Accuracy was {n} percent", "Exam on 12/03/2027 at 10:00"], 6) for n in (91, 47)),
    )
    with Archive.open(configure(home, words={"screen": "always"})) as archive:
        archive.index(videos)
        spans = [
            [(m.start_s, m.end_s) for m in archive.search(f'"{text}"').moments]
            for text in ("91 percent", "47 percent", "exam on")
        ]
        assert spans == [[(0, 6)], [(6, 12)], [(0, 6), (6, 12)]]
        assert archive.search("???", source="screen").moments == []


def test_slides_are_read_unasked_and_a_camera_on_bare_tarmac_is_not(tmp_path, videos, real_encoder):
    def overlay(pixels, time_s):
        draw = ImageDraw.Draw(picture := Image.new("RGB", (420, 36)))
        draw.text((4, 2), f"2026-03-09 08:00:{int(time_s):02} North car park gate", "white", ImageFont.load_default(20))
        pixels[8:44, 8:428] = picture

    camera(videos / "yard.mp4", 12, size=(960, 540), disturb=overlay)
    slides(videos / "talk.mp4", (["Memory allocation", "The heap grows upwards"], 6))
    with Archive.open(tmp_path / "default") as archive:
        assert archive.index(videos).transcripts == 1
        assert archive.search('"heap grows"').moments[0].video.endswith("talk.mp4")


def test_turning_a_stage_off_erases_what_it_stored(home, videos):
    slides(videos / "a.mp4", (["Secret plans", "Leave at dawn"], 4))
    for screen, stored in ("always", True), ("never", False):
        with Archive.open(configure(home, words={"screen": screen})) as archive:
            archive.index(videos)
        assert any(b"dawn" in path.read_bytes() for path in home.rglob("*") if path.is_file()) == stored


def test_long_sentences_export_as_cues_of_two_rows(archive, videos):
    text = "An attacker " + "can simply try every key and " * 6 + "wait."
    subtitles(film(videos / "a.mp4", ("grey", 20)).with_suffix(".srt"), [(2, 18, text)])
    archive.index(videos)
    cues = run_command(archive.home, "transcript", "a.mp4", "--format", "srt").stdout.strip().split("\n\n")
    rows = [cue.splitlines()[2:] for cue in cues]
    assert " ".join(row for own in rows for row in own) == text
    assert all(len(own) <= 2 and max(map(len, own)) <= 42 for own in rows)
    assert "00:00:02,000 -->" in cues[0] and "--> 00:00:18,000" in cues[-1]
