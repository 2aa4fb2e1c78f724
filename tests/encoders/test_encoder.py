import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from support import configure
from support.tiny_model import save_model

from momentsearch import Archive, MomentSearchError
from momentsearch.core.arrays import unit
from momentsearch.core.spans import Span
from momentsearch.encoders.encoder import Encoder
from momentsearch.encoders.runtimes import TorchRuntime
from momentsearch.sample import make_sample

PICTURES = np.random.default_rng(0).integers(0, 256, (3, 32, 32, 3), np.uint8)


def test_the_real_encoder_finds_the_sample_scenes(real_encoder, tmp_path):
    make_sample(tmp_path / "videos")
    with Archive.open(tmp_path / "home") as archive:
        archive.index(tmp_path / "videos")
        assert "OpenVINO" in archive.status().encoder_runtime or real_encoder.device == "cuda"
        for query, camera, span in ("A Red Motorcycle", "garage", Span(7, 16)), ("a cat", "garden", Span(8, 15)):
            best = archive.search(query).moments[0]
            assert (best.camera, best.weak) == (camera, False)
            assert Span(best.start_s, best.end_s).iou(span) > 0.7
        for unwanted, camera in ("a woman", "garden"), ("a man", "space"):
            assert archive.search(f"a person, but not {unwanted}").moments[0].camera == camera
        assert archive.search("a person", every=True).moments[0].camera == "garden"
        assert all(moment.weak for moment in archive.search("a giraffe").moments)


@pytest.mark.parametrize("family", ["CLIPConfig", "Siglip2Config"])
def test_other_families_give_the_vectors_that_transformers_does(tmp_path, family):
    folder = save_model(tmp_path, config_class=getattr(transformers, family), steps=0)
    pixels = torch.tensor(PICTURES) / 127.5 - 1
    inputs = {"pixel_values": pixels.permute(0, 3, 1, 2)}
    if family == "Siglip2Config":
        patches = [pixels[:, y : y + 16, x : x + 16].flatten(1) for y in (0, 16) for x in (0, 16)]
        inputs = {"pixel_values": torch.stack(patches, 1), "spatial_shapes": torch.full((3, 2), 2)}
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="right")
    ids = tokenizer(["green red"], padding="max_length", max_length=8, truncation=True, return_tensors="pt").input_ids
    with torch.no_grad():
        wanted = transformers.AutoModel.from_pretrained(folder)(ids, **inputs)
    encoder = Encoder(str(folder))
    assert np.allclose(encoder.embed_pictures(PICTURES), wanted.image_embeds, atol=0.03)
    assert np.allclose(encoder.embed_texts(["Green red"]), wanted.text_embeds, atol=0.03)


def test_the_gpu_runtime_halves_its_batch_until_it_fits(tiny_model, monkeypatch):
    from momentsearch.encoders.towers import PictureTower

    def small_card(tower, pictures, forward=PictureTower.forward):
        if len(pictures) > 1:
            raise torch.OutOfMemoryError
        return forward(tower, pictures)

    monkeypatch.setattr(PictureTower, "forward", small_card)
    vectors = unit(TorchRuntime(tiny_model, "cpu").run("picture", PICTURES))
    assert (vectors * Encoder(str(tiny_model)).embed_pictures(PICTURES)).sum(1).min() > 0.99


@pytest.mark.parametrize("model", ["not a/model/name", "."])
def test_a_model_that_cannot_be_had_is_explained(home, videos, model):
    with Archive.open(configure(home, encoder={"model": model})) as archive:
        with pytest.raises(MomentSearchError, match=r"encoder\.model in config\.toml"):
            archive.index(videos)
        assert archive.status().last_run.outcome == "failed"


def test_openvino_cannot_reach_its_telemetry():
    check = "import momentsearch, openvino; print(openvino.tools.ovc.telemetry_utils.tm.__name__)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip().endswith("telemetry_stub")


def test_the_text_embedder_gives_the_vectors_that_transformers_does():
    import transformers

    from momentsearch.core.settings import Settings
    from momentsearch.encoders.hub import locate
    from momentsearch.encoders.sentences import SentenceEncoder

    texts = [
        "Why?",
        "Ein kurzer Satz über Schlüssel.",
        "The moon pulls on the oceans. " * 12 + "Bread needs yeast. " * 20,
    ]
    folder = locate(name := Settings().words.text_model, "words.text_model")
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(folder),
        transformers.AutoModel.from_pretrained(folder).float(),
    )
    for text, ours in zip(texts, SentenceEncoder(name).embed(texts), strict=True):
        theirs = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0, 0].detach().numpy()
        assert ours @ theirs / np.linalg.norm(theirs) > 0.998
