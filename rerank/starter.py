"""Trains the weights that ship with the package, on generated footage alone: python -m momentsearch.rerank.starter."""

import argparse

import numpy as np
import torch

from momentsearch.rerank.acrn import Acrn, AcrnConfig
from momentsearch.rerank.examples import Examples, examples_from
from momentsearch.rerank.generated import generate
from momentsearch.rerank.training import Recipe, fit
from momentsearch.rerank.weights import save_weights, starter_path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archives", type=int, default=500, help="generated archives, of about 100 events each")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random = np.random.default_rng(options.seed)
    torch.manual_seed(options.seed)
    examples = Examples.join([examples_from(generate(random), random) for _ in range(options.archives)])
    model = Acrn(AcrnConfig())
    losses: list[float] = []
    fit(model, examples, Recipe(options.epochs, seed=options.seed), on_step=lambda _, loss: losses.append(loss))
    print(f"Loss at the end: {np.mean(losses[-100:]):.3f}")
    save_weights(model, starter_path("acrn"))


if __name__ == "__main__":
    main()
