"""Furnished rooms with points, made from a seed. They carry no data set's terms."""

import math
from collections.abc import Sequence

import numpy as np

from situ3d.modeling import InputError, Scene, SceneObject
from situ3d.modeling.boxes import overlap_volume
from situ3d.modeling.pose import rotate_xy

from .furniture import PIECES, surface_points

# What comes with a piece: a name, then how far ahead, to the left and up it is, and its quarter turns.
_COMPANIONS: dict[str, list[tuple[str, float, float, float, int]]] = {
    "bed": [("pillow", -0.7, 0.35, 0.55, 0), ("pillow", -0.7, -0.35, 0.55, 0), ("nightstand", -0.75, 1.15, 0, 0)],
    "counter": [("microwave", 0, 0.3, 0.9, 0)],
    "couch": [("coffee table", 1.25, 0, 0, 0), ("pillow", 0.05, 0.65, 0.45, 0)],
    "desk": [("chair", 0.7, 0, 0, 2), ("monitor", -0.15, 0, 0.75, 0)],
    "sink": [("mirror", -0.2, 0, 1.1, 0)],
    "table": [("chair", 0.75, 0.35, 0, 2), ("chair", 0.75, -0.35, 0, 2), ("chair", 0, 1.05, 0, 3)],
    "tv stand": [("tv", 0, 0, 0.5, 0)],
}
ROOM_TYPES = {
    "living room": ("couch", "tv stand", "armchair", "bookshelf", "table", "lamp", "plant", "picture", "window"),
    "bedroom": ("bed", "desk", "dresser", "lamp", "backpack", "picture", "window", "trash can"),
    "office": ("desk", "desk", "table", "bookshelf", "cabinet", "whiteboard", "trash can", "plant", "window"),
    "kitchen": ("counter", "stove", "refrigerator", "sink", "table", "cabinet", "trash can", "window"),
    "bathroom": ("bathtub", "toilet", "sink", "towel", "towel", "trash can", "cabinet"),
}
_POINTS = 512
_TRIES = 30


class _Builder:
    """Walls are numbered by the quarter turns of what stands against them: on wall 0 a piece faces +X."""

    def __init__(self, width: float, depth: float, rng: np.random.Generator) -> None:
        self.half, self.rng = np.array([width, depth]) / 2, rng
        self.objects: list[SceneObject] = []
        self._taken: list[tuple[np.ndarray, np.ndarray]] = []
        self._add("floor", np.array([0, 0, -0.02]), np.array([width, depth, 0.04]), 0)
        for wall in range(4):
            center = rotate_xy([-self.half[wall % 2] - 0.04, 0, 1.25], wall * math.pi / 2)
            self._add("wall", center, np.array([0.08, 2 * self.half[1 - wall % 2], 2.5]), wall)

    def place(
        self, label: str, wall: int, along: float, companions: Sequence[tuple[str, float, float, float, int]]
    ) -> bool:
        """Stand a piece against a wall, `along` metres from its middle, if it and what comes with it fit."""
        piece, angle = PIECES[label], wall * math.pi / 2
        base = np.array([piece.size[0] / 2 * 1.05 - self.half[wall % 2], along, 0])
        parts = []
        for name, ahead, left, up, turns in [(label, 0, 0, piece.lift, 0), *companions]:
            size = np.array(PIECES[name].size) * self.rng.uniform(0.95, 1.05, 3)
            center = rotate_xy(base + np.array([ahead, left, up + size[2] / 2]), angle)
            extent = size[[1, 0, 2]] if (wall + turns) % 2 else size
            if (np.abs(center[:2]) + extent[:2] / 2 > self.half + 0.05).any() or any(
                overlap_volume(center, extent + np.array([0.15, 0.15, 0]), *other) for other in self._taken
            ):
                return False
            parts.append((name, center, size, wall + turns, extent))
        for name, center, size, turns, extent in parts:
            self._add(name, center, size, turns)
            self._taken.append((center, extent))
        return True

    def _add(self, label: str, center: np.ndarray, size: np.ndarray, turns: int) -> None:
        piece, yaw = PIECES[label], turns % 4 * math.pi / 2
        color = np.array(piece.colors[self.rng.integers(len(piece.colors))])
        xyz = rotate_xy(surface_points(piece, size, _POINTS, self.rng), yaw) + center
        points = np.hstack([xyz, np.clip(color + self.rng.normal(0, 6, (_POINTS, 3)), 0, 255)])
        self.objects.append(
            SceneObject(len(self.objects), tuple(center), tuple(size), yaw, label, None, tuple(color), points)
        )


def procedural_room(seed: int, room_type: str | None = None) -> Scene:
    """A random room of one of `ROOM_TYPES`. The same seed gives the same room."""
    rng = np.random.default_rng(seed)
    room_type = room_type or str(rng.choice(list(ROOM_TYPES)))
    if room_type not in ROOM_TYPES:
        raise InputError(f"room_type must be one of {', '.join(ROOM_TYPES)}; got {room_type!r}")
    width, depth = rng.uniform(2.4, 3.4, 2) if room_type == "bathroom" else rng.uniform(4, 6.5, 2)
    room = _Builder(width, depth, rng)
    for index, label in enumerate(("door", *ROOM_TYPES[room_type])):
        if index > 2 and rng.random() < 0.15:
            continue
        companions = [item for item in _COMPANIONS.get(label, []) if rng.random() < 0.85]
        for _ in range(_TRIES):
            wall = int(rng.integers(4))
            if room.place(label, wall, rng.uniform(-1, 1) * room.half[1 - wall % 2], companions):
                break
    return Scene(room.objects, f"procedural-{seed}", room_type)


def demo_room() -> Scene:
    """A living room with a work corner."""
    room = _Builder(6.0, 4.6, np.random.default_rng(4))
    for label, wall, along in [
        ("couch", 1, 1.0), ("tv stand", 3, -1.0), ("desk", 2, -1.0), ("door", 1, -2.2), ("window", 0, 0.2),
        ("bookshelf", 3, 1.0), ("lamp", 1, 2.55), ("plant", 3, -2.55), ("armchair", 0, 0.2), ("trash can", 2, 0.2),
    ]:  # fmt: skip
        room.place(label, wall, along, _COMPANIONS.get(label, []))
    return Scene(room.objects, "demo", "living room")
