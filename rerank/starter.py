"""Trains the weights that ship with the package, on generated footage alone.

python -m momentsearch.rerank.starter acrn|lnet
"""

import argparse

import numpy as np
import torch

from momentsearch.rerank.examples import Examples, examples_from
from momentsearch.rerank.families import create
from momentsearch.rerank.generated import generate
from momentsearch.rerank.training import Recipe, fit
from momentsearch.rerank.weights import save_weights, starter_path

_ARCHIVES = {"acrn": 500, "lnet": 300}  # of about 100 events each


def generated_examples(random: np.random.Generator, archives: int, *, words: bool, rivals: int) -> Examples:
    return Examples.join([examples_from(generate(random, words=words), random, rivals=rivals) for _ in range(archives)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=list(_ARCHIVES))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    model = create(options.kind, "tuned", 0)
    random, words = np.random.default_rng(options.seed), model.reads_words
    # Only ACRN corrects scores, and so learns from rivals.
    examples = generated_examples(random, _ARCHIVES[options.kind], words=words, rivals=int(options.kind == "acrn"))
    fit(
        model,
        examples,
        Recipe(epochs=2, seed=options.seed),
        on_progress=lambda done, note: print(f"{done:.0%} {note}", end="\r"),
    )
    save_weights(model, starter_path(options.kind), None)


if __name__ == "__main__":
    main()
