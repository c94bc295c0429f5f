"""What the pipeline returns."""

from dataclasses import dataclass, field
from typing import Any

from .field_search import HeatMap
from .pose import Pose


@dataclass(frozen=True)
class FoundPose(Pose):
    """A `Pose` that the model found. The field also gives its `heat_map`."""

    heat_map: HeatMap | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Answer:
    """The model's text, and the pose it was given from, if there was one."""

    text: str
    pose: Pose | None = None

    def to_dict(self) -> dict[str, Any]:
        return {"answer": self.text, "pose": self.pose and self.pose.to_dict()}


@dataclass(frozen=True)
class Match:
    """An object, and the chance that it is the one described."""

    object_id: int
    score: float
    label: str | None
    center: tuple[float, ...]
    size: tuple[float, ...]
