"""One browser tab on a built data set: its views in turn."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from ..dataset_builder.view_dataset import read_dataset_scenes, read_table, stored_points
from . import drawing
from .panel import Note, Tab


def read_views(folder: Path) -> list[dict[str, Any]]:
    """Each view's scene, frame and position. The rest is read when it is shown."""
    return list(read_table(folder, "view2cap", columns=["scene_id", "frame", "position"]).to_pylist())


class DatasetTab(Tab):
    def __init__(self, client: Any, folder: Path, views: list[dict[str, Any]]) -> None:
        super().__init__(client)
        self.folder, self.views, self.nodes = folder, views, client.scene
        self.scene: Any = None
        self._names: Any = None
        self.add_stepper("View", len(views), self.show)
        self.picture = self.gui.add_image(np.zeros((1, 1, 3), np.uint8), format="jpeg", visible=False)
        self.note = Note(self.gui, "view")
        self.action(self.show)(0)

    def _enter(self, name: str) -> None:
        self.scene = read_dataset_scenes(self.folder, [name])[name]
        if self._names is not None:
            self._names.remove()
        self._names = drawing.draw_names(self.nodes, self.scene)
        path = np.array([view["position"] for view in self.views if view["scene_id"] == name])
        self.nodes.add_line_segments(
            "/path", np.stack([path, np.vstack([path[1:], path[-1:]])], 1), drawing.BLUE, thickness=0.015
        )
        drawing.look_from_above(self.client.camera, self.scene.boxes)

    def show(self, index: int) -> None:
        name, frame = self.views[index]["scene_id"], self.views[index]["frame"]
        if self.scene is None or self.scene.id != name:
            self._enter(name)
        row, *_ = read_table(
            self.folder, "view2cap", filters=[("scene_id", "=", name), ("frame", "=", frame)]
        ).to_pylist()
        points, colors = stored_points(self.scene)
        seen = np.isin(np.arange(len(points)), row["point_indices"])
        colors = np.where(seen[:, None], colors, 150 + 0.35 * colors.mean(axis=1, keepdims=True)).astype(np.uint8)
        shown = seen | (points[:, 2] < self.scene.boxes.floor_height + drawing.CUT_HEIGHT)
        drawing.Cloud(points[shown], colors[shown], 0.07).draw(self.nodes)
        boxes, camera = self.scene.boxes, np.array(row["world_from_camera"])
        drawing.draw_edges(
            self.nodes, "/seen", boxes[np.isin(boxes.ids, row["object_ids"]) & ~boxes.structure], drawing.ORANGE, 2
        )
        turn = Rotation.from_matrix(camera[:3, :3]).as_quat(scalar_first=True)
        self.nodes.add_camera_frustum(
            "/camera", math.radians(48), 4 / 3, scale=0.4, color=drawing.BLUE, wxyz=turn, position=camera[:3, 3]
        )
        if picture := row.get("picture"):
            self.picture.image, self.picture.visible = np.asarray(Image.open(io.BytesIO(picture["bytes"]))), True
        questions = read_table(
            self.folder, "viewqa", filters=[("scene_id", "=", name), ("frame", "=", frame)]
        ).to_pylist()
        self.note.show(
            (f"{name}, frame {frame}", f"({index + 1} of {len(self.views)})"),
            *(
                (f"{style.capitalize()}{_score(row[f'score_{style}'])}:", row[f"caption_{style}"])
                for style in ("simple", "detailed")
            ),
            *(
                (f"{one['action'] or ''} {one['question']}", one["answer"] + _score(one["relevance"]))
                for one in questions
            ),
        )


def _score(value: float | None) -> str:
    return "" if value is None else f" (score {value:.1f})"
