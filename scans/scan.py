"""A room's surface as a file holds it, before it is split into objects."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from situ3d.modeling import InputError

MAX_POINTS = 50_000_000
MAX_FACES = 2 * MAX_POINTS
_MIN_POINTS = 4
_SCATTER = (0.6180339887498949, 0.7548776662466927, 0.5698402909980532)  # Steps whose multiples never bunch up.


@dataclass(frozen=True, eq=False)
class Instance:
    """An object that the user already has, as indices into a scan's points."""

    id: int
    members: np.ndarray
    label: str | None = None
    score: float | None = None


@dataclass(frozen=True, eq=False)
class Scan:
    """A mesh or a point cloud.

    Attributes:
        points: [N, 3].
        colors: [N, 3] sRGB bytes.
        faces: [F, 3] indices into `points`.
        up, scale: The direction that is up and the metres in a unit, where the format fixes them.
        likely_up: Where it only suggests one.
        room: What is known of the `Scene` beside its objects, such as `id` and `source_from_scene`.
        notes: What was found or left out on reading, in words.
    """

    points: np.ndarray
    colors: np.ndarray | None = None
    faces: np.ndarray | None = None
    instances: Sequence[Instance] = ()
    up: Sequence[float] | None = None
    scale: float | None = None
    likely_up: Sequence[float] | None = None
    room: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Scan({len(self.points)} points, {0 if self.faces is None else len(self.faces)} faces)"

    def noting(self, *notes: str) -> "Scan":
        return replace(self, notes=(*self.notes, *notes))

    def moved(self, matrix: np.ndarray) -> "Scan":
        return replace(self, points=transform(matrix, self.points))

    def cleaned(self) -> "Scan":
        """Without the points that are not finite, or an error if that leaves no scan."""
        faces = self.faces if self.faces is not None and len(self.faces) else None
        if faces is not None and (faces.min() < 0 or faces.max() >= len(self.points)):
            raise InputError("damaged: a face names a vertex that the mesh lacks")
        kept = (np.abs(self.points) < 1e12).all(axis=1)
        if kept.sum() < _MIN_POINTS:
            raise InputError(f"holds {kept.sum()} finite points, too few for a room")
        if kept.all():
            return replace(self, faces=faces)
        index = np.cumsum(kept) - 1
        instances = [replace(one, members=index[one.members[kept[one.members]]]) for one in self.instances]
        scan = replace(
            self,
            points=self.points[kept],
            colors=None if self.colors is None else self.colors[kept],
            faces=None if faces is None else index[faces[kept[faces].all(axis=1)]],
            instances=[one for one in instances if len(one.members)],
        )
        return scan.cleaned().noting(f"left out {len(kept) - kept.sum():,} points that are not finite")

    def sample(self, count: int) -> tuple[np.ndarray, np.ndarray | None]:
        """About `count` points at most, with their colours: spread over the faces by area, or drawn from the cloud."""
        if self.faces is not None and (areas := face_areas(self.points, self.faces)).sum() > 0:
            corners, weights = spread_over_faces(self.faces, areas, count)
            colors = None if self.colors is None else blend(self.colors, corners, weights).round().astype(np.uint8)
            return blend(self.points, corners, weights), colors
        total = len(self.points)
        chosen = slice(None) if total <= count else np.sort(np.random.default_rng(0).choice(total, count, False))
        return self.points[chosen], None if self.colors is None else self.colors[chosen]


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def face_areas(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    def some(part: np.ndarray) -> Any:
        a, b, c = points[part.T]
        return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2

    return np.concatenate([some(part) for part in np.array_split(faces, len(faces) // 500_000 + 1)])


def spread_over_faces(faces: np.ndarray, areas: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The corners [about count, 3] and barycentric weights of points that cover a mesh evenly.

    A face's points depend on no other face, so rounding in a file moves few of them.
    """
    numbers = np.arange(len(faces))
    counts = (areas * (count / areas.sum()) + numbers * _SCATTER[0] % 1).astype(int)
    chosen = np.repeat(numbers, counts)
    steps = np.arange(len(chosen)) - np.repeat(np.cumsum(counts) - counts, counts) + 7 * chosen
    u, v = (steps[:, None] * _SCATTER[1:] % 1).T
    u, v = np.where(u + v > 1, (1 - u, 1 - v), (u, v))
    return faces[chosen], np.column_stack([1 - u - v, u, v])


def blend(values: np.ndarray, corners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(sum(values[corners[..., index]] * weights[..., index, None] for index in range(3)))


def check_size(points: int, faces: int = 0) -> None:
    for count, limit, name in ((points, MAX_POINTS, "points"), (faces, MAX_FACES, "faces")):
        if count > limit:
            raise InputError(f"has {count:,} {name}, past the limit of {limit:,}: thin it out first")


def color_bytes(values: np.ndarray) -> np.ndarray:
    """[N, 3] colours as bytes, from any of the ranges in use: 0 to 1, -1 to 1, 0 to 255 and 0 to 65,535."""
    if values.dtype == np.uint8:
        return values
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    low, high = values.min(initial=0), values.max(initial=0)
    if high <= 1.001:
        values = (values + 1) * 127.5 if low < -0.1 else values * 255
    elif high > 256:
        values = values / 257
    return np.asarray(values.round().clip(0, 255), dtype=np.uint8)
