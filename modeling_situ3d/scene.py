"""A room as a list of objects, and the layout format that stores it."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .boxes import Boxes
from .errors import InputError, list_some
from .files import write_whole
from .pose import Pose, finite_numbers, rotate_xy

LAYOUT_VERSION = 1
MAX_OBJECTS = 2000
MAX_LABEL_LENGTH = 100
MAX_ROOM_SIDE = 200.0
_OBJECT_KEYS = ("id", "label", "score", "center", "size", "yaw", "color")
_ROOM_KEYS = ("id", "room_type", "axis_alignment", "mesh_center", "source_from_scene")


@dataclass(frozen=True)
class SceneObject:
    """One object: a box, and whatever else is known about it.

    Attributes:
        id: Unique in its scene.
        center: The box's middle, in metres.
        size: Its full side lengths along its own x, y and z.
        yaw: Its turn about +Z, in radians.
        label: A name in plain words.
        score: A detector's confidence, from 0 to 1.
        color: Mean red, green and blue, from 0 to 255.
        points: [P, 3] xyz in the scene's frame, or [P, 6] with colours from 0 to 255.
    """

    id: int
    center: tuple[float, ...]
    size: tuple[float, ...]
    yaw: float = 0.0
    label: str | None = None
    score: float | None = None
    color: tuple[float, ...] | None = None
    points: np.ndarray | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        name = f"object {self.id}"

        def store(key: str, count: int, low: float = -np.inf, high: float = np.inf) -> None:
            numbers = finite_numbers(getattr(self, key), count, f"{name}: {key}")
            if min(numbers) < low or max(numbers) > high:
                allowed = f"at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
                raise InputError(f"{name}: {key} must be {allowed}, got {getattr(self, key)}")
            object.__setattr__(self, key, numbers if count > 1 else numbers[0])

        (number,) = finite_numbers(self.id, 1, f"{name}: id")
        if not number.is_integer() or abs(number) >= 2**53:
            raise InputError(f"{name}: id must be a whole number of at most 15 digits")
        object.__setattr__(self, "id", int(number))
        store("center", 3)
        store("size", 3, low=0)
        store("yaw", 1)
        if self.score is not None:
            store("score", 1, 0, 1)
        if self.color is not None:
            store("color", 3, 0, 255)
        if self.label is not None:
            if not isinstance(self.label, str) or len(self.label) > MAX_LABEL_LENGTH:
                raise InputError(f"{name}: label must be a name of at most {MAX_LABEL_LENGTH} characters")
            object.__setattr__(self, "label", " ".join(self.label.replace("_", " ").split()) or None)
        if self.points is not None:
            try:
                points = np.asarray(self.points, dtype=float)
            except (TypeError, ValueError):
                points = np.empty(0)
            if points.ndim != 2 or points.shape[1] not in (3, 6) or not np.isfinite(points).all():
                raise InputError(f"{name}: points must be finite and shaped [P, 3] or [P, 6], got {points.shape}")
            object.__setattr__(self, "points", points if len(points) else None)

    @classmethod
    def from_points(cls, id: int, points: np.ndarray, *, label: str | None = None) -> "SceneObject":
        """The axis-aligned box around [P, 3] or [P, 6] points, with their mean colour."""
        low, high = points[:, :3].min(axis=0), points[:, :3].max(axis=0)
        color = tuple(points[:, 3:].mean(axis=0).round()) if points.shape[1] == 6 else None
        return cls(id, tuple((low + high) / 2), tuple(high - low), label=label, color=color, points=points)

    def to_dict(self) -> dict[str, Any]:
        return _present(self, _OBJECT_KEYS)


@dataclass(frozen=True)
class Scene:
    """A room, in metres with Z up.

    Attributes:
        objects: At least one. Their order changes no result.
        id: The scan's name.
        room_type: Such as "Kitchen". The model does not read it.
        axis_alignment: ScanNet's row-major 4x4 matrix from the raw mesh to this frame.
        mesh_center: The xy middle of the raw mesh's bounds, which SQA3D's positions are relative to.
        source_from_scene: For a room that was turned on reading, the row-major 4x4 matrix back to its file's frame.
        notes: What was found or left out on reading, in words.
    """

    objects: Sequence[SceneObject]
    id: str | None = None
    room_type: str | None = None
    axis_alignment: tuple[float, ...] | None = None
    mesh_center: tuple[float, ...] | None = None
    source_from_scene: tuple[float, ...] | None = None
    notes: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "objects", tuple(self.objects))
        check_object_count(len(self.objects))
        if repeated := [key for key, count in Counter(item.id for item in self.objects).items() if count > 1]:
            raise InputError(f"object ids must be unique, but these repeat: {list_some(repeated)}")
        side = max(np.ptp([item.center for item in self.objects], axis=0).max(), *(max(o.size) for o in self.objects))
        if side > MAX_ROOM_SIDE:
            raise InputError(f"the room is {side:g} m across, past the limit of {MAX_ROOM_SIDE:g}: is it in metres?")
        for key, count in (("axis_alignment", 16), ("mesh_center", 2), ("source_from_scene", 16)):
            if getattr(self, key) is not None:
                object.__setattr__(self, key, finite_numbers(getattr(self, key), count, key))

    def __repr__(self) -> str:
        return f"Scene(id={self.id!r}, {len(self.objects)} objects)"

    @cached_property
    def boxes(self) -> Boxes:
        """The objects as arrays."""
        points = np.full(len(self.objects), None, dtype=object)
        for index, item in enumerate(self.objects):
            if item.points is not None:
                points[index] = rotate_xy(item.points - (*item.center, 0, 0, 0)[: item.points.shape[1]], -item.yaw)
        return Boxes(
            ids=np.array([item.id for item in self.objects]),
            labels=np.array([(item.label or "").lower() for item in self.objects], dtype=object),
            centers=np.array([item.center for item in self.objects]),
            sizes=np.array([item.size for item in self.objects]),
            yaws=np.array([item.yaw for item in self.objects]),
            scores=np.array([item.score for item in self.objects], dtype=float),
            colors=np.array([item.color or (np.nan,) * 3 for item in self.objects]),
            points=points,
        )

    @property
    def detected(self) -> bool:
        """Whether the objects are a detector's proposals, which have scores, and not annotations."""
        return any(item.score is not None for item in self.objects)

    def object(self, object_id: int) -> SceneObject:
        for item in self.objects:
            if item.id == object_id:
                return item
        raise InputError(f"the room has no object {object_id!r}; its ids are {list_some([o.id for o in self.objects])}")

    def visible_from(self, pose: Pose) -> list[SceneObject]:
        """The objects within 6 m in a 90 degree view that no wall hides. Furniture hides nothing."""
        return [self.objects[index] for index in np.flatnonzero(self.boxes.visible_from(pose)).tolist()]

    def to_source(self, pose: Pose) -> tuple[list[float], list[float]]:
        """A pose's position and unit forward direction in the frame of the file that the room was read from."""
        matrix = np.reshape(self.source_from_scene or np.eye(4), (4, 4))
        forward = matrix[:3, :3] @ pose.forward
        return (matrix[:3] @ (*pose.position, 1)).tolist(), (forward / np.linalg.norm(forward)).tolist()

    def moved(self, angle: float = 0.0, shift: ArrayLike = (0.0, 0.0, 0.0)) -> "Scene":
        """The room turned about the origin by `angle` radians and then shifted."""
        boxes = self.boxes.moved(angle, shift)
        objects = []
        for index, item in enumerate(self.objects):
            points = None if item.points is None else boxes.points_of(index)
            objects.append(replace(item, center=tuple(boxes.centers[index]), yaw=boxes.yaws[index], points=points))
        return Scene(objects, self.id, self.room_type)

    @classmethod
    def from_layout(cls, layout: Any) -> "Scene":
        """From a layout's parsed JSON. Unknown keys are ignored, and an object with no id takes a free one."""
        room = _known(layout, (*_ROOM_KEYS, "objects", "format_version")) if isinstance(layout, Mapping) else {}
        if not isinstance(room.get("objects"), list):
            raise InputError("not a layout: expected a JSON object with a list under 'objects'")
        (version,) = finite_numbers(room.pop("format_version", LAYOUT_VERSION), 1, "format_version")
        if version > LAYOUT_VERSION:
            raise InputError(
                f"layout format {version:g} is newer than this situ3d reads ({LAYOUT_VERSION}): upgrade it"
            )
        check_object_count(len(room["objects"]))
        entries = [
            _known(entry, (*_OBJECT_KEYS, "points")) if isinstance(entry, Mapping) else {}
            for entry in room.pop("objects")
        ]
        taken = {finite_numbers(entry["id"], 1, "an object's id")[0] for entry in entries if "id" in entry}
        free = (number for number in range(len(entries)) if number not in taken)
        for place, entry in enumerate(entries, 1):
            if (
                "points" in entry
                and (points := SceneObject(place, (0, 0, 0), (0, 0, 0), points=entry["points"]).points) is not None
            ):
                entry.update(SceneObject.from_points(0, points).to_dict() | {"id": None} | entry)
            if missing := [key for key in ("center", "size") if key not in entry]:
                raise InputError(f"entry {place} of 'objects' has no {' or '.join(missing)}")
            if entry.get("id") is None:
                entry["id"] = next(free)
        return cls([SceneObject(**entry) for entry in entries], **room)

    def to_layout(self) -> dict[str, Any]:
        """The layout's JSON. It holds boxes, not points."""
        objects = [item.to_dict() for item in self.objects]
        return {"format_version": LAYOUT_VERSION, **_present(self, _ROOM_KEYS), "objects": objects}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the layout file."""
        text = json.dumps(self.to_layout(), indent=1) + "\n"
        write_whole(Path(path).resolve(), lambda partial: partial.write_text(text, encoding="utf-8"))


def as_scene(scene: Any) -> Scene:
    """A `Scene` from one, or from a layout's content, whose objects may give `points` in place of a box."""
    if not isinstance(scene, Scene | Mapping):
        raise InputError(f"expected a Scene, got {type(scene).__name__}: read a file with situ3d.load_scene")
    return scene if isinstance(scene, Scene) else Scene.from_layout(scene)


def check_object_count(count: int) -> None:
    if not count:
        raise InputError("the room has no objects")
    if count > MAX_OBJECTS:
        raise InputError(f"the room has {count} objects, past the limit of {MAX_OBJECTS}")


def _known(entry: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    spellings = {"centre": "center", "colour": "color"}
    named = {"_".join(str(key).lower().split()): value for key, value in entry.items() if value is not None}
    named = {spellings.get(key, key): value for key, value in named.items()}
    return {key: named[key] for key in keys if key in named}


def _present(item: Any, keys: Sequence[str]) -> dict[str, Any]:
    values = {key: getattr(item, key) for key in keys}
    return {
        key: list(value) if isinstance(value, tuple) else value for key, value in values.items() if value is not None
    }
