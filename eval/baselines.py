"""What can be scored without understanding the room, to stand beside every figure."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from situ3d.dataset_builder import Example
from situ3d.dataset_builder.question_pairing import read_bare_questions
from situ3d.dataset_builder.records import find_file
from situ3d.modeling import Scene

from .metrics.exact_match import clean_answer
from .predicting import box_of
from .prediction_files import Prediction

Baseline = tuple[str, list[Prediction]]
_BARE_QUESTIONS = "train_questions_without_scenes.jsonl"
_ANSWERS = 200  # The blind classifier chooses among the commonest.
_ENOUGH_QUESTIONS = 1000


def room_centre(examples: Sequence[Example], scenes: Mapping[str, Scene]) -> Baseline:
    boxes = [scenes[example.scene_id].boxes for example in examples]
    return "constant: the room's centre, facing along a wall", [
        Prediction(id=one.id, position=list(room.room_frame[0].position), yaw_degrees=math.degrees(room.wall_angle))
        for one, room in zip(examples, boxes, strict=True)
    ]


def largest_object(examples: Sequence[Example], scenes: Mapping[str, Scene]) -> Baseline:
    largest = {}
    for name, scene in scenes.items():
        volumes = scene.boxes.sizes.prod(axis=1) * (scene.boxes.solid & ~scene.boxes.structure)
        largest[name] = box_of(scene, int(scene.boxes.ids[np.argmax(volumes)]))
    predictions = [Prediction.model_validate({"id": one.id, "box": largest[one.scene_id]}) for one in examples]
    return "constant: the room's largest object", predictions


def commonest_reference(examples: Sequence[Example]) -> Baseline:
    text = Counter(answer for example in examples for answer in example.answers).most_common(1)[0][0]
    return f"constant: the commonest reference, {text!r}", [Prediction(id=one.id, prediction=text) for one in examples]


def question_alone(examples: Sequence[Example], training: Sequence[Example], data: Path | None) -> Baseline:
    """A linear classifier on the question's words or, with too few training questions, a constant answer.

    It learns from `training`, or from SQA3D's questions without scenes if `data` has more of those.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    pairs = [(one.text or "", one.answers[0]) for one in training]
    if data and (path := find_file(data, _BARE_QUESTIONS)):
        pairs = max(pairs, read_bare_questions(path), key=len)
    common = dict(Counter(clean_answer(answer) for _, answer in pairs).most_common(_ANSWERS))
    if len(pairs) < _ENOUGH_QUESTIONS or len(common) < 2:
        return commonest_reference(examples)
    questions, answers = zip(
        *((q, cleaned) for q, answer in pairs if (cleaned := clean_answer(answer)) in common), strict=True
    )
    classifier = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2), LinearSVC(C=0.2, tol=0.01, random_state=0)
    )
    guesses = classifier.fit(questions, answers).predict([one.text for one in examples])
    name = f"blind: a linear classifier on the question's words, fitted to {len(pairs)} training questions"
    return name, [Prediction(id=one.id, prediction=str(guess)) for one, guess in zip(examples, guesses, strict=True)]
