import zipfile

import pytest
from playwright.sync_api import expect
from support import configure
from support.films import camera, colour_of, colours_in, film, recording, tone
from support.lectures import subtitles
from support.serving import serving

from momentsearch import Archive

expect.set_options(timeout=30_000)

_PIXEL = """video => {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.drawImage(video, 0, 0, 1, 1);
    return [...context.getImageData(0, 0, 1, 1).data].slice(0, 3);
}"""
_PLAYED = """video => new Promise((done, fail) => {
    const look = () => video.paused && !video.seeking && video.played.length
        ? done([video.played.start(0), video.played.end(video.played.length - 1)]) : setTimeout(look, 50);
    look();
    setTimeout(() => fail(new Error(`stuck at ${video.currentTime}`)), 30000);
})"""


def search(page, query):
    page.get_by_label("Describe a moment").fill(query)
    page.keyboard.press("Enter")


def sign_in(page, team, name, path="/"):
    page.goto(team.url + path)
    page.get_by_label("Token").fill(team.tokens[name])
    page.keyboard.press("Enter")


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


@pytest.mark.parametrize(
    ("colour", "name", "span"), [("red", "a.mp4", (6, 10)), ("green", "<img src=x> *b*.mkv", (5, 8))]
)
def test_a_typed_query_plays_just_its_moment(page, server, colour, name, span):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(server)
    search(page, colour)
    card = page.locator(".card").first
    assert name in card.inner_text()
    assert card.bounding_box()["width"] < 300  # the styles have loaded
    expect(page.get_by_text("No confident match")).to_be_visible()
    card.click()
    video = page.locator("video")
    assert video.evaluate(_PLAYED) == pytest.approx(span, abs=0.2)
    assert colour_of(video.evaluate(_PIXEL)) == colour
    assert card.locator("img").evaluate("image => image.naturalWidth") > 0
    assert all(url.startswith((server, "data:", "blob:")) for url in requested)


def test_other_formats_and_sound_alone_play(page, home, videos):
    kinds = {"red": ("a.avi", "mpeg4"), "green": ("b.ts", "libx264"), "blue": ("c.h264", "libx264")}
    for colour, (name, codec) in kinds.items():
        film(
            videos / name,
            ("grey", 5),
            (colour, 3),
            ("grey", 4),
            rate=25,
            codec=codec,
            sound=(0, tone(12)) if colour == "green" else None,
        )
    subtitles(recording(videos / "d.m4a", tone(12)).with_suffix(".srt"), [(5, 8, "The kettle is boiling.")])
    with Archive.open(home) as archive:
        archive.index(videos)
    with serving(home) as url:
        for query in *kinds, '"kettle"':
            page.goto(f"{url}/?q={query}")
            page.locator(".card").first.click()
            assert page.locator("video").evaluate(_PLAYED) == pytest.approx((5, 8), abs=0.3), query
            assert query not in kinds or colour_of(page.locator("video").evaluate(_PIXEL)) == query


