"""A training row, and the changes that make one room and text stand for many."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from situ3d.dataset_builder import DetectorFaults, Example
from situ3d.dataset_builder.records import Settings
from situ3d.dataset_builder.words import mirror_text
from situ3d.modeling import Boxes, Pose
from situ3d.modeling.boxes import box_iou

_DIRECTION = re.compile(r"left|right|front|behind|back|fac|ahead|\d", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    """One sequence of a batch: an example, or several questions that share a room, a situation and a pose.

    Attributes:
        targets: The ids in `boxes` that count as the example's object, best first. By default its `object_id`.
        quarter_turns: Of the room's frame.
    """

    boxes: Boxes
    examples: Sequence[Example]
    targets: Sequence[int] = ()
    quarter_turns: int = 0

    def __post_init__(self) -> None:
        if not len(self.targets) and self.examples[0].object_id is not None:
            object.__setattr__(self, "targets", (self.examples[0].object_id,))


class Augmentation(Settings):
    """The chance of each change to a row."""

    mirror: float = Field(default=0.5, ge=0, le=1)
    detector_faults: float = Field(default=0.5, ge=0, le=1)  # Needs the recipe's `detector`.
    segmenter_faults: float = Field(default=0.15, ge=0, le=1)  # Of those rows. Needs the recipe's `segmenter`.
    stretch: float = Field(default=0.0, ge=0, le=1)  # Of situations: each side of the room changes by about 7%.
    jitter: float = Field(default=0.0, ge=0, le=1)  # Of situations: boxes, colours and the pose each move a little.
    drop_word: float = Field(default=0.0, ge=0, le=1)  # Of each word of a situation to locate, or of a question.
    drop_structure: float = Field(default=0.2, ge=0, le=1)
    drop_colors: float = Field(default=0.1, ge=0, le=1)
    drop_scores: float = Field(default=0.05, ge=0, le=1)
    drop_points: float = Field(default=0.2, ge=0, le=1)
    drop_labels: float = Field(default=0.4, ge=0, le=1)  # Of a room that keeps its points.
    drop_label: float = Field(default=0.01, ge=0, le=1)  # Of each object.
    drop_situation: float = Field(default=0.25, ge=0, le=1)  # Of questions, which keep their exact pose.
    drop_pose: float = Field(default=0.06, ge=0, le=1)  # Of questions that keep their situation.
    wrong_pose: float = Field(default=0.15, ge=0, le=1)  # Of those that keep both, as a found pose may be.


def with_faults(row: Row, faults: DetectorFaults, rng: np.random.Generator) -> Row:
    """The row as a detector would report it, unless that loses the row's own object or region."""
    if row.examples[0].region:
        return row
    proposals = faults(row.boxes, rng)
    if not len(row.targets):
        return replace(row, boxes=proposals)
    target = row.boxes[row.boxes.ids == row.targets[0]]
    iou = box_iou(target.centers, target.extents, proposals.centers, proposals.extents)
    best = np.argsort(-iou)[: int((iou >= 0.5).sum())]
    return replace(row, boxes=proposals, targets=proposals.ids[best].tolist()) if len(best) else row


def mirrored(row: Row) -> Row:
    """The row reflected in the plane y = 0, with its texts to match."""

    def flip(text: str | None) -> str | None:
        return text and mirror_text(text)

    points = row.boxes.points.copy()
    for index, cloud in enumerate(points):
        points[index] = None if cloud is None else cloud * (1, -1, 1, 1, 1, 1)[: cloud.shape[1]]
    boxes = replace(row.boxes, centers=row.boxes.centers * (1, -1, 1), yaws=-row.boxes.yaws, points=points)
    pose, situation = row.examples[0].pose, flip(row.examples[0].situation)
    pose = pose and Pose((pose.position[0], -pose.position[1], pose.position[2]), -pose.yaw)
    examples = [
        replace(
            one, situation=situation, pose=pose, text=flip(one.text), answers=tuple(map(mirror_text, one.answers[:1]))
        )
        for one in row.examples
    ]
    return replace(row, boxes=boxes, examples=examples)


