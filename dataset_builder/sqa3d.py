"""SQA3D's files to examples.

Its poses are relative to the middle of the raw mesh, so placing them needs the scans: the readers return examples
with poses as released, and `place_poses` moves them into the scenes' frames.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import AliasChoices, Field

from situ3d.modeling import InputError, Pose, Scene
from situ3d.modeling.errors import list_some

from .examples import Example
from .records import Record, find_file, read_records, refuse_repeats, require_file

QUESTION_TYPES = ("what", "is", "how", "can", "which", "other")


class _Position(Record):
    x: float
    y: float


class _Rotation(Record):
    x: float = Field(alias="_x")
    y: float = Field(alias="_y")
    z: float = Field(alias="_z")
    w: float = Field(alias="_w")


class _Answer(Record):
    answer: str


class _Text(Record):
    id: str = Field(validation_alias=AliasChoices("question_id", "situation_id"))
    scene_id: str
    situation: str
    question: str = ""
    alternative_situation: list[str] = Field(default_factory=list)
    augmented: bool = False


class _Annotation(Record):
    id: str = Field(validation_alias=AliasChoices("question_id", "situation_id"))
    position: _Position
    rotation: _Rotation
    answers: list[_Answer] = Field(default_factory=list)

    def pose(self) -> Pose:
        turn = self.rotation
        pose = Pose.from_quaternion_xyzw((self.position.x, self.position.y, 0), (turn.x, turn.y, turn.z, turn.w))
        return Pose(pose.position, pose.yaw + math.pi)  # SQA3D's observer faces local -x.


def _join(texts_file: Path, key: str, annotations_file: Path) -> list[tuple[_Text, _Annotation]]:
    texts, annotations = (
        read_records(texts_file, _Text, key),
        read_records(annotations_file, _Annotation, "annotations"),
    )
    refuse_repeats((text.id for text in texts), texts_file)
    refuse_repeats((annotation.id for annotation in annotations), annotations_file)
    by_id = {annotation.id: annotation for annotation in annotations}
    if missing := [text.id for text in texts if text.id not in by_id]:
        raise InputError(f"{annotations_file}: no annotation for {list_some(missing)}")
    return [(text, by_id[text.id]) for text in texts]


def _question_pairs(folder: str | Path, split: str) -> list[tuple[_Text, _Annotation]]:
    questions = require_file(folder, f"v1_balanced_questions_{split}_scannetv2.json")
    return _join(questions, "questions", require_file(folder, f"v1_balanced_sqa_annotations_{split}_scannetv2.json"))


def question_type(question: str) -> str:
    return next((kind for kind in QUESTION_TYPES[:-1] if question.lower().startswith(kind)), "other")


def read_sqa3d_questions(folder: str | Path, split: str, *, alternatives: bool = False) -> list[Example]:
    """`ask` examples. With `alternatives`, each question comes once more for every other wording of its situation."""
    examples = []
    for text, annotation in _question_pairs(folder, split):
        answers = tuple(answer.answer for answer in annotation.answers)
        if not text.question or not answers:
            raise InputError(f"{folder}: question {text.id} of the {split} split lacks its text or its answer")
        example = Example(
            text.id, text.scene_id, "ask", text.situation, annotation.pose(), text.question, answers,
            category=question_type(text.question),
        )  # fmt: skip
        examples.append(example)
        for number, situation in enumerate(text.alternative_situation if alternatives else (), 1):
            examples.append(replace(example, id=f"{text.id}-{number}", situation=situation))
    return examples


def read_sqa3d_situations(folder: str | Path, split: str, *, alternatives: bool = False) -> list[Example]:
    """`locate` examples: each distinct situation once or, with `alternatives`, in every wording.

    A split with no localisation file takes them from its questions, each under the id of its first question.
    """
    if poses_file := find_file(folder, f"v1_localization_annotations_{split}_scannetv2.json"):
        pairs = _join(require_file(folder, f"v1_situations_{split}_scannetv2.json"), "situations", poses_file)
        return [
            Example(text.id, text.scene_id, "locate", text.situation, annotation.pose())
            for text, annotation in pairs
            if alternatives or not text.augmented
        ]
    distinct: dict[object, Example] = {}
    for one in read_sqa3d_questions(folder, split, alternatives=alternatives):
        located = Example(one.id, one.scene_id, "locate", one.situation, one.pose)
        distinct.setdefault((one.scene_id, one.situation, one.pose), located)
    return list(distinct.values())


def place_poses(examples: Iterable[Example], scenes: Mapping[str, Scene]) -> list[Example]:
    """The examples with their poses moved from SQA3D's frame to their scene's, on its floor."""
    placed = []
    for example in examples:
        scene = scenes[example.scene_id]
        if scene.axis_alignment is None or scene.mesh_center is None:
            raise InputError(f"{example.scene_id}: SQA3D's poses need the layout's axis_alignment and mesh_center")
        assert example.pose is not None
        matrix = np.reshape(scene.axis_alignment, (4, 4))
        xy = matrix[:2, :2] @ np.add(example.pose.position[:2], scene.mesh_center) + matrix[:2, 3]
        yaw = example.pose.yaw + math.atan2(matrix[1, 0], matrix[0, 0])
        placed.append(replace(example, pose=Pose((*xy, scene.boxes.floor_height), yaw)))
    return placed
