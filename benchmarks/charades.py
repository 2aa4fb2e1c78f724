"""Every network, baseline and ablation on Charades-STA: train on four folds, predict the fifth, and pool."""

import time

import numpy as np
from harness import parser, row

from momentsearch.encoders.encoder import Encoder
from momentsearch.learning.feature_sets import load_feature_set, train_on
from momentsearch.rerank.evaluation import within_video
from momentsearch.rerank.metrics import measure

TEXT_TOWER = "timm/vit_base_patch32_clip_224.openai"
MODELS = [
    *("coarse:paper", "blind:tuned", "acrn:tuned", "lnet:tuned", "both:tuned", "ctrl:paper"),
    *(f"{name}:paper" for name in ("acrn", "acrn-a", "acrn-m", "acrn-c")),
    *(f"{name}:paper" for name in ("lnet", "lnet-fs", "lnet-cg", "lnet-si", "lnet-ua")),
]
MEASURES = "R@1/0.3", "R@1/0.5", "R@1/0.7", "R@5/0.5", "R@5/0.7", "mIoU"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--models", nargs="+", default=MODELS, metavar="NAME:CONFIGURATION")
    arguments.add_argument("--epochs", type=int)
    options = arguments.parse_args()
    folder = options.data / "charades"
    data = load_feature_set(folder / "features.npz", folder / "queries.jsonl", Encoder(TEXT_TOWER))
    folds = np.array([annotation.fold for annotation in data.annotations])
    row("model", "configuration", *MEASURES, "seconds", heading=True)
    for name, configuration in (model.split(":") for model in options.models):
        truths, found, started = [], [], time.perf_counter()
        for fold in np.unique(folds):
            model = train_on(data[np.flatnonzero(folds != fold)], name, configuration, epochs=options.epochs)
            test = data[np.flatnonzero(folds == fold)]
            truths, found = truths + test.truths, found + within_video(model, test.labelled)
        table = measure(truths, found)
        row(name, configuration, *(table[key] for key in MEASURES), round(time.perf_counter() - started))


if __name__ == "__main__":
    main()
