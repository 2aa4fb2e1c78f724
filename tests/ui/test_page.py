import pytest
from support.films import colour_of

_PIXEL = """video => {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.drawImage(video, 0, 0, 1, 1);
    return [...context.getImageData(0, 0, 1, 1).data].slice(0, 3);
}"""
_PLAYED = """video => new Promise(done => video.addEventListener("pause",
    () => done([video.played.start(0), video.played.end(0)]), {once: true}))"""


@pytest.mark.parametrize(("colour", "name", "length_s"), [("red", "a.mp4", 4), ("green", "<img src=x> *b*.mkv", 3)])
def test_a_typed_query_plays_just_its_moment(page, server, colour, name, length_s):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(server)
    page.get_by_label("Describe a moment").fill(colour)
    page.keyboard.press("Enter")
    card = page.locator(".card").first
    assert name in card.inner_text()
    assert card.bounding_box()["width"] < 300  # the styles have loaded
    card.click()
    video = page.locator("video")
    start_s, end_s = video.evaluate(_PLAYED)
    assert end_s - start_s == pytest.approx(length_s, abs=0.3)
    assert colour_of(video.evaluate(_PIXEL)) == colour
    assert card.locator("img").evaluate("image => image.naturalWidth") > 0
    assert all(url.startswith((server, "data:", "blob:")) for url in requested)
