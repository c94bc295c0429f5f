"""A room's objects as parallel arrays, and the geometry that works on all of them at once."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .pose import Pose, rotate_xy

STRUCTURE = ("wall", "floor", "ceiling")
MIN_SOLID_SCORE = 0.4
_CORNERS = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) / 2


def overlap_volume(centers_a: np.ndarray, sizes_a: np.ndarray, centers_b: np.ndarray, sizes_b: np.ndarray) -> Any:
    """The volume that axis-aligned boxes share. The leading dimensions broadcast."""
    sides = np.minimum((sizes_a + sizes_b) / 2 - np.abs(centers_a - centers_b), np.minimum(sizes_a, sizes_b))
    sides = np.maximum(sides, 0)
    return sides[..., 0] * sides[..., 1] * sides[..., 2]


def box_iou(centers_a: np.ndarray, sizes_a: np.ndarray, centers_b: np.ndarray, sizes_b: np.ndarray) -> Any:
    """Intersection over union of axis-aligned boxes. The leading dimensions broadcast."""
    shared = overlap_volume(centers_a, sizes_a, centers_b, sizes_b)
    return shared / np.maximum(sizes_a.prod(-1) + sizes_b.prod(-1) - shared, 1e-12)


def nearest_points(centers: np.ndarray, sizes: np.ndarray, yaws: np.ndarray, xy: ArrayLike) -> np.ndarray:
    """The offset from `xy` to the closest point of each box's footprint, [..., 2]. It is zero inside."""
    local = rotate_xy(np.asarray(xy)[..., :2] - centers[..., :2], -yaws)
    return rotate_xy(np.clip(local, -sizes[..., :2] / 2, sizes[..., :2] / 2) - local, yaws)


