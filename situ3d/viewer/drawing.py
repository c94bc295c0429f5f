"""Rooms, observers and heat maps as viser nodes."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from PIL import Image

from ..modeling import Boxes, Pose, Scene
from ..modeling.pose import rotate_xy
from ..modeling.results import HeatMap
from ..scans import Scan
from ..scans.neighbourhoods import local_planes
from ..scans.rendering import camera_towards
from ..scans.scan import transform

BLUE, ORANGE, GREEN = (11, 98, 214), (245, 130, 20), (30, 160, 70)
EYE_HEIGHT = 1.4
CUT_HEIGHT = 2.05
_POINTS, _QUICK_POINTS = 400_000, 65_000
_CORNERS = np.array([[x, y, z] for z in (-0.5, 0.5) for x, y in ((-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5))])
_EDGES = [(a + up, (a + 1) % 4 + up) for up in (0, 4) for a in range(4)] + [(a, a + 4) for a in range(4)]

Color = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Cloud:
    """What is shown of a scan: a sample of its surface, with the ceiling cut away."""

    points: np.ndarray
    colors: np.ndarray
    spacing: float

    @classmethod
    def of(cls, scene: Scene, scan: Scan | None) -> Self | None:
        if scan is None:
            return None
        points, colors = scan.sample(int(_POINTS * 1.3))
        low = np.flatnonzero(points[:, 2] < scene.boxes.floor_height + CUT_HEIGHT)
        low = low if len(low) > 100 else np.arange(len(points))
        if colors is None:
            colors = np.repeat(np.interp(points[:, 2:], (points[low, 2].min(), points[low, 2].max()), (90, 230)), 3, 1)
        step = len(low) // 20_000 + 1
        spacing = np.median(local_planes(points[low[::step]], 9)[0][:, -1]) / step**0.5
        return cls(points[low], colors[low].astype(np.uint8), float(spacing))

    def draw(self, nodes: Any, *, detailed: bool = True) -> None:
        """Without `detailed`, few enough points to stay quick in a browser that has no GPU."""
        step = 1 if detailed else len(self.points) // _QUICK_POINTS + 1
        middle = self.points.mean(axis=0)  # The points are sent at half precision, relative to it.
        points, size = self.points[::step] - middle, 0.8 * self.spacing * step**0.5
        nodes.add_point_cloud(
            "/room/scan", points, self.colors[::step], point_size=size, point_shading="flat", position=middle
        )


def wxyz(yaw: float) -> tuple[float, ...]:
    return (math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2))


def draw_edges(nodes: Any, name: str, boxes: Boxes, color: Color, thickness: float) -> Any:
    corners = rotate_xy(boxes.sizes[:, None] * _CORNERS, boxes.yaws[:, None]) + boxes.centers[:, None]
    return nodes.add_line_segments(
        name, corners[:, _EDGES].reshape(-1, 2, 3), color, thickness=thickness, thickness_units="screen"
    )


def draw_boxes(nodes: Any, scene: Scene) -> None:
    """A layout's objects as solids. Walls are see-through, so that the room shows from any side."""
    boxes = scene.boxes[scene.boxes.solid & (scene.boxes.labels != "ceiling")]
    for index, label in enumerate(boxes.labels):
        own = np.where(np.isnan(boxes.colors[index]), (130, 160, 205), boxes.colors[index])
        color = (232, 228, 220) if boxes.structure[index] else tuple(own.astype(int).tolist())
        nodes.add_box(
            f"/room/boxes/{index}", color, tuple(boxes.sizes[index]),
            opacity={"wall": 0.35, "floor": None}.get(label, 0.7),
            cast_shadow=False, receive_shadow=False, wxyz=wxyz(boxes.yaws[index]), position=boxes.centers[index],
        )  # fmt: skip
    if "floor" not in boxes.labels:
        frame, half = boxes.room_frame
        nodes.add_box(
            "/room/floor", (232, 228, 220), (*2 * half + 0.6, 0.01), wxyz=wxyz(frame.yaw), position=frame.position
        )
    draw_edges(nodes, "/room/edges", boxes[~boxes.structure], (70, 70, 70), 1)


