"""How objects stand to an observer and to each other, in the terms that people use."""

import numpy as np

from situ3d.modeling import Boxes
from situ3d.modeling.boxes import nearest_points

from .words import BEARINGS, UNNAMEABLE

RELATIONS = ("on", "above", "under", "next to", "left of", "right of", "in front of", "behind")


def nameable(boxes: Boxes) -> np.ndarray:
    """Which boxes a person might speak of."""
    return boxes.solid & np.array([label not in UNNAMEABLE for label in boxes.labels])


def bearings_and_gaps(seen: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """Degrees to the left and metres to each box, from boxes in the observer's frame.

    A long desk is "in front" when its near edge is, so the bearing lies between its centre's and its nearest point's.
    """
    nearest = nearest_points(seen.centers, seen.sizes, seen.yaws, (0, 0))
    gaps, distances = np.linalg.norm(nearest, axis=1), np.linalg.norm(seen.centers[:, :2], axis=1)
    direction = nearest / (gaps[:, None] + 0.15) + seen.centers[:, :2] / (distances[:, None] + 1e-6)
    return np.degrees(np.arctan2(direction[:, 1], direction[:, 0])), gaps


def off_by(bearings: np.ndarray, degrees: float | np.ndarray) -> np.ndarray:
    return np.abs((bearings - degrees + 180) % 360 - 180)


def side_of(bearings: np.ndarray) -> np.ndarray:
    """ "front", "left", "back" or "right"."""
    return np.array(list(BEARINGS), dtype=object)[np.round(bearings / 90).astype(int) % 4]


def related(
    relation: str, centers: np.ndarray, extents: np.ndarray, other_center: np.ndarray, other_extent: np.ndarray
) -> np.ndarray:
    """How well each axis-aligned box is `relation` the other one, from 0 (it is not) to 1. Shapes broadcast.

    Left, right, front and behind are as seen from the origin.
    """
    offset = centers - other_center
    clearance = np.abs(offset) - (extents + other_extent) / 2
    gap = np.hypot(np.maximum(clearance[..., 0], 0), np.maximum(clearance[..., 1], 0))
    stacked = (np.abs(offset[..., :2]) < np.maximum(extents, other_extent)[..., :2] / 2 + 0.08).all(axis=-1)
    rise, bottoms = clearance[..., 2], offset[..., 2] - (extents[..., 2] - other_extent[..., 2]) / 2
    closeness = 1 / (1 + np.linalg.norm(offset, axis=-1))
    if relation == "on":
        smaller = extents[..., :2].prod(axis=-1) < other_extent[..., :2].prod(axis=-1)
        return closeness * (stacked & smaller & (bottoms > 0.25) & (offset[..., 2] > 0) & (rise < 0.12))
    if relation == "above":
        return closeness * ((gap < 0.15) & (offset[..., 2] > 0.3) & (rise > -0.12))
    if relation == "under":
        return closeness * (
            stacked & (offset[..., 2] < -0.12) & (offset[..., 2] + (extents[..., 2] - other_extent[..., 2]) / 2 < -0.1)
        )
    beside = ~stacked & (rise < 0.1) & (gap < (0.5 if relation == "next to" else 1.0))
    if relation != "next to":
        sight = np.degrees(np.arctan2(other_center[..., 1], other_center[..., 0]))
        turn = {"left of": 90, "right of": -90, "in front of": 180, "behind": 0}[relation]
        beside &= off_by(np.degrees(np.arctan2(offset[..., 1], offset[..., 0])) - sight, turn) < 55
    return beside * closeness / (1 + 2 * gap)


def neighbours(boxes: Boxes, index: int, relations: tuple[str, ...] = RELATIONS) -> list[tuple[str, int]]:
    """True statements "object `index` is <relation> <other>", the plainest first."""
    others = nameable(boxes) & (np.arange(len(boxes)) != index)
    facts = []
    for relation in relations:
        fit = related(relation, boxes.centers[index], boxes.extents[index], boxes.centers, boxes.extents) * others
        weight = fit * np.sqrt(boxes.sizes.max(axis=1)) * (2 if relation == "on" else 1)
        facts += [(-weight[other], relation, int(other)) for other in np.flatnonzero(fit)]
    return [(relation, other) for _, relation, other in sorted(facts)]
