"""Saves and loads rerankers as safetensors, with their configuration and their encoder inside."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from momentsearch.core.errors import MomentSearchError, UsageError, first_line
from momentsearch.core.files import atomically, require_format
from momentsearch.rerank.families import describe, rebuild
from momentsearch.rerank.model import Reranker

FORMAT = 1


def starter_path(kind: str) -> Path:
    return Path(__file__).with_name(f"starter-{kind}.safetensors")


def save_weights(model: Reranker, path: Path, encoder: tuple[str, str] | None) -> None:
    """`encoder` is the id and name of the model whose vectors it was trained on; None if they were generated."""
    about = {"format": FORMAT, **describe(model), "encoder": encoder}
    with atomically(path) as scratch:
        scratch.write_bytes(save(model.state_dict(), {"momentsearch": json.dumps(about)}))


def load_weights(path: Path, encoder_id: str | None) -> Reranker:
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})["momentsearch"])
            require_format(path, about["format"], FORMAT)
            model = rebuild(about)
            model.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (OSError, SafetensorError, KeyError) as error:
        raise MomentSearchError(f"{path} does not hold a reranker's weights ({first_line(error)}).") from error
    if (trained_for := about.get("encoder")) and trained_for[0] != encoder_id:
        raise UsageError(f"{path} was trained for the encoder '{trained_for[1]}'; use that one, or train again.")
    return model.eval()
