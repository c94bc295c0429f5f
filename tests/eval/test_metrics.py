"""The metrics as `evaluate.load` gives them, against pycocoevalcap."""

import json
import shutil
from functools import cache
from random import Random

import evaluate
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from situ3d.eval import METRICS, metric_path
from situ3d.eval.metrics.caption_metric import ptb_tokenize

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="the reference scorer needs Java")


@cache
def score(name):
    return evaluate.load(metric_path(name)).compute


def coco_tokens(groups):
    return list(
        PTBTokenizer().tokenize({i: [{"caption": text} for text in group] for i, group in enumerate(groups)}).values()
    )


def coco_scores(predictions, references, meteor=None):
    arguments = dict(enumerate(references)), {index: [text] for index, text in enumerate(predictions)}
    scores = {"cider": Cider().compute_score(*arguments)[0], "rouge_l": Rouge().compute_score(*arguments)[0]}
    scores["bleu4"] = Bleu().compute_score(*arguments, verbose=0)[0][3]
    return scores | ({"meteor": meteor.compute_score(*arguments)[0]} if meteor else {})


def published(data, name):
    if name == "scan2cap":
        saved = json.loads((data / "predictions/scan2cap_3dvista.json").read_text())
        return [saved["pred_sentence_mp"][key][0] for key in saved["gt_sentence_mp"]], list(
            saved["gt_sentence_mp"].values()
        )
    answers = {
        row["question_id"]: row["answers"] for row in json.loads((data / "scanqa/ScanQA_v1.0_val.json").read_text())
    }
    rows = [json.loads(line) for line in (data / "predictions/scanqa_dspnet.jsonl").read_text().splitlines()]
    return [row["prediction"] for row in rows], [answers[row["question_id"]] for row in rows]


@needs_java
@pytest.mark.parametrize("name", ["scanqa", "scan2cap"])
def test_published_predictions_score_as_in_pycocoevalcap(data, name):
    predictions, references = published(data, name)
    tokens = {
        "predictions": [group[0] for group in coco_tokens([text] for text in predictions)],
        "references": coco_tokens(references),
    }
    for metric, expected in coco_scores(**tokens, meteor=Meteor()).items():
        assert score(metric)(**tokens, tokenize=False)[metric] == pytest.approx(expected, abs=1e-6)
        assert score(metric)(predictions=predictions, references=references)[metric] == pytest.approx(
            expected, abs=1e-3
        )


@pytest.mark.parametrize("seed", range(6))
def test_short_repetitive_and_empty_texts_score_as_in_pycocoevalcap(seed):
    rng = Random(seed)

    def text(shortest):
        return " ".join(rng.choices("abcde", k=rng.randint(shortest, 1 + 2 * seed)))

    texts = {
        "predictions": [text(0) for _ in range(30)],
        "references": [[text(1) for _ in range(rng.randint(1, 4))] for _ in range(30)],
    }
    for metric, expected in coco_scores(**texts).items():
        assert score(metric)(**texts, tokenize=False)[metric] == pytest.approx(expected, abs=1e-9)


@needs_java
def test_tokens_are_those_of_the_stanford_tokenizer():
    texts = [
        "It's the kids' L-shaped desk (brown/black); don't move it!",
        "I cannot see 3.5 m, 50% or 10 o'clock... café.",
        'A "big" one.it is \u201cred\u201d -- e.g. it\u2019s worn',
    ]
    assert [[ptb_tokenize(text)] for text in texts] == coco_tokens([text] for text in texts)


@pytest.mark.parametrize(
    ("prediction", "reference", "strict", "refined"),
    [
        ("  The  TV. ", "tv", 1, 1), ("3", "three", 1, 1), ("None", "0", 1, 1), ("rigth", "right", 1, 1),
        ("chair2", "a chair", 1, 1), ("Backwards", "backward", 1, 1), ("2 oclock", "two o'clock", 1, 1),
        ("trashcan", "trash can", 0, 1), ("left", "right", 0, 0), ("", "left", 0, 0), ("?", "!", 0, 0),
    ],
)  # fmt: skip
def test_exact_match_cleans_as_the_field_does(prediction, reference, strict, refined):
    result = score("exact_match")(predictions=[prediction], references=[reference])
    assert result == {"exact_match": strict, "refined_exact_match": refined}


def test_pose_thresholds_are_strict_and_box_thresholds_are_not():
    assert score("pose_accuracy")(predictions=[[0.5, 0, 0.3]], references=[[0, 0, 0]]) == {
        "acc@0.5m": 0,
        "acc@1m": 1,
        "acc@15deg": 0,
        "acc@30deg": 1,
    }
    assert score("box_accuracy")(predictions=[[0, 0, 0, 1, 1, 1]], references=[[0, 0, 0, 2, 1, 1]])["acc@0.5"] == 1


def test_sentence_similarity_follows_meaning():
    texts = ("a sofa by the window", "the tax return is due", "")
    near, far, empty = (
        score("sentence_similarity")(predictions=[text], references=["a couch next to a window"])["sentence_similarity"]
        for text in texts
    )
    assert near > 0.8 > 0.2 > far and empty == 0


def test_every_metric_has_a_card():
    assert set(METRICS) == {
        "bleu4",
        "box_accuracy",
        "cider",
        "exact_match",
        "meteor",
        "pose_accuracy",
        "rouge_l",
        "sentence_similarity",
    }
