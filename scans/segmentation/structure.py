"""The floor, the ceiling and the walls among a room's patches, in its own frame."""

import numpy as np

from .patches import Patches

_LEVEL = 0.85
_FLOOR_SLACK = 0.07
_WALL_GAP, _SMALLEST_WALL = 0.15, 0.4


def floor_and_ceiling(patches: Patches) -> tuple[np.ndarray, np.ndarray]:
    """Which patches are each. A scanned floor is seldom quite flat, so a large patch may stray further from it."""
    heights, level = patches.mean(np.column_stack([patches.points[:, 2], np.abs(patches.normals[:, 2])])).T
    slack = _FLOOR_SLACK * np.where(patches.patch_areas > 0.5, 2, 1)
    floor = ((level > _LEVEL) & (heights < slack)) | (heights < 0.03)
    high = (level > _LEVEL) & (heights > 2.1) & (patches.patch_areas > 0.3)
    if patches.patch_areas[high].sum() < 1:
        return floor, np.zeros_like(floor)
    lowest = np.quantile(heights[high], 0.3, weights=patches.patch_areas[high], method="inverted_cdf")
    return floor, (level > _LEVEL) & (heights > lowest - 0.1) | high & (patches.patch_areas > 1)


def split_walls(patches: Patches, members: np.ndarray) -> list[np.ndarray]:
    """The points of what looks like wall, as one set for each flat stretch."""
    walls = []
    for axis in (0, 1):
        facing = members[np.abs(patches.normals[members]).argmax(axis=1) == axis]
        while len(facing):
            places = np.round(patches.points[facing, axis] / 0.05).astype(int)
            peak = (np.bincount(places - places.min(), patches.areas[facing]).argmax() + places.min()) * 0.05
            near = np.abs(patches.points[facing, axis] - peak) < _WALL_GAP
            plane, facing = facing[near], facing[~near]
            plane = plane[np.argsort(patches.points[plane, 1 - axis])]
            stretches = np.split(plane, np.flatnonzero(np.diff(patches.points[plane, 1 - axis]) > 1.5) + 1)
            walls += [stretch for stretch in stretches if patches.areas[stretch].sum() > _SMALLEST_WALL]
    return walls
