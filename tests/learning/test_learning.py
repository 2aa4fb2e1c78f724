import itertools
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import configure, run_command
from support.films import COLOURS, film

from momentsearch import Archive, UsageError
from momentsearch.learning import adapting
from momentsearch.learning.trial import Comparison
from momentsearch.rerank.weights import load_weights, starter_path

NAMES = list(COLOURS)


@pytest.fixture(scope="module")
def scenes_home(tmp_path_factory, tiny_model):
    """Each colour shows once, for 20 s, in one of four videos."""
    root = tmp_path_factory.mktemp("scenes")
    for number in range(4):
        film(root / f"videos/{number}.mp4", (NAMES[2 * number], 20), (NAMES[2 * number + 1], 20), rate=1)
    with Archive.open(configure(root / "home", encoder={"model": tiny_model})) as archive:
        archive.index(root / "videos")
    return root / "home"


@pytest.fixture
def scenes(scenes_home, tmp_path):
    with Archive.open(shutil.copytree(scenes_home, tmp_path / "copy")) as archive:
        yield archive


def test_verdicts_reorder_their_search_at_once(either_archive, videos):
    archive = either_archive
    archive.index(film(videos / "a.mp4", ("red", 5), ("blue", 5), ("green", 5)).parent)
    red, blue = (archive.search(colour).moments[0] for colour in ("red", "blue"))
    archive.judge("Red.", red, False)
    archive.judge("red", blue, True, end_s=9)
    moments = archive.search("red").moments
    assert [(m.start_s, m.end_s, m.verdict, m.weak) for m in (moments[0], moments[-1])] == [
        (5, 9, "right", False),
        (0, 5, "wrong", True),
    ]
    assert archive.search("red car").moments[0].start_s == 0
    archive.judge("red", moments[0], None)
    (videos / "a.mp4").rename(videos / "b.mp4")
    archive.index()
    assert [verdict.right for verdict in archive.verdicts()] == [False]
    archive.index(film(videos / "b.mp4", ("red", 6)).parent)
    assert archive.verdicts() == []


@pytest.mark.parametrize(
    "text",
    [
        "query,video,start,end\nred,0.mp4,0,20\ngreen,0.mp4,20,40\n",
        "Labels\r\n\r\nFile name;Start (s);End (s);Description;\r\n"
        "0.mp4;0,0;0:20;red;\r\n;;;;\r\n0.MP4;0:00:20;40,0;green;",
        '{"query": "red", "video": "0.mp4", "start_s": 0, "end_s": 20}\n'
        '{"query": "green", "moments": [{"video": "videos/0.mp4", "start_s": "0:20", "end_s": 40}]}',
    ],
)
def test_labels_are_read_as_people_save_them(scenes, tmp_path, text):
    (tmp_path / "labels").write_bytes(text.encode("utf-8-sig"))
    tables = scenes.evaluate(tmp_path / "labels")
    assert (tables["within_video"]["mIoU"], tables["over_archive"]["R@1/0.7"]) == (100, 100)


def test_every_bad_row_is_named_and_nothing_is_trained(scenes, tmp_path):
    rows = "query,video,start,end", "red,0.mp4,0,20", "red,9.mp4,0,2", "red,0.mp4,9,3", "red,0.mp4,1:15:00,1:20:00"
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    with pytest.raises(UsageError, match=r"row 3: .*no video at 9.mp4.*row 4: .*must end after.*row 5: .*past the"):
        scenes.train(tmp_path / "labels.csv")
    assert scenes.status().reranker_weights == "the starter weights"


def teach(archive, pairs):
    """A verdict on many wordings of each colour, for the moment that shows its partner."""
    for asked, shown in pairs:
        moment = archive.search(shown).moments[0]
        for number in range(12):
            archive.judge(f"{asked} {number}", moment, True)


