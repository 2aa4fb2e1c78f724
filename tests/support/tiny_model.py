"""A real SigLIP model, small enough to train in seconds, that knows the names of colours."""

import json

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoModel, PreTrainedTokenizerFast, SiglipConfig

from support.films import COLOURS

_SIZE, _TOKENS = 32, 8


def save_model(folder, *, config_class=SiglipConfig, steps=250, seed=0):
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    words = ["<pad>", "<eos>", "<unk>", *COLOURS]
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(single="$A <eos>", special_tokens=[("<eos>", 1)])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>", eos_token="<eos>")
    tower = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = {"vocab_size": len(words), "max_position_embeddings": _TOKENS, "eos_token_id": 1, "bos_token_id": None}
    vision = {"image_size": _SIZE, "patch_size": 16, "num_patches": 4}
    config = config_class(text_config=tower | text | {"pad_token_id": 0}, vision_config=tower | vision)
    model = AutoModel.from_config(config)
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    # Each colour is pulled to an axis of its own; so are words that name no colour, and no picture shows.
    targets = torch.eye(32)[: len(COLOURS) + 1]
    for _ in range(steps):
        texts = [" ".join(random.permutation([name, *["x"] * random.integers(4)])) for name in [*COLOURS, "x"]]
        ids = tokenizer(texts, padding="max_length", max_length=_TOKENS, return_tensors="pt").input_ids
        colours = torch.tensor(np.array(list(COLOURS.values())) + random.normal(0, 8, (len(COLOURS), 3))).float()
        pixels = colours[..., None, None].expand(-1, -1, _SIZE, _SIZE) / 127.5 - 1
        output = model(input_ids=ids, pixel_values=pixels)
        loss = (output.text_embeds - targets).square().sum() + (output.image_embeds - targets[:-1]).square().sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    model.logit_scale.data.fill_(np.log(20))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
    return folder
