"""An observer's position and heading: metres, Z up, yaw in radians from +X towards +Y."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError


def wrap_angle(angle: Any) -> Any:
    """The same angle in [-pi, pi), for numbers, arrays and tensors."""
    return (angle + math.pi) % math.tau - math.pi


def rotate_xy(vectors: ArrayLike, angle: ArrayLike) -> np.ndarray:
    """Turn vectors [..., 2 or more] about +Z. Columns past the second are kept."""
    vectors = np.asarray(vectors, dtype=float)
    cos, sin = np.cos(angle), np.sin(angle)
    turned = vectors.copy()
    turned[..., 0] = cos * vectors[..., 0] - sin * vectors[..., 1]
    turned[..., 1] = sin * vectors[..., 0] + cos * vectors[..., 1]
    return turned


def finite_numbers(value: Any, count: int, name: str) -> tuple[float, ...]:
    """`value` as a flat tuple of `count` finite floats, or an error that calls it `name`."""
    try:
        numbers = tuple(np.asarray(value, dtype=float).ravel().tolist())
    except (TypeError, ValueError, OverflowError):
        numbers = ()
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        wanted = "a finite number" if count == 1 else f"{count} finite numbers"
        raise InputError(f"{name} must be {wanted}, got {' '.join(repr(value).split())[:80]}")
    return numbers


@dataclass(frozen=True)
class Pose:
    """Where an observer is and which way they face. They look along their local +X.

    Attributes:
        position: x, y, z in the scene's frame.
        yaw: Heading in radians, wrapped into [-pi, pi).
        confidence: For a found pose, the model's belief in it, from 0 to 1.
    """

    position: tuple[float, ...]
    yaw: float
    confidence: float | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "position", finite_numbers(self.position, 3, "a pose's position"))
        (yaw,) = finite_numbers(self.yaw, 1, "a pose's yaw")
        object.__setattr__(self, "yaw", yaw if -math.pi <= yaw < math.pi else wrap_angle(yaw))

    def __str__(self) -> str:
        text = f"x {self.position[0]:.2f} m, y {self.position[1]:.2f} m, heading {round(self.yaw_degrees)} degrees"
        return text if self.confidence is None else f"{text}, confidence {self.confidence:.2f}"

    @property
    def doubtful(self) -> bool:
        """Whether it was found, and is more likely wrong than right."""
        return self.confidence is not None and self.confidence < 0.5

    @property
    def yaw_degrees(self) -> float:
        return math.degrees(self.yaw)

    @property
    def forward(self) -> tuple[float, float, float]:
        return (math.cos(self.yaw), math.sin(self.yaw), 0.0)

    @property
    def quaternion_xyzw(self) -> tuple[float, float, float, float]:
        return (0.0, 0.0, math.sin(self.yaw / 2), math.cos(self.yaw / 2))

    @classmethod
    def from_quaternion_xyzw(cls, position: Sequence[float], quaternion_xyzw: Sequence[float]) -> "Pose":
        """The heading of the quaternion's +X axis, which stays right when the observer is tilted."""
        x, y, z, w = finite_numbers(quaternion_xyzw, 4, "a quaternion")
        along_x, along_y = w * w + x * x - y * y - z * z, 2 * (x * y + w * z)
        if math.hypot(along_x, along_y) < 1e-9:
            raise InputError(f"the quaternion {[x, y, z, w]} has no heading: it is zero or faces straight up or down")
        return cls(tuple(position), math.atan2(along_y, along_x))

    @classmethod
    def from_camera(cls, world_from_camera: ArrayLike, *, axes: Literal["opencv", "opengl"] = "opencv") -> "Pose":
        """The pose of a camera, from its 4x4 camera-to-world matrix in the scene's frame."""
        if axes not in ("opencv", "opengl"):
            raise InputError(f"axes must be 'opencv' or 'opengl', got {axes!r}")
        matrix = np.reshape(finite_numbers(world_from_camera, 16, "world_from_camera"), (4, 4))
        if not np.allclose(matrix[3], (0, 0, 0, 1), atol=1e-4) or np.linalg.det(matrix[:3, :3]) <= 0:
            raise InputError("world_from_camera must be a rotation and a translation, with 0 0 0 1 as its last row")
        down, forward = (matrix[:3, 1:3] * (1 if axes == "opencv" else -1)).T
        if math.hypot(*forward[:2]) < 1e-6:  # Looking straight down, the top of the picture points ahead.
            forward = down * forward[2]
        return cls(tuple(matrix[:3, 3]), math.atan2(forward[1], forward[0]))

    def moved(self, angle: float = 0.0, shift: ArrayLike = (0.0, 0.0, 0.0)) -> "Pose":
        """This pose after its room is turned about the origin by `angle` radians and then shifted."""
        return Pose(tuple(rotate_xy(self.position, angle) + np.asarray(shift)), self.yaw + angle, self.confidence)

    def to_dict(self) -> dict[str, Any]:
        return {
            "position": list(self.position),
            "yaw_degrees": self.yaw_degrees,
            "quaternion_xyzw": list(self.quaternion_xyzw),
            "confidence": self.confidence,
        }


def as_pose(pose: Any) -> Pose | None:
    """A `Pose` from one, or from what its `to_dict` gives."""
    if isinstance(pose, dict) and {"position", "yaw_degrees"} <= pose.keys():
        return Pose(pose["position"], math.radians(*finite_numbers(pose["yaw_degrees"], 1, "yaw_degrees")))
    if pose is not None and not isinstance(pose, Pose):
        raise InputError(f"expected a Pose, got {type(pose).__name__}: use situ3d.Pose(position=..., yaw=...)")
    return pose