@dataclass(frozen=True, eq=False)
class Boxes:
    """N objects. A missing label is "", a missing score or colour NaN, and missing points None."""

    ids: np.ndarray  # [N]
    labels: np.ndarray  # [N] of lower-case str
    centers: np.ndarray  # [N, 3]
    sizes: np.ndarray  # [N, 3], along each box's own axes
    yaws: np.ndarray  # [N]
    scores: np.ndarray  # [N]
    colors: np.ndarray  # [N, 3], 0 to 255
    points: np.ndarray  # [N] of [P, 3 or 6], in each box's own frame, so that they follow it

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: Any) -> "Boxes":
        return Boxes(*(getattr(self, name)[index] for name in self.__dataclass_fields__))

    def moved(self, angle: float = 0.0, shift: ArrayLike = (0.0, 0.0, 0.0)) -> "Boxes":
        """Turned about the origin, then shifted."""
        return replace(self, centers=rotate_xy(self.centers, angle) + np.asarray(shift), yaws=self.yaws + angle)

    def seen_from(self, pose: Pose) -> "Boxes":
        """In the pose's frame: +X ahead, +Y to the left."""
        return self.moved(-pose.yaw, -rotate_xy(pose.position, -pose.yaw))

    def points_of(self, index: int, chosen: Any = slice(None)) -> np.ndarray:
        """One object's points, or the chosen ones, in the frame that the boxes are in."""
        points = rotate_xy(self.points[index][chosen], self.yaws[index])
        points[:, :3] += self.centers[index]
        return points

    def gaps(self, xy: ArrayLike) -> np.ndarray:
        """The horizontal distance from a point to each box."""
        return np.linalg.norm(nearest_points(self.centers, self.sizes, self.yaws, xy), axis=-1)

    @cached_property
    def corners(self) -> np.ndarray:
        """Footprints, [N, 4, 2]."""
        return rotate_xy(self.sizes[:, None, :2] * _CORNERS, self.yaws[:, None]) + self.centers[:, None, :2]

    @cached_property
    def extents(self) -> np.ndarray:
        """Sizes of the axis-aligned boxes around these."""
        cos, sin = np.abs(np.cos(self.yaws)), np.abs(np.sin(self.yaws))
        x, y, z = self.sizes.T
        return np.stack([cos * x + sin * y, sin * x + cos * y, z], axis=-1)

    @cached_property
    def structure(self) -> np.ndarray:
        """Which boxes are walls, floors and ceilings."""
        return np.array([label in STRUCTURE for label in self.labels], dtype=bool)

    @cached_property
    def wall_angle(self) -> float:
        """The direction, up to quarter turns, along which most of the boxes' length lies."""
        phases = np.exp(4j * self.yaws)
        weights = self.sizes[:, :2].max(axis=1) ** 2 + 1e-9
        agree = (phases[:, None] * phases.conj()).real > math.cos(4 * math.radians(4.1))
        return float(np.angle((weights * phases)[agree[np.argmax(agree @ weights)]].sum()) / 4)

    @cached_property
    def solid(self) -> np.ndarray:
        """Which boxes stand for a distinct real object: not a weak proposal, nor a copy of a better one."""
        scores = np.nan_to_num(self.scores, nan=1.0)
        solid = scores >= min(MIN_SOLID_SCORE, scores.max() / 2)
        order = np.lexsort((self.ids, self.labels.astype(str), self.sizes.prod(axis=1), -scores))
        order = order[solid[order]]
        ranked = self[order].moved(-self.wall_angle)
        sizes = np.maximum(ranked.extents, 0.02)
        iou = box_iou(ranked.centers[:, None], sizes[:, None], ranked.centers, sizes)
        same, proposed = ranked.labels[:, None] == ranked.labels, ~np.isnan(ranked.scores)
        copy = np.where(proposed, iou > np.where(same, 0.35, 0.6), same & (iou > 0.9))
        solid[order[np.triu(copy, 1).any(axis=0)]] = False
        return solid

    @cached_property
    def floor_height(self) -> float:
        """The largest floor's height or, with no floor, the lowest that an object reaches."""
        floors = np.flatnonzero(self.labels == "floor")
        if len(floors):
            return float(self.centers[floors[np.argmax(self.sizes[floors, :2].prod(axis=1))], 2])
        return float((self.centers[:, 2] - self.sizes[:, 2] / 2)[self.solid].min())

    @cached_property
    def room_frame(self) -> tuple[Pose, np.ndarray]:
        """The room's own frame, centred on its floor and square to its walls, and its half extents in it.

        Of the four such frames this is the one whose +X points to the fuller side, so it turns with the room.
        """
        square = self[self.solid].moved(-self.wall_angle)
        low, high = square.corners.min(axis=(0, 1)), square.corners.max(axis=(0, 1))
        middle, half = (low + high) / 2, (high - low) / 2
        lean = np.sqrt(square.sizes.sum(axis=1)) @ (square.centers[:, :2] - middle)
        quarters = round(math.atan2(lean[1], lean[0]) / (math.pi / 2))
        origin = Pose(
            (*rotate_xy(middle, self.wall_angle), self.floor_height), self.wall_angle + quarters * math.pi / 2
        )
        return origin, half[::-1] if quarters % 2 else half

    def visible_from(self, pose: Pose, *, field_of_view_degrees: float = 90.0, reach: float = 6.0) -> np.ndarray:
        """Which boxes have a part inside the view's wedge that no wall hides."""
        seen = self.seen_from(pose)
        steps = np.stack(np.meshgrid(*[np.linspace(-0.4, 0.4, 5)] * 2), axis=-1).reshape(-1, 2)
        samples = rotate_xy(seen.sizes[:, None, :2] * steps, seen.yaws[:, None]) + seen.centers[:, None, :2]
        bearings = np.abs(np.arctan2(samples[..., 1], samples[..., 0]))
        inside = (bearings <= math.radians(field_of_view_degrees) / 2) & (np.linalg.norm(samples, axis=-1) <= reach)
        for index in np.flatnonzero(self.labels == "wall"):
            size, axis = seen.sizes[index], int(np.argmin(seen.sizes[index, :2]))
            if size[axis] > 0.6 or size[2] < 1.2:  # A box around a corner is no plane, and one sees over a low wall.
                continue
            eye = rotate_xy(-seen.centers[index, :2], -seen.yaws[index])
            ends = rotate_xy(samples - seen.centers[index, :2], -seen.yaws[index])
            # Doors, windows and pictures lie in their wall, so only what is well past it is hidden.
            beyond = (eye[axis] * ends[..., axis] < 0) & (np.abs(ends[..., axis]) > size[axis] / 2 + 0.25)
            share = eye[axis] / np.where(beyond, eye[axis] - ends[..., axis], 1.0)
            crossing = eye[1 - axis] + share * (ends[..., 1 - axis] - eye[1 - axis])
            inside &= ~(beyond & (np.abs(crossing) < size[1 - axis] / 2))
        return np.asarray(inside.any(axis=1))
