"""Turns annotated objects into what a detector would report, at the error rates measured on a real one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from situ3d.modeling import Boxes, Scene
from situ3d.modeling.boxes import box_iou, overlap_volume
from situ3d.modeling.pose import rotate_xy

from .words import singular

_SMALLEST_SIDE = 0.3  # Errors scale with an object's size, down to this.
_NEIGHBOURS = 40
_MAX_PROPOSALS = 50


@dataclass(frozen=True)
class _Outcome:
    """The proposals that one annotated object gave rise to: none if it was missed, several if it was repeated."""

    label: str
    names: list[str]
    scores: np.ndarray  # [K]
    shifts: np.ndarray  # [K, 3], in shares of the object's sides, the longer horizontal one first
    scales: np.ndarray  # [K, 3]


def _long_side_first(size: np.ndarray) -> list[int]:
    return [0, 1, 2] if size[0] >= size[1] else [1, 0, 2]


def _shape(sizes: np.ndarray, heights: np.ndarray) -> np.ndarray:
    return np.column_stack([np.log(np.column_stack([np.sort(sizes[:, :2]), sizes[:, 2]]) + 0.1), heights])


class DetectorFaults:
    """Each object meets the fate of a measured one with the same name or a like shape: misses, loose boxes, wrong
    names, duplicates and scores all come at their real rates. Walls give only the false proposals that lay on them.

    Args:
        pairs: The same scans, annotated and detected.
    """

    def __init__(self, pairs: Iterable[tuple[Scene, Scene]]) -> None:
        self._outcomes: list[_Outcome] = []
        shapes = []
        for annotated, detected in pairs:
            truth, found = annotated.boxes[annotated.boxes.solid], detected.boxes
            sides = np.maximum(truth.extents, _SMALLEST_SIDE)
            iou = box_iou(truth.centers[:, None], truth.extents[:, None], found.centers, found.extents)
            inside = overlap_volume(truth.centers[:, None], sides[:, None], found.centers, found.extents)
            apart = np.linalg.norm(truth.centers[:, None] - found.centers, axis=-1)
            parents = (iou + 0.05 * inside / (found.extents.prod(axis=1) + 1e-6) - 0.001 * apart).argmax(axis=0)
            for index, label in enumerate(truth.labels):
                own, axes = parents == index, _long_side_first(truth.extents[index])
                shifts = (found.centers[own] - truth.centers[index]) / sides[index]
                scales = (found.extents[own] + 0.05) / (truth.extents[index] + 0.05)
                self._outcomes.append(
                    _Outcome(label, list(found.labels[own]), found.scores[own], shifts[:, axes], scales[:, axes])
                )
            shapes.append(_shape(truth.extents, truth.centers[:, 2] - truth.floor_height))
        self._shapes = np.vstack(shapes)
        self._by_label = defaultdict(list)
        for index, outcome in enumerate(self._outcomes):
            self._by_label[outcome.label].append(index)
        self._structure = np.array([outcome.label in ("wall", "floor") for outcome in self._outcomes])
        self._names = {name for outcome in self._outcomes for name in outcome.names}

    def __call__(self, boxes: Boxes, rng: np.random.Generator) -> Boxes:
        """Proposals for a room's objects, with new ids."""
        shapes = _shape(boxes.sizes, boxes.centers[:, 2] - boxes.floor_height)
        unlike = (self._shapes**2).sum(axis=1) - 2 * shapes @ self._shapes.T + 100 * self._structure
        ranks = rng.integers(min(_NEIGHBOURS, len(self._outcomes)), size=len(boxes))
        alike = np.argpartition(unlike, min(_NEIGHBOURS, len(self._outcomes)) - 1, axis=1)[np.arange(len(boxes)), ranks]
        parents, names, outcomes = [], [], []
        for index, (label, draw) in enumerate(zip(boxes.labels, rng.random(len(boxes)), strict=True)):
            namesakes = self._by_label.get(label, [])
            # The more often a name was measured, the more its own outcomes are trusted.
            place = int(draw * (len(namesakes) + (0 if label in ("wall", "floor") else 4)))
            outcome = self._outcomes[namesakes[place] if place < len(namesakes) else alike[index]]
            own_name = label if label in self._names else singular(label)
            borrowed = outcome.label != label
            for name in outcome.names:
                right = borrowed and (singular(name) == singular(outcome.label) or rng.random() < 0.3)
                names.append(own_name if right else name)
            parents += [index] * len(outcome.names)
            outcomes.append(outcome)
        if not parents:
            return boxes
        source = boxes[parents]
        shifts, scales, scores = (
            np.concatenate([getattr(o, key) for o in outcomes]) for key in ("shifts", "scales", "scores")
        )
        across = source.sizes[:, 0] < source.sizes[:, 1]
        shifts[across], scales[across] = shifts[across][:, [1, 0, 2]], scales[across][:, [1, 0, 2]]
        shifts[:, :2] *= rng.choice([-1, 1], (len(boxes), 2))[parents]
        offsets = rotate_xy(np.clip(shifts, -1.5, 1.5) * np.maximum(source.sizes, _SMALLEST_SIDE), source.yaws)
        odds = np.log((scores + 1e-3) / (1.001 - scores)) + rng.normal(0, 0.5, len(scores))
        proposals = Boxes(
            ids=np.arange(len(parents)),
            labels=np.array(names, dtype=object),
            centers=source.centers + offsets + rng.normal(0, 0.01, offsets.shape),
            sizes=np.clip((source.sizes + 0.05) * scales - 0.05, 0.02, source.sizes + 2),
            yaws=source.yaws,
            scores=1 / (1 + np.exp(-odds)),
            colors=np.clip(source.colors + rng.normal(0, 3, offsets.shape), 0, 255),
            points=source.points,
        )
        return proposals[np.argsort(-proposals.scores)[: max(_MAX_PROPOSALS, int(len(boxes) * rng.uniform(0.6, 1.4)))]]
