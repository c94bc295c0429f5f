"""A layout as a mesh, and as the cloud that someone walking through it with a depth camera would get."""

import itertools
from dataclasses import replace

import numpy as np

from situ3d.modeling import Boxes
from situ3d.modeling.pose import rotate_xy

from .furniture import PIECES
from .rendering import Renderer, camera_towards, pinhole, pixel_rays
from .scan import Instance, Scan

_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_SIDES = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
_TRIANGLES = _SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
_GREY = 160


def layout_mesh(boxes: Boxes, *, facing_inwards: bool = False) -> Scan:
    """Each box as the slabs of its kind of furniture, with its instance. `facing_inwards` is for boxes with no yaw."""
    points, colors, instances, start = [], [], [], 0
    for index, label in enumerate(boxes.labels):
        piece = PIECES.get(label) or PIECES.get(label.rpartition(" ")[2]) or PIECES["cabinet"]
        bounds = np.reshape(piece.slabs, (-1, 3, 2)) - 0.5
        corners = bounds[:, np.arange(3), _CORNERS].reshape(-1, 3)
        if facing_inwards:
            x, y = boxes.room_frame[0].position[:2] - boxes.centers[index, :2]
            corners = rotate_xy(corners, np.round(np.arctan2(y, x) / (np.pi / 2)) * np.pi / 2)
        points.append(rotate_xy(corners * boxes.sizes[index], boxes.yaws[index]) + boxes.centers[index])
        colors.append(np.broadcast_to(np.nan_to_num(boxes.colors[index], nan=_GREY), corners.shape))
        instances.append(Instance(int(boxes.ids[index]), start + np.arange(len(corners)), label or None))
        start += len(corners)
    faces = (np.arange(0, start, 8)[:, None, None] + _TRIANGLES).reshape(-1, 3)
    return Scan(np.vstack(points), np.vstack(colors).astype(np.uint8), faces, instances, up=(0, 0, 1), scale=1.0)


def simulate_cloud(boxes: Boxes, rng: np.random.Generator) -> Scan:
    """Some scans cover the whole room and its ceiling, and some only look down at a corner."""
    sizes, floor = boxes.sizes.copy(), boxes.floor_height
    structure = np.flatnonzero(boxes.structure)
    sizes[structure, sizes[structure].argmin(axis=1)] = 0.03
    (frame, half), centers, highest = boxes.room_frame, boxes.centers.copy(), rng.uniform(-0.5, 0.9)
    rows = np.arange(len(boxes))
    if rng.random() < 0.45:  # ScanNet's walls often stop short, and it seldom has the whole ceiling.
        height, walls, highest = rng.uniform(2.3, 3.0), boxes.labels == "wall", 1.1
        sizes[walls, 2], centers[walls, 2] = height, floor + height / 2
        sizes, centers = (
            np.vstack([sizes, (*2 * half, 0.03)]),
            np.vstack([centers, (*frame.position[:2], floor + height)]),
        )
        boxes = boxes[np.append(rows, 0)]
        boxes.labels[-1], boxes.yaws[-1] = "ceiling", frame.yaw
    renderer = Renderer(layout_mesh(replace(boxes, sizes=sizes, centers=centers), facing_inwards=True))
    rays = pixel_rays(pinhole(40, 30, 60), 40, 30).reshape(-1, 3)
    count, heading, arc = (12, rng.uniform(0, 7), 1.2) if rng.random() < 0.15 else (160, 0, np.pi)
    eyes = rotate_xy(rng.uniform(-0.7, 0.7, (count, 2)) * half * arc / np.pi, frame.yaw) + frame.position[:2]
    eyes = np.column_stack([eyes, floor + rng.uniform(1.1, 1.7, count)])
    yaws, pitches = heading + rng.uniform(-arc, arc, count), rng.uniform(-1, highest, count)
    ahead = np.column_stack([np.cos(yaws), np.sin(yaws), np.tan(pitches)])
    directions = np.array([rays @ camera_towards(eye, eye + to)[:3, :3].T for eye, to in zip(eyes, ahead, strict=True)])
    reach = renderer.reach(eyes[:, None], directions)
    points = (eyes[:, None] + directions * np.minimum(reach, 5)[..., None])[(reach > 0.4) & (reach < 4.5)]
    if rng.random() < 0.2:
        points = points[(points[:, :2] - frame.position[:2]) @ rotate_xy((1, 0), rng.integers(4) * np.pi / 2) > 0]
    waves = rng.normal(0, 4, (3, 3))  # Real surfaces are not quite flat.
    points += np.sin(points @ waves) * rng.uniform(0, 0.02) + rng.normal(0, rng.uniform(0, 0.008), points.shape)
    return Scan(points[np.unique(np.floor(points / 0.04).astype(int) @ (10**8, 10**4, 1), return_index=True)[1]])
