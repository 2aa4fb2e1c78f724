"""Prepares a SigLIP or CLIP model for use: python -m momentsearch.encoders.convert MODEL_FOLDER TARGET_FOLDER."""

import gc
import json
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import openvino
import torch
from PIL import Image
from skimage import data

from momentsearch.core.arrays import unit
from momentsearch.encoders.card import Card
from momentsearch.encoders.quantize import quantize
from momentsearch.encoders.runtimes import cpu_precision
from momentsearch.encoders.towers import TextTower, load_towers

_LEAST_COSINE = 0.99
_LEAST_GAIN = 1.15


class _WithoutTable(torch.nn.Module):
    """The text tower, given its tokens' rows. Their table is most of the model, and stays on disk."""

    def __init__(self, tower: TextTower, table: Path) -> None:
        super().__init__()
        self.tower = tower
        np.save(table, tower.body.embeddings.token_embedding.weight.detach().half().numpy())
        tower.body.embeddings.token_embedding = torch.nn.Identity()

    def forward(self, ids: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        with self.tower.body.embeddings.token_embedding.register_forward_hook(lambda *_: rows):
            return self.tower(ids)


def convert(folder: Path, target: Path) -> None:
    target.mkdir()
    card, examples = _export(folder, target)
    gc.collect()
    precisions = {name: _keep_faster(target, name, example) for name, example in examples.items()}
    (target / "card.json").write_text(json.dumps(asdict(card)))
    (target / "precisions.json").write_text(json.dumps(precisions))


def _export(folder: Path, target: Path) -> tuple[Card, dict[str, list[np.ndarray]]]:
    card, tokenizer, picture_tower, text_tower = load_towers(folder)
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"), pretty=False)
    picture = Image.fromarray(data.coffee()).resize((card.picture_size, card.picture_size))
    ids = tokenizer(["a cup of coffee"], padding="max_length", max_length=card.tokens, truncation=True).input_ids
    del tokenizer
    bare_text_tower = _WithoutTable(text_tower, target / "tokens.npy")
    rows = np.load(target / "tokens.npy", mmap_mode="r")[ids].astype(np.float32)
    examples = {"picture": [np.array(picture)[None]], "text": [np.array(ids, np.int64), rows]}
    for (name, example), tower in zip(examples.items(), (picture_tower, bare_text_tower), strict=True):
        with torch.no_grad():
            shapes = [(list(part.shape), part.dtype.type) for part in example]
            model = openvino.convert_model(tower, example_input=[*map(torch.tensor, example)], input=shapes)
        openvino.save_model(model, target / f"{name}-float.xml", compress_to_fp16=False)
    return card, examples


def _keep_faster(folder: Path, name: str, example: list[np.ndarray]) -> str:
    """Times the tower in int8 and in the processor's best float, and keeps int8 if it is both faster and true."""
    core, paths = openvino.Core(), [folder / f"{name}-{kind}.xml" for kind in ("float", "int8")]
    openvino.save_model(quantize(core.read_model(paths[0])), paths[1], compress_to_fp16=False)
    towers = [core.compile_model(path, "CPU") for path in paths]
    plain, quantized = (unit(tower(example)[0][0]) for tower in towers)
    seconds = np.min([[timeit(partial(tower, example), number=1) for tower in towers] for _ in range(5)], 0)
    keeps_int8 = bool(plain @ quantized > _LEAST_COSINE and seconds[0] > _LEAST_GAIN * seconds[1])
    del towers
    for suffix in ".xml", ".bin":
        paths[keeps_int8].with_suffix(suffix).rename(folder / f"{name}{suffix}")
        paths[not keeps_int8].with_suffix(suffix).unlink()
    return "int8" if keeps_int8 else cpu_precision()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
