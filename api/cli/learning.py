"""The commands that train and measure rerankers."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import momentsearch
from momentsearch.cli.output import Json, print_json, progress_bar, say
from momentsearch.core.errors import UsageError

if TYPE_CHECKING:
    from momentsearch.encoders.encoder import Encoder
    from momentsearch.learning.feature_sets import FeatureSet

Labels = Annotated[
    Path | None, typer.Argument(help="CSV or JSON Lines of labels; with --features, a set's annotations.")
]
Features = Annotated[
    Path | None, typer.Option(help="Precomputed features, in place of the archive: an .npz, or a folder.")
]
EncoderName = Annotated[
    str | None, typer.Option("--encoder", help="With --features: the model that embeds the queries.")
]
Rate = Annotated[
    float | None, typer.Option(min=0.001, help="With --features: steps a second, if no duration is annotated.")
]


def train(
    labels: Labels = None,
    model: Annotated[str, typer.Option(help="acrn or lnet; with --features, also a baseline or an ablation.")] = "acrn",
    config: Annotated[str, typer.Option(help="tuned or paper.")] = "tuned",
    epochs: Annotated[int | None, typer.Option(min=1)] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1)] = 0,
    rollback: Annotated[bool, typer.Option("--rollback", help="Go back to the weights used before.")] = False,
    features: Features = None,
    encoder: EncoderName = None,
    rate: Rate = None,
    output: Annotated[Path | None, typer.Option(help="With --features: where to save the weights.")] = None,
    as_json: Json = False,
) -> None:
    """Train the reranker on the archive, its verdicts and any labels, and use it if it wins."""
    if bool(features) != bool(output):
        raise UsageError("--features and --output go together.")
    if output and output.exists():
        raise UsageError(f"{output} exists; choose another --output.")
    with momentsearch.Archive.open() as archive, progress_bar() as show:
        if rollback:
            outcome = {"reason": f"The reranker is now {archive.roll_back()}."}
        elif features and output:
            from momentsearch.core.files import remove
            from momentsearch.learning.feature_sets import train_on
            from momentsearch.rerank.weights import save_weights

            data, used = _feature_set(archive, features, labels, encoder, rate)
            kept = output.with_name(f"{output.name}.training")
            trained = train_on(
                data, model, config, epochs=epochs, seed=seed, device=used.device, on_progress=show, checkpoints=kept
            )
            save_weights(trained, output, (used.id, used.name))
            remove(kept)
            outcome = {"reason": f"Saved {output}."}
        else:
            outcome = asdict(
                archive.train(labels, model=model, config=config, epochs=epochs, seed=seed, on_progress=show)
            )
    print_json(outcome) if as_json else say(outcome["reason"])


def evaluate(
    labels: Labels = None,
    reranker: Annotated[str, typer.Option(help="auto, acrn, lnet or none.")] = "auto",
    features: Features = None,
    encoder: EncoderName = None,
    rate: Rate = None,
    weights: Annotated[Path | None, typer.Option(help="With --features: what `train --output` saved.")] = None,
    as_json: Json = False,
) -> None:
    """Report R@n at IoU m, and mIoU, on labels or else on the verdicts: within one video and over the archive."""
    if weights and not features:
        raise UsageError("--weights goes with --features; an archive uses the weights that `train` promoted.")
    with momentsearch.Archive.open() as archive, progress_bar() as show:
        if features:
            from momentsearch.rerank.families import create
            from momentsearch.rerank.weights import load_weights, starter_path

            data, used = _feature_set(archive, features, labels, encoder, rate)
            path = weights or starter_path(reranker.replace("auto", "acrn"))
            tables = data.evaluate(create("coarse", "paper", 0) if reranker == "none" else load_weights(path, used.id))
        else:
            tables = archive.evaluate(labels, reranker=reranker, on_progress=show)  # type: ignore[arg-type]
    if as_json:
        return print_json(tables)
    say(" " * 13 + "".join(f"{name:>9}" for name in tables["within_video"]))
    for name, table in tables.items():
        say(f"{name.replace('_', ' '):13}" + "".join(f"{value:9.1f}" for value in table.values()))


def _feature_set(
    archive: "momentsearch.Archive", features: Path, labels: Path | None, name: str | None, rate: float | None
) -> tuple["FeatureSet", "Encoder"]:
    from momentsearch.encoders.encoder import Encoder
    from momentsearch.learning.feature_sets import load_feature_set

    if labels is None:
        raise UsageError("--features needs the file of annotations too.")
    encoder = Encoder(name or archive.settings.encoder.model, archive.settings.encoder.device)
    return load_feature_set(features, labels, encoder, rate=rate), encoder