def draw_names(nodes: Any, scene: Scene) -> Any:
    """The largest objects first, and none whose name would overlap another in the first view."""
    boxes, group = scene.boxes, nodes.add_frame("/names", show_axes=False)
    places = boxes.centers + boxes.sizes * (0, 0, 0.5)
    places[:, 2] = np.minimum(places[:, 2], boxes.floor_height + CUT_HEIGHT)
    x, y, depth = transform(np.linalg.inv(camera_towards(*_overview(boxes))), places).T
    taken = np.empty((0, 3))
    for index in np.argsort(-np.sort(boxes.sizes)[:, 1:].prod(axis=1)):
        text = scene.objects[index].label or f"#{boxes.ids[index]}"
        own = np.array([x[index] / depth[index], y[index] / depth[index], 0.0045 * (len(text) + 2)])
        clear = (np.abs(taken[:, 0] - own[0]) > taken[:, 2] + own[2]) | (np.abs(taken[:, 1] - own[1]) > 0.025)
        if boxes.solid[index] and not boxes.structure[index] and clear.all():
            taken = np.vstack([taken, own])
            nodes.add_label(
                f"/names/{index}", text, position=places[index], font_screen_scale=0.9, anchor="bottom-center"
            )
    return group


def draw_observer(nodes: Any, name: str, color: Color, pose: Pose | None = None) -> Any:
    """A figure with its view cone, at `pose` or at its parent's place."""
    place = {} if pose is None else {"position": pose.position, "wxyz": wxyz(pose.yaw)}
    group, angles = nodes.add_frame(name, show_axes=False, **place), np.linspace(-math.pi / 4, math.pi / 4, 13)
    fan = np.vstack(
        [(0, 0, EYE_HEIGHT), np.column_stack([1.3 * np.cos(angles), 1.3 * np.sin(angles), [EYE_HEIGHT - 0.25] * 13])]
    )
    faces = np.array([(0, corner, corner + 1) for corner in range(1, 13)])
    nodes.add_mesh_simple(f"{name}/cone", fan, faces, color=color, opacity=0.4, side="double", cast_shadow=False)
    nodes.add_icosphere(f"{name}/head", 0.13, color, position=(0, 0, EYE_HEIGHT))
    nodes.add_line_segments(f"{name}/body", np.array([[(0, 0, 0), (0, 0, EYE_HEIGHT)]]), color, thickness=0.07)
    return group


def draw_heat(nodes: Any, heat: HeatMap, height: float) -> Any:
    strength = np.sqrt(heat.chances.T / heat.chances.max()).astype(np.float32)
    strength = np.asarray(
        Image.fromarray(strength).resize(np.multiply(strength.shape[::-1], 8).tolist(), Image.Resampling.BICUBIC)
    ).clip(0, 1)
    image = np.stack([255 + 0 * strength, 210 - 190 * strength, 30 + 0 * strength, 200 * strength], axis=-1).astype(
        np.uint8
    )
    along, across = heat.corners[-1, 0] - heat.corners[0, 0], heat.corners[0, -1] - heat.corners[0, 0]
    return nodes.add_image(
        "/heat", image, float(np.linalg.norm(along)), float(np.linalg.norm(across)), format="png", cast_shadow=False,
        wxyz=wxyz(math.atan2(along[1], along[0])), position=(*heat.corners.mean(axis=(0, 1)), height),
    )  # fmt: skip


def _overview(boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """The eye and the target of a camera that has the whole room in view, with its long side across."""
    frame, half = boxes.room_frame
    reach, target = 1.9 * max(float(np.linalg.norm(half)), 2.3), np.add(frame.position, (0, 0, 0.3))
    return target + rotate_xy((0, -0.5 * reach, reach), frame.yaw + math.pi / 2 * (half[0] < half[1])), target


def look_from_above(camera: Any, boxes: Boxes) -> None:
    camera.up_direction = (0, 0, 1)
    camera.fov = 2 * math.atan(0.56 * max(1, 1.15 / camera.aspect))  # A narrow window needs a wider view.
    camera.position, camera.look_at = _overview(boxes)
