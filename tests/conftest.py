import os
import shutil
from types import SimpleNamespace

import httpx
import pytest
from hypothesis import settings
from support import configure, unavailable
from support.films import film, tone
from support.lectures import subtitles
from support.postgresql import Postgres
from support.serving import serving

from momentsearch import Archive, MomentSearchError
from momentsearch.core.settings import Settings
from momentsearch.encoders.encoder import Encoder

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

os.environ.pop("MOMENTSEARCH_DATABASE_URL", None)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    from support.tiny_model import save_model

    return save_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="session")
def real_encoder():
    try:
        return Encoder(Settings().encoder.model)
    except MomentSearchError:
        unavailable("The default model")


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.destroy()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else ""


@pytest.fixture
def home(tmp_path, tiny_model):
    return configure(tmp_path / "home", encoder={"model": tiny_model}, words={"speech_model": "openai/whisper-base"})


@pytest.fixture
def videos(tmp_path):
    (folder := tmp_path / "videos").mkdir()
    return folder


@pytest.fixture
def archive(home):
    with Archive.open(home) as opened:
        yield opened


@pytest.fixture
def either_archive(home, database_url):
    """On SQLite, and on PostgreSQL."""
    with Archive.open(configure(home, catalog={"url": database_url})) as opened:
        yield opened


@pytest.fixture(scope="session")
def indexed_home(tmp_path_factory, tiny_model):
    """Shared by the tests that only read."""
    root = tmp_path_factory.mktemp("indexed")
    film(root / "videos/yard/a.mp4", ("grey", 6), ("red", 4), ("grey", 6), ("blue", 5), rate=10)
    film(root / "videos/gate/<img src=x> *b*.mkv", ("white", 5), ("green", 3), ("white", 4), rate=10, codec="libx265")
    with Archive.open(configure(root / "home", encoder={"model": tiny_model})) as archive:
        archive.index(root / "videos")
    return root / "home"


@pytest.fixture(scope="session")
def server(indexed_home):
    with serving(indexed_home) as url:
        yield url


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(30_000)
        yield context.new_page()


@pytest.fixture(scope="session")
def team(tmp_path_factory, tiny_model):
    """A server that asks for tokens, on two cameras with clock times. The yard has a gap from 08:00:40 to 08:02."""
    root = tmp_path_factory.mktemp("team")
    film(
        root / "videos/yard/2026-03-09_08-00-00.mp4",
        ("grey", 6),
        ("red", 4),
        ("grey", 10),
        rate=10,
        sound=(0, tone(20)),
    )
    film(root / "videos/yard/2026-03-09_08-00-20.mp4", ("blue", 20), rate=10)
    film(root / "videos/yard/2026-03-09_08-02-00.mp4", ("yellow", 10), rate=10)
    office = film(root / "videos/office/2026-03-09_08-00-00.mp4", ("white", 6), ("purple", 4), ("white", 6), rate=10)
    subtitles(office.with_suffix(".srt"), [(2, 5, "The safe opens with a <b>brass</b> key."), (11, 14, "Good night.")])
    film(root / "more/door/a.mp4", ("orange", 4))
    home = configure(
        root / "home", encoder={"model": tiny_model}, serve={"sign_in": True, "roots": [str(root / "more")]}
    )
    with Archive.open(home) as archive:
        archive.index(root / "videos", timezone="UTC")
        limits = {"admin": {"admin": True}, "viewer": {}, "guard": {"cameras": ["Yard"]}}
        tokens = {name: archive.tokens.create(name, **own) for name, own in limits.items()}
        with serving(home) as url:
            clients = {
                name: httpx.Client(
                    base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60
                )
                for name, token in tokens.items()
            }
            yield SimpleNamespace(root=root, archive=archive, url=url, tokens=tokens, **clients)