def test_weights_that_win_on_verdicts_take_over_and_can_be_rolled_back(scenes, monkeypatch):
    teach(scenes, zip(NAMES, NAMES, strict=True))
    poor = load_weights(starter_path("acrn"), None)
    poor.head[-1].bias.data[1:3] = torch.tensor([-3.0, 3.0])  # every span runs on into its neighbours
    with monkeypatch.context() as patch:
        patch.setattr(adapting.Adaptation, "_train", lambda self, *_: setattr(self, "_model", poor))
        patch.setattr(Comparison, "of", lambda *_: Comparison(0, 0, wins=True))
        scenes.train()
    assert scenes.search("red").moments[0].end_s == 40

    report = scenes.train(model="lnet", epochs=1)
    assert (report.promoted, "held-out labels and verdicts" in report.judged_by) == (True, True)
    status, best = scenes.status(), scenes.search("a red thing").moments[0]
    assert (status.reranker, best.end_s) == ("lnet", 20)
    assert f"{report.trial.after - report.trial.before:+.1f} points" in status.reranker_weights
    assert best.attention.words == ["a", "red", "thing"]
    assert np.sum(best.attention.weights, 1) == pytest.approx(1, abs=0.01)
    assert scenes.roll_back().startswith("acrn, with weights trained")
    assert scenes.roll_back() == "acrn, with the starter weights"
    with pytest.raises(UsageError, match="nothing to roll back"):
        scenes.roll_back()


def test_shuffled_verdicts_are_refused(scenes):
    teach(scenes, zip(NAMES, NAMES[3:] + NAMES[:3], strict=True))
    assert not scenes.train(epochs=1).promoted


def test_a_small_archive_says_that_there_is_too_little_to_learn(scenes):
    assert "too little" in run_command(scenes.home, "train").stdout


def test_winning_on_pseudo_labels_is_not_enough(archive, videos, monkeypatch):
    random = np.random.default_rng(0)
    shots = [(NAMES[2 * pair + shot], 2) for pair in np.cumsum(random.integers(1, 4, 90)) % 4 for shot in (0, 1)]
    archive.index(film(videos / "a.mp4", *shots, rate=1).parent)
    monkeypatch.setattr(adapting, "gather", lambda *a, gather=adapting.gather: paired(gather(*a)))
    turns = itertools.count()
    monkeypatch.setattr(adapting, "is_test_scene", lambda _: next(turns) % 5 == 0)
    assert "held-out scenes" in archive.train(epochs=1).judged_by
    monkeypatch.setattr(adapting, "overlaps", fixed_outcomes([90, 80], [50, 99]))
    report = archive.train(epochs=1)
    assert (report.trial.wins, report.promoted, "lose on the generated test" in report.reason) == (True, False, True)


def paired(material):
    return replace(material, scenes=np.arange(0, 160, 2)[:, None] + [0, 2])


def fixed_outcomes(guard, trial):
    points = iter([*guard, *trial])
    return lambda model, examples: np.full(len(examples), next(points) / 100)


@pytest.mark.parametrize("steps", [30, 400])
def test_the_commands_train_and_evaluate_on_features(home, tmp_path, tiny_model, steps):
    from momentsearch.encoders.encoder import Encoder

    random, vectors = np.random.default_rng(0), Encoder(str(tiny_model)).embed_texts(NAMES)
    features, lines = {}, []
    for number in range(96):
        start, shown = random.integers(0, steps - 12), np.full(steps, (number + 1) % 8)
        shown[start : start + 10] = number % 8
        features[f"v{number}"] = vectors[shown] + random.normal(0, 0.02, (steps, 32))
        lines.append(f"v{number} {start} {start + 10}##{NAMES[number % 8]}\n")
    np.savez(tmp_path / "features.npz", **features)
    (tmp_path / "set.txt").write_text("".join(lines))
    given = tmp_path / "set.txt", "--features", tmp_path / "features.npz"
    run_command(home, "train", *given, "--epochs", 15, "--output", tmp_path / "w.safetensors")
    tables = json.loads(run_command(home, "evaluate", *given, "--weights", tmp_path / "w.safetensors", "--json").stdout)
    assert tables["within_video"]["R@1/0.7"] > 80 > tables["over_archive"]["R@1/0.7"]


def test_a_wrong_long_moment_leaves_a_right_one_inside_it_alone(scenes):
    found = scenes.search("red").moments[0]
    scenes.judge("red", found, True, end_s=5)
    scenes.judge("red", replace(found, end_s=40), False)
    assert [verdict.right for verdict in scenes.verdicts()] == [True, False]
    assert scenes.search("red").moments[0].end_s == 5
