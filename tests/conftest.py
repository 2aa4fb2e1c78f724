import os
import shutil

import pytest
from hypothesis import settings
from support import configure, unavailable
from support.films import film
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
