"""Prepares a sentence embedder: python -m momentsearch.encoders.convert_sentences MODEL_FOLDER TARGET_FOLDER."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import openvino
import torch
import transformers

_UNRELATED = [
    "The committee will vote on the budget next week.",
    "how to bake sourdough bread",
    "A derivative measures the slope of a curve at one point, and we can use it to find a maximum.",
    "a dog runs along the beach",
    "Okay, so, let's get started, and please stop me if you have any questions.",
    "Chapter 3: the French Revolution",
    "Enzymes are proteins that fold into a particular shape.",
    "The compiler turns source code into machine instructions.",
]


class _Pooled(torch.nn.Module):
    """(batch, tokens, width) rows of the token table to (batch, width). The table is most of the model."""

    def __init__(self, model: Any, first_token: bool) -> None:
        super().__init__()
        self.model, self.first_token = model, first_token

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        states = self.model(inputs_embeds=rows).last_hidden_state
        return states[:, 0] if self.first_token else states.mean(1)


def convert(folder: Path, target: Path) -> None:
    target.mkdir()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"), pretty=False)
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
    pooling = folder / "1_Pooling" / "config.json"
    pooled = _Pooled(model, pooling.exists() and json.loads(pooling.read_text()).get("pooling_mode_cls_token", False))
    table = model.get_input_embeddings().weight.detach()
    np.save(target / "tokens.npy", table.half().numpy())
    with torch.no_grad():
        examples = [table[tokenizer(text).input_ids][None] for text in _UNRELATED]
        vectors = torch.nn.functional.normalize(torch.cat([pooled(rows) for rows in examples]))
        # A long example, since a model with a sliding window leaves its mask out of a short one's trace.
        converted = openvino.convert_model(
            pooled, example_input=examples[0].repeat(2, 20, 1), input=[-1, -1, table.shape[1]]
        )
    openvino.save_model(converted, target / "model.xml", compress_to_fp16=False)
    unrelated = (vectors @ vectors.T)[~torch.eye(len(vectors), dtype=torch.bool)].mean()
    (target / "card.json").write_text(json.dumps({"unrelated": float(unrelated)}))


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
