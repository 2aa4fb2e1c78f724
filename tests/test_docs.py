"""The manual's Python examples and links work."""

import re

import pytest
from support import ROOT
from support.films import film
from support.serving import serving

from momentsearch import Archive

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    page.name: found for page in PAGES if (found := re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_python_examples_run(name, archive, tmp_path, monkeypatch):
    archive.index(film(tmp_path / "recordings/yard/a.mp4", ("grey", 14), ("red", 4), ("grey", 4)).parents[1])
    monkeypatch.setenv("MOMENTSEARCH_HOME", str(archive.home))
    monkeypatch.chdir(tmp_path)
    printed, before = [], {path.name for path in tmp_path.iterdir()}
    for code in EXAMPLES[name]:
        given = {
            "archive": archive,
            "moment": archive.search("red").moments[0],
            "print": lambda *said: printed.append(said),
        }
        if Archive.connect.__name__ in code:
            with serving(archive.home) as url:
                exec(code.replace("http://127.0.0.1:8501", url), given)
        else:
            exec(code, given)
    assert printed or archive.verdicts() or {path.name for path in tmp_path.iterdir()} > before


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