def stretched(row: Row, rng: np.random.Generator) -> Row:
    """A situation's room made a little longer or shorter, so that no room can be learnt by its measurements."""
    (first,), scale = row.examples, np.exp(rng.normal(0, 0.07, 3) * (1, 1, 0.5))
    assert first.pose is not None
    boxes = replace(row.boxes, centers=row.boxes.centers * scale, sizes=row.boxes.sizes * scale)
    return replace(
        row, boxes=boxes, examples=[replace(first, pose=Pose(tuple(scale * first.pose.position), first.pose.yaw))]
    )


def jittered(row: Row, rng: np.random.Generator) -> Row:
    """A situation with noise on all that could tell its room from every other."""
    (first,), boxes, shape = row.examples, row.boxes, row.boxes.centers.shape
    assert first.pose is not None
    boxes = replace(
        boxes,
        centers=boxes.centers + rng.normal(0, (0.04, 0.04, 0.02), shape),
        sizes=boxes.sizes * np.exp(rng.normal(0, 0.08, shape)),
        colors=np.clip(boxes.colors * np.exp(rng.normal(0, 0.2, (len(boxes), 1))) + rng.normal(0, 6, shape), 0, 255),
    )
    pose = Pose(tuple(first.pose.position + rng.normal(0, 0.04, 3) * (1, 1, 0)), first.pose.yaw + rng.normal(0, 0.03))
    return replace(row, boxes=boxes, examples=[replace(first, pose=pose)])


def with_words_dropped(row: Row, chance: float, rng: np.random.Generator) -> Row:
    """So that no text can be learnt by heart. Words that say which way are kept."""

    def thinned(text: str) -> str:
        parts = text.split()
        draws = zip(parts, rng.random(len(parts)), strict=True)
        return " ".join(word for word, draw in draws if draw >= chance or _DIRECTION.search(word)) or text

    if chance and row.examples[0].task == "locate":
        return replace(row, examples=[replace(one, situation=thinned(one.situation or "")) for one in row.examples])
    if chance and row.examples[0].task == "ask":
        return replace(row, examples=[replace(one, text=thinned(one.text or "")) for one in row.examples])
    return row


def with_inputs_dropped(row: Row, chances: Augmentation, rng: np.random.Generator) -> Row:
    """So that one model serves a raw scan, a detector's output and a phone's room plan."""
    boxes, needed = row.boxes, np.isin(row.boxes.ids, row.targets)
    if rng.random() < chances.drop_structure and not boxes.structure.all():
        boxes = boxes[~boxes.structure | needed]
    elif rng.random() < chances.drop_scores:
        boxes = boxes[boxes.solid | needed]
        boxes = replace(boxes, scores=np.full(len(boxes), np.nan))
    points = np.full(len(boxes), None) if rng.random() < chances.drop_points else boxes.points
    nameless = rng.random() < chances.drop_labels and all(cloud is not None for cloud in points)
    labels = np.where(nameless | (rng.random(len(boxes)) < chances.drop_label), "", boxes.labels)
    colors = boxes.colors * (np.nan if rng.random() < chances.drop_colors else 1)
    return replace(
        row, boxes=replace(boxes, labels=labels, colors=colors, points=points), quarter_turns=int(rng.integers(4))
    )


def with_found_pose(row: Row, chances: Augmentation, rng: np.random.Generator, *, exact: bool) -> Row:
    """Questions as they come in use: with a pose that was given, or with a situation and a pose found from it."""
    first = row.examples[0]
    if first.task != "ask" or first.pose is None or first.situation is None:
        return row
    if rng.random() < chances.drop_situation:
        return replace(row, examples=[replace(one, situation=None) for one in row.examples])
    if rng.random() < chances.drop_pose:
        return replace(row, examples=[replace(one, pose=None) for one in row.examples])
    if exact:
        return row
    metres, turn = 0.12, rng.normal(0, 0.06)
    if rng.random() < chances.wrong_pose:
        metres, turn = 0.6, rng.integers(4) * math.pi / 2
    pose = Pose(tuple(first.pose.position + rng.normal(0, metres, 3) * (1, 1, 0)), first.pose.yaw + turn)
    return replace(row, examples=[replace(one, pose=pose) for one in row.examples])
