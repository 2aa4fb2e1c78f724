"""Loads a vision transformer that was saved in OpenCLIP's layout into the equivalent transformers class."""

import json
import re
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from transformers import CLIPConfig, CLIPModel

_RENAMES = {
    r"^visual\.transformer\.resblocks": "vision_model.encoder.layers",
    r"^transformer\.resblocks": "text_model.encoder.layers",
    r"^visual\.conv1": "vision_model.embeddings.patch_embedding",
    r"^visual\.class_embedding": "vision_model.embeddings.class_embedding",
    r"^visual\.positional_embedding": "vision_model.embeddings.position_embedding.weight",
    r"^visual\.ln_pre": "vision_model.pre_layrnorm",
    r"^visual\.ln_post": "vision_model.post_layernorm",
    r"^visual\.proj": "visual_projection.weight",
    r"^text_projection": "text_projection.weight",
    r"^token_embedding": "text_model.embeddings.token_embedding",
    r"^positional_embedding": "text_model.embeddings.position_embedding.weight",
    r"^ln_final": "text_model.final_layer_norm",
    r"\.ln_(\d)": r".layer_norm\1",
    r"\.c_fc": ".fc1",
    r"\.c_proj": ".fc2",
    r"\.attn\.": ".self_attn.",
}


def load(folder: Path) -> tuple[Any, list[float], list[float]]:
    """The model, and the mean and deviation by which it scales pixels."""
    saved = json.loads((folder / "open_clip_config.json").read_text())
    shape, pixels = saved["model_cfg"], saved["preprocess_cfg"]
    text, vision = shape["text_cfg"], shape["vision_cfg"]

    def tower(part: dict[str, Any], heads: int) -> dict[str, Any]:
        return {
            "hidden_size": part["width"],
            "intermediate_size": int(part["width"] * part.get("mlp_ratio", 4)),
            "num_hidden_layers": part["layers"],
            "num_attention_heads": heads,
            "hidden_act": "quick_gelu" if shape.get("quick_gelu") else "gelu",
        }

    config = CLIPConfig(
        projection_dim=shape["embed_dim"],
        text_config=tower(text, text["heads"]) | {"max_position_embeddings": text["context_length"]},
        vision_config=tower(vision, vision["width"] // vision.get("head_width", 64))
        | {"image_size": vision["image_size"], "patch_size": vision["patch_size"]},
    )
    state = {}
    for name, tensor in load_file(folder / "open_clip_model.safetensors").items():
        for old, new in _RENAMES.items():
            name = re.sub(old, new, name)
        if "in_proj_" in name:
            for letter, third in zip("qkv", tensor.chunk(3), strict=True):
                state[name.replace("in_proj_", f"{letter}_proj.")] = third
        else:
            state[name] = tensor.T if name.endswith("_projection.weight") else tensor
    model = CLIPModel(config)
    model.load_state_dict(state)
    return model, pixels["mean"], pixels["std"]
