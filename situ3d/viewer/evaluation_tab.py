"""One browser tab on a saved evaluation: predicted beside true poses, worst first."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from ..dataset_builder import Example
from ..eval.saved_runs import read_saved_run
from ..modeling import InputError, Pose, Scene
from ..modeling.pose import as_pose, wrap_angle
from . import drawing
from .panel import Note, Tab


class Miss(NamedTuple):
    metres: float
    degrees: float
    scene: Scene
    example: Example
    truth: Pose
    found: Pose
    answer: str | None


def read_misses(folder: Path) -> list[Miss]:
    """A right angle counts as much as a metre."""
    misses = []
    for scene, example, row in read_saved_run(folder):
        found = as_pose(row if "position" in row else row.get("pose"))
        if found and (truth := example.pose):
            errors = (
                math.dist(found.position[:2], truth.position[:2]),
                abs(math.degrees(wrap_angle(found.yaw - truth.yaw))),
            )
            misses.append(Miss(*errors, scene, example, truth, found, row.get("prediction")))
    if not misses:
        raise InputError(f"{folder}: this evaluation predicted no poses; sqa3d and sqa3d-localization do")
    return sorted(misses, key=lambda miss: -miss.metres - miss.degrees / 90)


class EvaluationTab(Tab):
    def __init__(self, client: Any, misses: list[Miss]) -> None:
        super().__init__(client)
        self.misses, self._drawn = misses, list[Any]()
        self.add_stepper("Worst first", len(misses), self.show)
        self.note = Note(self.gui, "example")
        self.action(self.show)(0)

    def show(self, index: int) -> None:
        miss, nodes = self.misses[index], self.client.scene
        for node in self._drawn:
            node.remove()
        self._drawn = [nodes.add_frame("/room", show_axes=False), drawing.draw_names(nodes, miss.scene)]
        drawing.draw_boxes(nodes, miss.scene)
        for name, color, pose in (("/truth", drawing.GREEN, miss.truth), ("/found", drawing.BLUE, miss.found)):
            drawing.draw_observer(
                nodes, name, color, Pose((*pose.position[:2], miss.scene.boxes.floor_height), pose.yaw)
            )
        drawing.look_from_above(self.client.camera, miss.scene.boxes)
        example = miss.example
        asked = [(example.text, f"{miss.answer} (right: {', '.join(example.answers)})")] if example.text else []
        self.note.show(
            (f"{example.scene_id}, example {example.id}", f"({index + 1} of {len(self.misses)})"),
            example.situation or "",
            ("Off by", f"{miss.metres:.2f} m and {miss.degrees:.0f} degrees. Green is true, and blue is found."),
            *asked,
        )
