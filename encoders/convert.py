"""Prepares a model for use: python -m momentsearch.encoders.convert MODEL_FOLDER TARGET_FOLDER.

It runs as a process of its own, so that torch's copy of the weights is gone before indexing starts.
"""

import gc
import json
import sys
import warnings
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
from momentsearch.core.errors import first_line
from momentsearch.core.files import atomically
from momentsearch.encoders.card import Card
from momentsearch.encoders.quantize import quantize
from momentsearch.encoders.runtimes import cpu_precision
from momentsearch.encoders.towers import load_towers

_LEAST_COSINE = 0.99
_LEAST_GAIN = 1.15


def convert(folder: Path, target: Path) -> None:
    with atomically(target) as scratch:
        scratch.mkdir()
        card, examples = _export(folder, scratch)
        gc.collect()
        precisions = {name: _keep_faster(scratch, name, example) for name, example in examples.items()}
        (scratch / "card.json").write_text(json.dumps(asdict(card)))
        (scratch / "precisions.json").write_text(json.dumps(precisions))


def _export(folder: Path, target: Path) -> tuple[Card, dict[str, np.ndarray]]:
    card, tokenizer, picture_tower, text_tower = load_towers(folder)
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"), pretty=False)
    picture = Image.fromarray(data.coffee()).resize((card.picture_size, card.picture_size))
    ids = tokenizer(["a cup of coffee"], padding="max_length", max_length=card.tokens, truncation=True).input_ids
    examples = {"picture": np.array(picture)[None], "text": np.array(ids, np.int64)}
    del tokenizer
    for (name, example), tower in zip(examples.items(), (picture_tower, text_tower), strict=True):
        with torch.no_grad():
            shape = [(list(example.shape), example.dtype.type)]
            model = openvino.convert_model(tower, example_input=torch.tensor(example), input=shape)
        openvino.save_model(model, target / f"{name}-float.xml", compress_to_fp16=False)
    return card, examples


def _keep_faster(folder: Path, name: str, example: np.ndarray) -> str:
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
    warnings.simplefilter("ignore")
    try:
        convert(Path(sys.argv[1]), Path(sys.argv[2]))
    except Exception as error:
        sys.exit(first_line(error))
