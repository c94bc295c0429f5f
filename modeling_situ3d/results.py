"""What the pipeline returns."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .pose import Pose
from .scene import Scene


@dataclass(frozen=True, eq=False)
class HeatMap:
    """The chance of standing in each cell of a grid that is square to the walls.

    Attributes:
        corners: [X + 1, Y + 1, 2], the cells' corners in the scene's frame.
        chances: [X, Y], summing to 1.
    """

    corners: np.ndarray
    chances: np.ndarray


class _OfAScene:
    """Remembers its `scene`, so that a notebook can draw it. That is no field: it is not compared, shown or copied."""

    scene: Scene | None = None

    def of(self, scene: Scene) -> Self:
        object.__setattr__(self, "scene", scene)
        return self


@dataclass(frozen=True)
class FoundPose(Pose, _OfAScene):
    """A `Pose` that the model found. The field also gives its `heat_map`, and other poses that fit the text."""

    heat_map: HeatMap | None = field(default=None, repr=False, compare=False)
    runners_up: tuple[Pose, ...] = field(default=(), repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"runners_up": [pose.to_dict() for pose in self.runners_up]}


@dataclass(frozen=True)
class Answer(_OfAScene):
    """The model's text, and the pose it was given from, if there was one."""

    text: str
    pose: Pose | None = None

    def to_dict(self) -> dict[str, Any]:
        return {"answer": self.text, "pose": self.pose and self.pose.to_dict()}


@dataclass(frozen=True)
class Match(_OfAScene):
    """An object, and the chance that it is the one described."""

    object_id: int
    score: float
    label: str | None
    center: tuple[float, ...]
    size: tuple[float, ...]
