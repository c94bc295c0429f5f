"""SpatialLM's text layout: one wall, door, window or box a line."""

import math
import re
from pathlib import Path

from situ3d.modeling import InputError, Scene, SceneObject
from situ3d.modeling.pose import finite_numbers
from situ3d.modeling.scene import check_object_count

from .files import read_text
from .roomplan import SURFACE_THICKNESS

_ENTITY = re.compile(r"(\w+)\s*=\s*(wall|door|window|bbox)\s*\((.*)\)", re.IGNORECASE)


def read_spatiallm(path: Path) -> Scene:
    entities = []
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        if found := _ENTITY.fullmatch(line):
            entities.append((f"line {number}", found[1].lower(), found[2].lower(), found[3].split(",")))
        elif line and not line.startswith("#"):
            raise InputError(f"unknown format: line {number} is not a Wall, Door, Window or Bbox of a SpatialLM layout")
    check_object_count(len(entities))

    built = {i: _wall(i, where, values) for i, (where, _, kind, values) in enumerate(entities) if kind == "wall"}
    walls = {entities[index][1]: wall for index, wall in built.items()}
    objects = []
    for index, (where, _, kind, values) in enumerate(entities):
        first = values[0].strip(" \t'\"")
        if kind == "wall":
            objects.append(built[index])
        elif kind == "bbox":
            x, y, z, yaw, *size = finite_numbers(values[1:], 7, f"{where}: what follows the class")
            objects.append(SceneObject(index, (x, y, z), tuple(size), yaw, first))
        elif wall := walls.get(first.lower()):
            x, y, z, width, height = finite_numbers(values[1:], 5, f"{where}: what follows the wall")
            objects.append(SceneObject(index, (x, y, z), (width, wall.size[1], height), wall.yaw, kind))
        else:
            raise InputError(f"{where}: the {kind} is in {first}, and there is no such wall")
    return Scene(objects)


def _wall(index: int, where: str, values: list[str]) -> SceneObject:
    ax, ay, az, bx, by, bz, height, thickness = finite_numbers(values, 8, f"{where}: a wall")
    center = ((ax + bx) / 2, (ay + by) / 2, (az + bz + height) / 2)
    size = (math.hypot(bx - ax, by - ay), max(thickness, SURFACE_THICKNESS), height)
    return SceneObject(index, center, size, math.atan2(by - ay, bx - ax), "wall")
