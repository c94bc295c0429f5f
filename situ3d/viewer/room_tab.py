"""One browser tab on a room: locate, move, ask, find, and correct names."""

import json
import math
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..modeling import FoundPose, InputError, Pose, Scene, Situ3DPipeline
from ..modeling.pose import rotate_xy
from . import drawing
from .panel import Note, Tab

_ORDINALS = ("Best", "2nd", "3rd", "4th")


class RoomTab(Tab):
    """`pipe` waits for the model, and `busy` lets one tab use it at a time."""

    def __init__(
        self,
        client: Any,
        scene: Scene,
        cloud: drawing.Cloud | None,
        pipe: Callable[[], Situ3DPipeline],
        busy: threading.Lock,
    ) -> None:
        super().__init__(client)
        self.scene, self.nodes, self._pipe, self._busy = scene, client.scene, pipe, busy
        self.pose: Pose | None = None
        self.situation: str | None = None
        self.chosen: int | None = None
        self._shown: dict[str, Any] = {}
        self._heat_height = 0.06 if cloud is None else 1.0  # A scan's furniture would hide it on the floor.
        drawing.look_from_above(client.camera, scene.boxes)
        if cloud is None:
            drawing.draw_boxes(self.nodes, scene)
        else:
            cloud.draw(self.nodes, detailed=False)
            detail = self.gui.add_checkbox("Full detail", False)
            detail.on_update(self.action(lambda _: cloud.draw(self.nodes, detailed=detail.value)))
        self._replace("names", lambda: drawing.draw_names(self.nodes, scene))
        self.handle = self.nodes.add_transform_controls(
            "/observer", scale=0.9, active_axes=(True, True, False), depth_test=False, visible=False
        )
        drawing.draw_observer(self.nodes, "/observer/figure", drawing.BLUE)
        self.handle.on_drag_end(self.action(self._dragged))
        self.nodes.on_click()(self.action(self._clicked))
        self._add_controls()

    def _add_controls(self) -> None:
        def form(label: str, button: str, submit: Callable[[str], None]) -> Any:
            with self.gui.add_form(None) as fields:
                text = self.gui.add_text(label, "")
                self.gui.add_button(button).on_click(lambda _: fields.submit())
            fields.on_submit(self.action(lambda _: submit(text.value)))
            return text

        with self.gui.add_folder("Where you are") as self._where:
            form("Situation", "Locate", self.locate)
            self.pose_note = Note(self.gui, "pose")
            self.gui.add_button_group("Turn", ("Left", "Right", "Around")).on_click(self.action(self._turned))
            self.eyes = self.gui.add_checkbox("Their eyes", False)
            self.eyes.on_update(self.action(lambda _: self._aim_camera()))
        with self.gui.add_folder("Ask"):
            form("Question", "Ask", self.ask)
            self.gui.add_button("Describe the view").on_click(self.action(lambda _: self.describe_view()))
            self.answer_note = Note(self.gui, "answer")
        with self.gui.add_folder("Objects"):
            form("Description", "Find", self.find)
            self.object_note = Note(self.gui, "object")
            self.object_note.show("Or click an object.")
            self.name = form("Name", "Rename", self.rename)
            self.gui.add_button("Save the layout").on_click(self.action(lambda _: self.save()))

    def _replace(self, key: str, draw: Callable[[], Any] | None = None) -> None:
        if (old := self._shown.pop(key, None)) is not None:
            old.remove()
        if draw is not None:
            self._shown[key] = draw()

    def _call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        with self._busy:
            return getattr(self._pipe(), method)(self.scene, *args, **kwargs)

    def locate(self, text: str) -> None:
        found: FoundPose = self._call("locate", text)
        self.stand(found, text)
        heat, guesses = found.heat_map, dict(zip(_ORDINALS, (found, *found.runners_up), strict=False))
        if heat is not None:
            self._replace("heat", lambda: drawing.draw_heat(self.nodes, heat, found.position[2] + self._heat_height))

        def buttons() -> Any:
            with self._where:
                group = self.gui.add_button_group("Guesses", list(guesses))
            group.on_click(self.action(lambda event: self.stand(guesses[event.target.value], text)))
            return group

        self._replace("guesses", buttons if found.runners_up else None)

    def stand(self, pose: Pose, situation: str | None = None) -> None:
        """A pose that was moved by hand no longer fits the situation's words, so it has none."""
        self.pose, self.situation = pose, situation
        self.handle.position, self.handle.wxyz = pose.position, drawing.wxyz(pose.yaw)
        self.handle.visible = not self.eyes.value
        self.pose_note.show(str(pose), *["The text may not fit this room, or may fit several places."] * pose.doubtful)
        if self.eyes.value:
            self._aim_camera()

    def _here(self) -> Pose:
        return self.pose or self.scene.boxes.room_frame[0]

    def _dragged(self, _: Any) -> None:
        w, x, y, z = self.handle.wxyz
        self.stand(Pose.from_quaternion_xyzw(tuple(self.handle.position), (x, y, z, w)))

    def _turned(self, event: Any) -> None:
        quarters = {"Left": 1, "Right": -1, "Around": 2}[event.target.value]
        self.stand(Pose(self._here().position, self._here().yaw + quarters * math.pi / 2))

    def _aim_camera(self) -> None:
        camera, eye = self.client.camera, np.add(self._here().position, (0, 0, drawing.EYE_HEIGHT))
        self.handle.visible = self.pose is not None and not self.eyes.value
        if self.eyes.value:
            camera.fov, camera.position = math.radians(75), eye
            camera.look_at = eye + 0.3 * np.subtract(self._here().forward, (0, 0, 0.25))
        else:
            drawing.look_from_above(camera, self.scene.boxes)

    def ask(self, question: str) -> None:
        def show(text: str) -> None:
            self.answer_note.show(question, ("Answer:", text))

        show(self._call("ask", question, situation=self.situation, pose=self.pose, on_text=show).text)

    def describe_view(self) -> None:
        self.stand(self._here(), self.situation)
        self.answer_note.show(self._call("describe", pose=self.pose, on_text=self.answer_note.show).text)

    def _choose(self, object_id: int) -> tuple[str, str]:
        boxes, item = self.scene.boxes, self.scene.object(object_id)
        self.chosen, self.name.value = object_id, item.label or ""
        self._replace(
            "chosen",
            lambda: drawing.draw_edges(self.nodes, "/chosen", boxes[boxes.ids == object_id], drawing.ORANGE, 6),
        )
        return item.label or "No name", f"(object {object_id})"

    def find(self, text: str) -> None:
        best = self._call("find", text)[0]
        self.object_note.show(self._choose(best.object_id), f"The best match, with a chance of {best.score:.2f}.")

    def _clicked(self, event: Any) -> None:
        boxes = self.scene.boxes[self.scene.boxes.solid & ~self.scene.boxes.structure]
        start = rotate_xy(np.subtract(event.ray_origin, boxes.centers), -boxes.yaws)
        ray = rotate_xy(np.broadcast_to(event.ray_direction, start.shape), -boxes.yaws) + 1e-12
        near, far = np.sort([(sign * (boxes.sizes / 2 + 0.03) - start) / ray for sign in (-1, 1)], axis=0)
        enters, leaves = near.max(axis=1), far.min(axis=1)
        if (hit := (enters < leaves) & (enters > 0)).any():
            # By where the ray leaves, so that a pillow inside a bed's box can be picked.
            title = self._choose(int(boxes.ids[np.argmin(np.where(hit, leaves, np.inf))]))
            answer = self._call(
                "describe", object_id=self.chosen, on_text=lambda text: self.object_note.show(title, text)
            )
            self.object_note.show(title, answer.text)

    def rename(self, name: str) -> None:
        if self.chosen is None:
            raise InputError("click an object first, or find one")
        corrected = replace(item := self.scene.object(self.chosen), label=name, score=item.score and 1.0)
        self.scene = replace(self.scene, objects=[corrected if one is item else one for one in self.scene.objects])
        self._replace("names", lambda: drawing.draw_names(self.nodes, self.scene))
        self.object_note.show(self._choose(self.chosen), "Renamed in this tab. Save the layout to keep it.")

    def save(self) -> None:
        content = json.dumps(self.scene.to_layout(), indent=1).encode()
        self.client.send_file_download("layout.json", content, save_immediately=True)
