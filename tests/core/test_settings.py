import tomllib

import pytest
from support import ROOT

from momentsearch import UsageError
from momentsearch.core.settings import Settings, load_settings


def test_the_documented_config_holds_every_default():
    assert tomllib.loads((ROOT / "config.toml").read_text()) == Settings().model_dump(mode="json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[search]\nlimt = 3", "unknown key 'limt'; the nearest known one is 'limit'"),
        ("[serch]\nlimit = 3", "unknown key 'serch'; the nearest known one is 'search'"),
        ("port = 3", "nearest known one is 'serve.port'"),
        ("[search]\nlimit = 0", "search.limit"),
        ("[search", "not valid TOML"),
    ],
)
def test_a_wrong_config_is_explained(tmp_path, text, message):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_settings(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_config_reads_as_notepad_saves_it(tmp_path, encoding):
    (tmp_path / "config.toml").write_bytes('[encoder]\r\nmodel = "Tür 🙂"\r\n'.encode(encoding))
    assert load_settings(tmp_path).encoder.model == "Tür 🙂"
