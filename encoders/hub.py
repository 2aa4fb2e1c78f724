"""Finds a pretrained model, in a folder or on the Hugging Face hub, and tells one model from another."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import xxhash

from momentsearch.core.errors import MomentSearchError, first_line
from momentsearch.core.files import atomically, digest
from momentsearch.core.places import model_cache

log = logging.getLogger(__name__)

_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_WEIGHTS = ["model*.safetensors", "open_clip_model.safetensors", "pytorch_model*.bin", "model.bin"]


def named_from(home: Path, name: str) -> str:
    """A folder is named from the home, as the config is, and not from wherever the command runs."""
    folder = home / os.path.expanduser(name)  # noqa: PTH111 - pathlib raises on "~name"
    return str(folder) if folder.is_dir() else name


def at_hand(name: str) -> bool:
    return Path(name).is_dir() or (model_cache() / "downloaded" / _key(name)).exists()


def locate(name: str, setting: str) -> Path:
    """The folder with the model's files. The network is used only when they are not here yet."""
    if (folder := Path(name)).is_dir():
        if not weights(folder):
            raise MomentSearchError(f"The folder {folder} holds no model weights; correct {setting} in config.toml.")
        return folder
    import huggingface_hub as hub

    try:
        config = hub.try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and at_hand(name):
            return Path(config).parent
        log.info("Fetching the model %s; this happens once.", name)
        hub.logging.set_verbosity_error()
        hub.utils.disable_progress_bars()
        for pattern in _WEIGHTS:
            folder = Path(hub.snapshot_download(name, allow_patterns=[*_SMALL_FILES, pattern]))
            if weights(folder):
                with atomically(model_cache() / "downloaded" / _key(name)) as marker:
                    marker.touch()
                return folder
        raise FileNotFoundError("it has no weights")
    except Exception as error:  # the hub client has no common base for its errors
        raise MomentSearchError(
            f"Cannot get the model '{name}' ({first_line(error)}); check the name and the connection to "
            f"huggingface.co, or set {setting} in config.toml to a folder that holds it."
        ) from error


def weights(folder: Path) -> Sequence[Path]:
    return next((found for pattern in _WEIGHTS if (found := sorted(folder.glob(pattern)))), [])


def identity(folder: Path) -> str:
    """Names the weights themselves, so a copied model is the same and a retrained one under its name is not."""
    files = weights(folder)
    remembered = model_cache() / "identities" / _key(repr([(f.resolve(), f.stat().st_mtime_ns) for f in files]))
    if not remembered.exists():
        with atomically(remembered) as scratch:
            scratch.write_text(_key("".join(digest(file) for file in files)))
    return remembered.read_text()


def _key(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode())