def test_from_sign_in_to_a_trimmed_judged_and_exported_case(page, team, tmp_path):
    page.goto(f"{team.url}/?q=red&camera=yard")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    page.get_by_label("Token").fill(team.tokens["viewer"])
    page.keyboard.press("Enter")
    expect(page.locator(".card").first).to_contain_text("2026-03-09 08:00:06")

    strip, handle = page.locator(".strip").bounding_box(), page.locator(".refined .end").bounding_box()
    drag(page, (handle["x"] + 4, handle["y"] + 9), (strip["x"] + strip["width"] * 9 / 20, handle["y"] + 9))
    assert float(page.get_by_label("End", exact=True).input_value()) == pytest.approx(9, abs=0.1)
    for label, value in ("Start", "7"), ("End", "9"):
        page.get_by_label(label, exact=True).fill(value)
        page.get_by_label(label, exact=True).blur()
    page.keyboard.press("y")
    expect(page.get_by_text("Marked right.")).to_be_visible()
    assert [(v.query, v.span.start_s, v.span.end_s, v.right) for v in team.archive.verdicts()] == [("red", 7, 9, True)]
    page.keyboard.press("y")
    expect(page.get_by_text("Verdict withdrawn.")).to_be_visible()

    with page.expect_download() as clip:
        page.get_by_role("button", name="Export clip").click()
    assert [colour for _, colour in colours_in(clip.value.path())] == ["red"] * 20
    name = "**Gate** <img src=x> :red[a]"
    page.get_by_label("Case", exact=True).fill(name)
    page.get_by_label("Note", exact=True).fill("a van")
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"Added to {name}.")).to_be_visible()
    page.get_by_role("link", name="Cases").click()
    expect(page.get_by_label("Note", exact=True)).to_have_value("a van")
    page.get_by_label("Note", exact=True).fill("a red van")
    page.get_by_label("Note", exact=True).blur()
    page.wait_for_timeout(1500)
    with page.expect_download() as bundle:
        page.get_by_role("link", name="Export the case").click()
    assert b"a red van" in zipfile.ZipFile(bundle.value.path()).read("report.html")
    page.get_by_role("link", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()


def test_keys_step_through_results_and_the_url_holds_the_choice(page, team):
    sign_in(page, team, "viewer")
    search(page, "grey")
    expect(page.locator(".card").first).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("j")
    expect(second := page.locator(".card").nth(1)).to_have_attribute("aria-pressed", "true")
    page.wait_for_timeout(1000)
    page.goto(page.url)
    expect(second).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="More like this").click()
    expect(page.get_by_role("button", name="Like the chosen moment")).to_be_visible()


def test_words_attention_and_a_transcript_to_click_in(page, team):
    sign_in(page, team, "viewer", "/?q=brass key")
    expect(page.locator(".card").first.locator("mark")).to_have_text("brass")
    page.locator(".transcript").get_by_text("Good night.").click()
    assert page.locator("video").evaluate("video => video.currentTime") == pytest.approx(11, abs=1)
    page.goto(f"{team.url}/?q=a red thing&reranker=lnet")
    expect(page.locator(".attention span")).to_have_text(["a", "red", "thing"])


def test_a_limited_token_sees_only_its_camera_on_the_page(page, team):
    sign_in(page, team, "guard", "/?q=purple")
    expect(page.locator(".timeline > span")).to_have_text(["yard"])
    page.get_by_role("link", name="Archive").click()
    expect(page.locator(".days tr")).to_have_count(2)
    assert "office" not in page.locator("body").inner_text()


def test_an_empty_archive_is_filled_from_the_page_and_searched_in_a_zone(page, home, videos):
    camera(videos / "yard/a.mp4", 30, ("red", 5, 10, (0.1, 0.3, 0.25, 0.6)), ("red", 18, 24, (0.7, 0.3, 0.85, 0.6)))
    (videos / "yard/*bad*.mp4").write_text("no video")
    with serving(configure(home, serve={"roots": [str(videos)]})) as url:
        page.goto(url)
        expect(page.get_by_text("Nothing is indexed yet")).to_be_visible()
        page.get_by_role("link", name="Archive").click()
        page.get_by_label("Folder").fill(str(videos))
        page.get_by_role("button", name="Add and index").click()
        expect(page.get_by_text("Last run:")).to_contain_text("1 added, 1 failed")
        expect(page.locator(".rows").first).to_contain_text("*bad*.mp4")
        page.goto(f"{url}/?q=red")
        expect(page.get_by_text("Videos not searched: 1")).to_be_visible()
        page.get_by_role("button", name="Zone").click()
        page.wait_for_timeout(1000)
        frame = page.locator(".zone").bounding_box()
        drag(
            page,
            (frame["x"] + 0.6 * frame["width"], frame["y"] + 20),
            (frame["x"] + frame["width"] - 2, frame["y"] + frame["height"] - 2),
        )
        expect(page.locator(".card:not(.weak)")).to_have_count(1)
        expect(page.locator(".card").first).to_contain_text("0:17")
