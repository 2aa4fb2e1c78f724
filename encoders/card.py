"""The few facts about a SigLIP or CLIP model that are needed to feed it."""

import json
from dataclasses import dataclass
from pathlib import Path

from momentsearch.core.errors import MomentSearchError


@dataclass(frozen=True, slots=True)
class Card:
    family: str
    """clip, siglip, or siglip2 for the variable-resolution models."""
    picture_size: int
    tokens: int
    pad_id: int
    dimensions: int
    temperature: float
    """The difference in cosine that the model was trained to read as one unit of log odds."""


def family_of(folder: Path) -> str:
    if (folder / "open_clip_config.json").exists() and not (folder / "preprocessor_config.json").exists():
        return "open_clip"
    config = folder / "config.json"
    family = json.loads(config.read_text()).get("model_type") if config.exists() else None
    if family not in ("clip", "siglip", "siglip2"):
        raise MomentSearchError(
            f"{folder} holds a {family} model; set encoder.model in config.toml to a SigLIP or CLIP model."
        )
    return family
