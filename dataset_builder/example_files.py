"""Examples as JSON Lines, one a line."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from situ3d.modeling import Pose

from .examples import Example, Task
from .records import Record, read_records, refuse_repeats

_NEEDS = {
    "locate": ("situation", "position"),
    "ask": ("text", "answers"),
    "caption": ("position", "answers"),
    "describe": ("object_id", "answers"),
    "find": ("text", "object_id"),
}


class _Line(Record):
    id: str
    scene_id: str
    task: Task
    situation: str | None = None
    position: tuple[float, float, float] | None = None
    yaw_degrees: float | None = None
    text: str | None = None
    answers: tuple[str, ...] | None = Field(default=None, min_length=1)
    object_id: int | None = None
    category: str | None = None
    region: tuple[int, ...] = ()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needed = _NEEDS[self.task] + ("yaw_degrees",) * (self.position is not None)
        if missing := [name for name in needed if getattr(self, name) in (None, "")]:
            raise ValueError(f"this '{self.task}' example needs {' and '.join(missing)}")
        return self


def read_examples(path: str | Path) -> list[Example]:
    lines = read_records(Path(path), _Line)
    refuse_repeats((line.id for line in lines), path)
    return [
        Example(
            line.id, line.scene_id, line.task, line.situation or None,
            line.position and Pose(line.position, math.radians(line.yaw_degrees or 0)),
            line.text, line.answers or (), line.object_id, line.category, line.region,
        )
        for line in lines
    ]  # fmt: skip


def write_examples(examples: Iterable[Example], path: str | Path) -> None:
    def line(example: Example) -> str:
        values = {key: value for key, value in vars(example).items() if value not in (None, ()) and key != "pose"}
        if example.pose is not None:
            values |= {"position": example.pose.position, "yaw_degrees": example.pose.yaw_degrees}
        return json.dumps(values) + "\n"

    Path(path).write_text("".join(map(line, examples)), encoding="utf-8")
