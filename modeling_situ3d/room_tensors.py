"""What every part of the model is told about a batch of rooms, and how it is made from boxes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .boxes import Boxes
from .pose import Pose

NUM_TRAITS = 17
SCORE_TRAIT, SOLID_TRAIT = 0, 1
NUM_TALLIES = 6
MAX_TALLY = 12
_UNKNOWN_POINT_COLOR = 0.4  # Uni3D's convention.


class Rooms(NamedTuple):
    """B rooms padded to N objects, each in its observer's frame or, with no pose, in the room's own."""

    boxes: Tensor  # [B, N, 7]: centre, size, yaw
    traits: Tensor  # [B, N, NUM_TRAITS]: the same from everywhere
    label_ids: Tensor  # [B, N, L]: tokens of each name, padded with -1
    mask: Tensor  # [B, N]
    half_extents: Tensor  # [B, 2]: of the room, in its own frame


def object_traits(boxes: Boxes, solid: np.ndarray) -> np.ndarray:
    """Score, colour, shape and height, from boxes in any frame that lies on the floor."""
    scores = np.nan_to_num(boxes.scores, nan=1.0)
    colored = ~np.isnan(boxes.colors[:, :1])
    rgb = np.nan_to_num(boxes.colors / 255, nan=0.5)
    brightness = rgb.mean(axis=1, keepdims=True)
    sides = np.column_stack([np.sort(boxes.sizes[:, :2]), boxes.sizes[:, 2]])
    bottom = boxes.centers[:, 2] - boxes.sizes[:, 2] / 2
    columns = [
        np.log(scores + 0.01),
        solid,
        scores,
        np.isnan(boxes.scores),
        colored,
        4 * (brightness - 0.5),
        np.tanh(3 * (rgb - brightness) / (brightness + 0.1)) * 2,
        np.log(sides + 0.05),
        np.tanh(sides / 2),
        np.tanh(bottom),
        np.tanh((bottom + sides[:, 2]) / 2),
    ]
    return np.column_stack(columns)


def object_tallies(seen: Boxes, solid: np.ndarray) -> np.ndarray:
    """Counts and ranks that attention finds hard to compute, [N, NUM_TALLIES], from boxes in the observer's frame.

    They are: the object's namesakes in the room, on its side, in its half (front or back) and in its quarter; the
    namesakes that are nearer; and the objects of any name that are nearer in its quarter.
    """
    x, y = seen.centers[:, 0], seen.centers[:, 1]
    gaps = seen.gaps((0, 0))
    distances = gaps + 0.1 * np.hypot(x, y)
    quarter = np.round(np.arctan2(y, x) / (math.pi / 2)) % 4
    namesake, nearer = (seen.labels[:, None] == seen.labels) & solid, distances[:, None] > distances + 1e-6
    same_quarter = quarter[:, None] == quarter
    groups = [
        namesake,
        namesake & ((y > 0)[:, None] == (y > 0)),
        namesake & ((x > 0)[:, None] == (x > 0)),
        namesake & same_quarter,
        namesake & nearer,
        same_quarter & nearer & solid & ~seen.structure & (gaps > 0),
    ]
    return np.minimum(np.sum(groups, axis=-1).T, MAX_TALLY)


def object_points(seen: Boxes, count: int) -> list[np.ndarray]:
    """For each object that has points, `count` of them, centred and scaled into the unit ball: [count, 6]."""
    clouds = []
    for index, stored in enumerate(seen.points):
        if stored is None:
            continue
        points = seen.points_of(index, np.linspace(0, len(stored) - 1, count).round().astype(int))
        xyz = points[:, :3] - points[:, :3].mean(axis=0)
        rgb = points[:, 3:] / 255 if points.shape[1] == 6 else np.full_like(xyz, _UNKNOWN_POINT_COLOR)
        clouds.append(np.hstack([xyz / max(np.linalg.norm(xyz, axis=1).max(), 1e-6), rgb], dtype=np.float32))
    return clouds


def pose_in_frame(pose: Pose, frame: Pose) -> Pose:
    return pose.moved(0.0, -np.array(frame.position)).moved(-frame.yaw)


def pad(arrays: Sequence[np.ndarray | Sequence[int]], value: float, dtype: torch.dtype) -> Tensor:
    """Stack arrays, filling each dimension on the right to its longest."""
    shapes = [np.shape(array) for array in arrays]
    stacked = np.full((len(arrays), *np.max(shapes, axis=0)), value, np.float32 if dtype.is_floating_point else int)
    for row, array, shape in zip(stacked, arrays, shapes, strict=True):
        row[tuple(map(slice, shape))] = array
    return torch.from_numpy(stacked).to(dtype)
