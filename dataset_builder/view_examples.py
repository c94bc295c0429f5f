"""View2Cap and ViewQA examples from any of their forms: a built data set, our JSON Lines, or the authors' files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import AliasChoices, Field
from scipy.spatial.transform import Rotation

from situ3d.modeling import InputError, Pose

from .derived_benchmarks import examples_file_name
from .example_files import read_examples
from .examples import Example
from .records import Record, read_records, require_file
from .view_dataset import is_view_dataset, read_dataset_captions, read_dataset_questions

_SIMPLE_WORDS = 45  # The released captions do not say which kind they are.


class _Released(Record):
    scene_id: str = Field(validation_alias=AliasChoices("scene_id", "scan_id"))
    obj_id: list[int] | int = Field(default_factory=list[int])
    utterance: str | None = None
    pre_situation: str | None = None
    question: str | None = None
    answer: list[str] | str | None = None
    pos: list[float] | None = Field(default=None, min_length=7, max_length=7)


def _released_pose(values: Sequence[float]) -> Pose:
    """A rotation that keeps +Z up is an observer's. Any other is a camera's, with OpenCV's axes."""
    if not np.any(values[3:]) or (matrix := Rotation.from_quat(values[3:]).as_matrix())[2, 2] > 0.99:
        return Pose.from_quaternion_xyzw(values[:3], values[3:])
    return Pose.from_camera(np.vstack([np.column_stack([matrix, values[:3]]), (0, 0, 0, 1)]))


def read_released(path: str | Path) -> list[Example]:
    """One of the JSON lists of captions or questions that View2Cap's authors released."""
    examples = []
    for number, row in enumerate(read_records(Path(path), _Released)):
        name, pose = f"{Path(path).stem}-{number}", _released_pose(row.pos) if row.pos else None
        region = tuple(np.atleast_1d(row.obj_id).tolist())
        if row.question and row.answer:
            answers, views = tuple(np.atleast_1d(row.answer).tolist()), "multi" if row.pre_situation else "single"
            region = () if row.pre_situation else region
            examples.append(
                Example(name, row.scene_id, "ask", row.pre_situation, pose, row.question, answers, None, views, region)
            )
        elif row.utterance and (region or pose):
            style = "simple" if len(row.utterance.split()) <= _SIMPLE_WORDS else "detailed"
            examples.append(
                Example(name, row.scene_id, "caption", None, pose, None, (row.utterance,), None, style, region)
            )
        else:
            raise InputError(f"{path}: [{number}] needs a question and an answer, or an utterance and obj_id")
    return examples


def read_view_examples(name: Literal["view2cap", "viewqa"], path: Path, split: str) -> list[Example]:
    if is_view_dataset(path):
        return (read_dataset_captions if name == "view2cap" else read_dataset_questions)(path, split)
    path = path if path.is_file() else require_file(path, examples_file_name(name, split))
    examples = read_released(path) if path.suffix.lower() == ".json" else read_examples(path)
    task = "caption" if name == "view2cap" else "ask"
    if foreign := next((example for example in examples if example.task != task), None):
        raise InputError(f"{path}: {name} takes '{task}' examples, and {foreign.id} is '{foreign.task}'")
    return examples
