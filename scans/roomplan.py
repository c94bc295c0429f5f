"""The JSON that Apple's RoomPlan exports from an iPhone or an iPad."""

import math
import re
from typing import Any

import numpy as np

from situ3d.modeling import InputError, Scene, SceneObject
from situ3d.modeling.pose import finite_numbers
from situ3d.modeling.scene import check_object_count

SURFACE_THICKNESS = 0.08  # For walls, doors and windows that a format gives none.
_LISTS = ("objects", "doors", "windows", "openings", "walls", "floors")
_NAMES = {
    "storage": "cabinet",
    "television": "tv",
    "sofa": "couch",
    "washerDryer": "washing machine",
    "opening": "doorframe",
}
_SOURCE_FROM_SCENE = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])  # RoomPlan has +Y up.


def is_roomplan(content: Any) -> bool:
    items = [content.get(name) for name in _LISTS] if isinstance(content, dict) else []
    return any(
        isinstance(some, list) and some and isinstance(some[0], dict) and "dimensions" in some[0] for some in items
    )


def read_roomplan(content: dict[str, Any]) -> Scene:
    """The room with Z up, and its objects under the names that people use."""
    try:
        items = [(f"{name}[{index}]", item) for name in _LISTS for index, item in enumerate(content.get(name) or [])]
        check_object_count(len(items))
        objects = [_read_item(number, where, item) for number, (where, item) in enumerate(items)]
        stories = {item.get("story", 0) for _, item in items}
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"not RoomPlan's format: each item needs a category, dimensions and a transform ({error!r})"
        ) from None
    if len(stories) > 1:
        raise InputError(f"the plan has {len(stories)} storeys: export one at a time")
    return Scene(objects, source_from_scene=tuple(_SOURCE_FROM_SCENE.ravel()))


def _read_item(number: int, where: str, item: dict[str, Any]) -> SceneObject:
    (category,) = [item["category"]] if isinstance(item["category"], str) else item["category"]
    sides = np.maximum(finite_numbers(item["dimensions"], 3, f"{where}: dimensions"), SURFACE_THICKNESS)
    columns = np.reshape(finite_numbers(item["transform"], 16, f"{where}: transform"), (4, 4))
    matrix = _SOURCE_FROM_SCENE.T @ columns.T
    up = int(np.argmax(np.abs(matrix[2, :3])))  # An object's own y, but a floor's own z.
    first, second = (axis for axis in range(3) if axis != up)
    label = _NAMES.get(category) or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", category).lower()
    yaw = math.atan2(matrix[1, first], matrix[0, first])
    return SceneObject(number, tuple(matrix[:3, 3]), tuple(sides[[first, second, up]]), yaw, label)
