import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT
from support.films import film
from support.serving import serving

BIN = Path(sys.executable).parent
SOURCE = "api", "core", "encoders", "indexer", "media", "migrations", "rerank", "search", "store", "ui"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment with the project installed from a git URL, which builds its wheel, and our dependencies."""
    root = tmp_path_factory.mktemp("installed")
    for name in SOURCE:
        shutil.copytree(ROOT / name, root / "clone" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, root / "clone")
    for command in "init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm test":
        subprocess.run(["git", *command.split()], cwd=root / "clone", check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / "venv"], check=True)
    install = "install", "--quiet", "--no-deps", f"git+file://{root / 'clone'}"
    subprocess.run([BIN / "pip", "--python", root / "venv/bin/python", *install], check=True)
    packages = next(root.glob("venv/lib/*/site-packages"))
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])
    return root / "venv/bin/momentsearch", packages


def test_the_wheel_holds_every_file_under_one_package(installed):
    package = installed[1] / "momentsearch"
    for name in SOURCE:
        for path in (ROOT / name).rglob("*.*"):
            if "__pycache__" not in path.parts:
                assert (package / path.relative_to(ROOT / "api" if name == "api" else ROOT)).exists(), path
    assert not (installed[1] / "search").exists()


def test_the_installed_command_indexes_and_serves_the_page(installed, home, videos, page):
    film(videos / "a.mp4", ("red", 3))
    environment = os.environ | {"MOMENTSEARCH_HOME": str(home)}
    subprocess.run([installed[0], "index", videos], env=environment, cwd=videos, check=True)
    with serving(home, command=installed[0]) as url:
        page.goto(url)
        page.get_by_label("Describe a moment").fill("red")
        page.keyboard.press("Enter")
        assert "a.mp4" in page.locator(".card").first.inner_text()


def test_the_checkers_see_across_folders(tmp_path):
    import momentsearch

    planted = tmp_path / "momentsearch"
    shutil.copytree(Path(momentsearch.__file__).parent, planted)
    (planted / "core/upward.py").write_text("import momentsearch.search.results\n")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    layers = subprocess.run([BIN / "lint-imports", "--no-cache"], env=environment, cwd=ROOT, capture_output=True)
    assert b"momentsearch.core.upward -> momentsearch.search.results" in layers.stdout
    wrong = "from momentsearch.indexer.report import IndexReport\nfrom momentsearch.core.spans import Span\n"
    types = subprocess.run(
        [BIN / "mypy", "-c", wrong + "Span(IndexReport().failures, 1)"], cwd=ROOT, capture_output=True
    )
    assert b'"Span" has incompatible type "dict[str, str]"' in types.stdout


def test_importing_loads_no_heavy_library():
    check = "import sys, momentsearch; print(sorted({'torch', 'numpy', 'av', 'sqlalchemy'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "[]"
