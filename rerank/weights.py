"""Saves and loads rerankers as safetensors, with their configuration inside."""

import json
from dataclasses import asdict
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save

from momentsearch.core.files import atomically, require_format
from momentsearch.rerank.acrn import Acrn, AcrnConfig
from momentsearch.rerank.model import Reranker

FORMAT = 1


def starter_path(kind: str) -> Path:
    return Path(__file__).with_name(f"starter-{kind}.safetensors")


def save_weights(model: Acrn, path: Path) -> None:
    about = {"format": FORMAT, "kind": "acrn", "config": asdict(model.config)}
    with atomically(path) as scratch:
        scratch.write_bytes(save(model.state_dict(), {"momentsearch": json.dumps(about)}))


def load_weights(path: Path) -> Reranker:
    with safe_open(path, "pt") as file:
        about = json.loads(file.metadata()["momentsearch"])
        require_format(path, about["format"], FORMAT)
        model = Acrn(AcrnConfig(**about["config"]))
        model.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    return model.eval()
