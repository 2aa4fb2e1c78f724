import json

import pytest
from support import SHARED_DATA, needs_shared_data

from momentsearch import UsageError
from momentsearch.core.spans import Span
from momentsearch.rerank.annotations import read_annotations
from momentsearch.rerank.metrics import Truth, measure

ANNOTATIONS = SHARED_DATA / "annotations"


@needs_shared_data
def test_the_metric_reproduces_the_published_qvhighlights_figures():
    truths = [Truth([(a.video, s) for s in a.spans]) for a in read_annotations(ANNOTATIONS / "qvhighlights_val.jsonl")]
    ids = [json.loads(line)["qid"] for line in (ANNOTATIONS / "qvhighlights_val.jsonl").read_text().splitlines()]
    lines = (ANNOTATIONS / "qvhighlights_val_predictions.jsonl").read_text().splitlines()
    found = {r["qid"]: [(r["vid"], Span(*r["pred_relevant_windows"][0][:2]))] for r in map(json.loads, lines)}
    table = measure(truths, [found[qid] for qid in ids])
    assert (table["R@1/0.5"], table["R@1/0.7"]) == (53.94, 34.84)


@needs_shared_data
@pytest.mark.parametrize(
    ("name", "count"), [("charades_sta_test.txt", 3720), ("didemo_test.json", 4021), ("tacos_test.json", 4001)]
)
def test_published_annotations_are_read_whole(name, count):
    assert len(read_annotations(ANNOTATIONS / name)) == count


@pytest.mark.parametrize(
    "text",
    [
        "v 5.0 15.0##a cup\n",
        json.dumps({"v": {"timestamps": [[150, 450]], "sentences": ["a cup"], "fps": 30, "num_frames": 900}}),
        json.dumps([{"video": "v", "description": "a cup", "times": [[1, 2], [0, 0], [1, 2]], "num_segments": 6}]),
    ],
)
def test_frames_and_inclusive_segments_become_seconds(tmp_path, text):
    (tmp_path / "set").write_text(text)
    (annotation,) = read_annotations(tmp_path / "set")
    assert (annotation.query, annotation.video, annotation.agreed) == ("a cup", "v", Span(5, 15))


def test_didemo_counts_the_three_annotators_who_agree_most():
    answers = [("v", Span(0, 5)), ("v", Span(0, 5)), ("v", Span(0, 10)), ("v", Span(20, 25))]
    assert Truth(answers, by_annotators=True).overlap(("v", Span(0, 5))) == pytest.approx(2.5 / 3)
    assert Truth(answers).overlap(("v", Span(20, 25))) == 1


def test_a_backward_annotation_is_named(tmp_path):
    (tmp_path / "set.txt").write_text("v 1 2##fine\nv 9 3##backward\n")
    with pytest.raises(UsageError, match="line 2: A span must end after"):
        read_annotations(tmp_path / "set.txt")
