import numpy as np
import pytest
import torch

from momentsearch import UsageError
from momentsearch.rerank.acrn import MemoryAttention
from momentsearch.rerank.examples import examples_from
from momentsearch.rerank.families import NAMES, create
from momentsearch.rerank.generated import generate
from momentsearch.rerank.model import answer, overlap
from momentsearch.rerank.starter import generated_examples
from momentsearch.rerank.training import Recipe, fit
from momentsearch.rerank.weights import load_weights, save_weights, starter_path
from momentsearch.rerank.windows import positives


@pytest.fixture(scope="module")
def examples():
    random = np.random.default_rng(5)
    return examples_from(generate(random, words=True), random, rivals=0, keep_vectors=True)[torch.arange(24)]


def mean_iou(model, examples):
    with torch.no_grad():
        found = answer(model(examples.crops), examples.crops, tuned=model.config.tuned)
    return float(overlap(found.spans_s[:, 0], examples.spans_s).mean())


@pytest.mark.parametrize(
    ("name", "configuration"),
    [(name, "paper") for name in NAMES if name != "coarse"] + [("acrn", "tuned"), ("lnet", "tuned")],
)
def test_every_network_learns_and_survives_saving(examples, tmp_path, name, configuration):
    torch.manual_seed(0)
    model, losses = create(name, configuration, 96), []
    fit(model, examples, Recipe(10, 2e-3, batch=24), on_progress=lambda _, note: losses.append(float(note.split()[-1])))
    assert losses[9] < losses[0]
    save_weights(model, tmp_path / "w.safetensors", ("id", "the encoder"))
    assert mean_iou(load_weights(tmp_path / "w.safetensors", "id"), examples) == mean_iou(model, examples)
    with pytest.raises(UsageError, match="trained for the encoder 'the encoder'"):
        load_weights(tmp_path / "w.safetensors", "another")


@pytest.mark.parametrize("kind", ["acrn", "lnet"])
def test_the_starter_weights_find_boundaries_in_footage_they_never_saw(kind):
    unseen = generated_examples(np.random.default_rng(77), 4, words=True, rivals=0)
    assert mean_iou(load_weights(starter_path(kind), None), unseen) > 0.8


def test_training_resumes_to_the_same_weights(examples, tmp_path):
    def trained(on_progress, checkpoints):
        torch.manual_seed(0)
        fit(model := create("acrn", "tuned", 96), examples, Recipe(4), on_progress=on_progress, checkpoints=checkpoints)
        return torch.nn.utils.parameters_to_vector(model.parameters())

    def stop(fraction, _):
        if fraction > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(stop, tmp_path)
    seen = []
    assert torch.equal(trained(lambda fraction, _: seen.append(fraction), tmp_path), trained(None, None))
    assert seen == [0.75, 1]


def test_memory_attention_is_safe_where_the_energies_sum_to_zero():
    moments = torch.tensor([1.0, -1.0, 0.0]).view(3, 1, 1, 1)
    assert -1 < float(MemoryAttention(memory=False)(moments, torch.ones(1, 1))) < 1


def test_a_positive_window_overlaps_by_half_and_lies_almost_wholly_inside():
    windows = torch.tensor([[10.0, 16], [9, 19], [7, 20], [10, 14]])
    assert positives(windows, torch.tensor([10.0, 20])).tolist() == [True, True, False, False]
