"""Any model's saved output, checked against the benchmark's examples."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AliasChoices, Field, model_validator

from situ3d.dataset_builder import Example
from situ3d.dataset_builder.records import Record, refuse_repeats, validate
from situ3d.modeling import InputError, Pose
from situ3d.modeling.errors import list_some
from situ3d.scans.json_files import read_json

_Side = Annotated[float, Field(ge=0)]


class Prediction(Record):
    """One row of a predictions file. Which fields it needs depends on the task."""

    id: str = Field(validation_alias=AliasChoices("id", "question_id", "situation_id"))
    prediction: str | None = Field(
        default=None, validation_alias=AliasChoices("prediction", "pred", "caption", "answer")
    )
    position: list[float] | None = Field(default=None, min_length=2, max_length=3)
    yaw_degrees: float | None = None
    quaternion_xyzw: tuple[float, float, float, float] | None = None
    box: tuple[float, float, float, _Side, _Side, _Side] | None = None
    iou: float | None = Field(default=None, ge=0, le=1.000001)

    @model_validator(mode="after")
    def _with_yaw(self) -> Self:
        if self.yaw_degrees is None and self.quaternion_xyzw is not None:
            self.yaw_degrees = Pose.from_quaternion_xyzw((0, 0, 0), self.quaternion_xyzw).yaw_degrees
        return self

    @property
    def text(self) -> str:
        return self.prediction or ""

    @property
    def xy_yaw(self) -> tuple[float, ...]:
        assert self.position is not None and self.yaw_degrees is not None
        return (*self.position[:2], math.radians(self.yaw_degrees))

    def lacks(self, task: str) -> str | None:
        if task == "locate":
            return "position and yaw_degrees" if self.position is None or self.yaw_degrees is None else None
        if task == "find":
            return "box" if self.box is None else None
        return None if "prediction" in self.model_fields_set else "prediction"


def _key(example_id: str) -> str:
    return example_id.replace("_", " ")  # Scan2Cap's ids hold a name, which some write with spaces.


def _rows(content: Any) -> Any:
    """A list of rows, also from `{id: text}` and from the `pred_sentence_mp` of LEO's and 3D-VisTA's files."""
    if not isinstance(content, Mapping):
        return content
    texts = content.get("pred_sentence_mp", content)
    if not isinstance(texts, Mapping):
        return texts
    return [
        {"id": key, "prediction": text[0] if isinstance(text, list) and len(text) == 1 else text}
        for key, text in texts.items()
    ]


def read_predictions(path: str | Path, examples: Sequence[Example], split: Sequence[Example]) -> list[Prediction]:
    """One prediction for each of `examples`, in their order. The file may hold others of the `split` too."""
    rows: list[Prediction] = validate(list[Prediction], _rows(read_json(path)), path)
    known = {_key(example.id): example.id for example in split}
    refuse_repeats((known.get(_key(row.id), row.id) for row in rows), path)
    by_key, task = {_key(row.id): row for row in rows}, examples[0].task
    faults = {
        "unknown ids": [row.id for row in rows if _key(row.id) not in known],
        "examples with no prediction": [example.id for example in examples if _key(example.id) not in by_key],
    }
    for row in rows:
        if field := row.lacks(task):
            faults.setdefault(f"rows with no {field}", []).append(row.id)
    if any(faults.values()):
        raise InputError(
            f"{path}: " + "; ".join(f"{len(ids)} {fault} ({list_some(ids)})" for fault, ids in faults.items() if ids)
        )
    return [by_key[_key(example.id)] for example in examples]
