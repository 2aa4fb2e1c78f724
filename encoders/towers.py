"""A SigLIP or CLIP model as two torch modules that take raw pixels and token ids."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from momentsearch.encoders import open_clip
from momentsearch.encoders.card import Card, family_of


class PictureTower(nn.Module):
    """(batch, size, size, 3) bytes to (batch, dimensions)."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, model: Any, family: str, mean: list[float], deviation: list[float]) -> None:
        super().__init__()
        self.body, self.projection = model.vision_model, getattr(model, "visual_projection", nn.Identity())
        self.patch = model.config.vision_config.patch_size if family == "siglip2" else 0
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("deviation", 255 * torch.tensor(deviation))

    def forward(self, pictures: Tensor) -> Tensor:
        pixels = (pictures.to(self.mean.dtype) - self.mean) / self.deviation
        if not self.patch:
            return self.projection(self.body(pixel_values=pixels.permute(0, 3, 1, 2)).pooler_output)
        # At its own grid a variable-resolution model resizes no positions, so they are added as they are.
        patches = pixels.unflatten(2, (-1, self.patch)).unflatten(1, (-1, self.patch)).transpose(2, 3)
        embeddings = self.body.embeddings
        hidden = embeddings.patch_embedding(patches.flatten(3).flatten(1, 2)) + embeddings.position_embedding.weight
        return self.body.head(self.body.post_layernorm(self.body.encoder(inputs_embeds=hidden).last_hidden_state))


class TextTower(nn.Module):
    """(batch, tokens) padded ids to (batch, dimensions). SigLIP was trained with no attention mask."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.body, self.projection = model.text_model, getattr(model, "text_projection", nn.Identity())

    def forward(self, ids: Tensor) -> Tensor:
        return self.projection(self.body(input_ids=ids).pooler_output)


def load_towers(folder: Path) -> tuple[Card, Any, PictureTower, TextTower]:
    """The card, the tokenizer and both towers."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if (family := family_of(folder)) == "open_clip":
        family, (model, mean, deviation) = "clip", open_clip.load(folder)
        tokenizer = transformers.CLIPTokenizer.from_pretrained(folder)
    else:
        model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)
        pixels = json.loads((folder / "preprocessor_config.json").read_text())
        mean, deviation = pixels["image_mean"], pixels["image_std"]
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    text, vision = model.config.text_config, model.config.vision_config
    card = Card(
        family=family,
        picture_size=round(vision.num_patches**0.5) * vision.patch_size if family == "siglip2" else vision.image_size,
        tokens=text.max_position_embeddings,
        pad_id=tokenizer.pad_token_id,
        dimensions=model.config.projection_dim if family == "clip" else vision.hidden_size,
        temperature=float((-model.logit_scale.detach()).exp()),
    )
    return card, tokenizer, PictureTower(model, family, mean, deviation).eval(), TextTower(model).eval()
