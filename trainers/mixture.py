"""Training rows, made on demand. Row i depends on the seed and i alone, which is what makes a resumed run exact."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from random import Random

import numpy as np

from situ3d.dataset_builder import DetectorFaults, Example, derive_examples
from situ3d.dataset_builder.derived import COMMON_NAMES
from situ3d.dataset_builder.examples import Task
from situ3d.dataset_builder.relations import nameable
from situ3d.modeling import Boxes, Scene

from .recipe import Stage
from .rows import (
    Augmentation,
    Row,
    jittered,
    mirrored,
    stretched,
    with_faults,
    with_found_pose,
    with_inputs_dropped,
    with_words_dropped,
)

RowMaker = Callable[[int, np.random.Generator], Row]


class Mixture:
    """Several sources end to end, each row made when it is asked for."""

    def __init__(self, parts: list[tuple[int, RowMaker]], seed: int) -> None:
        self._makers, self._seed = [maker for _, maker in parts], seed
        self._starts = [0, *accumulate(length for length, _ in parts)]

    def __len__(self) -> int:
        return self._starts[-1]

    def first_rows(self) -> list[Row]:
        """One row of each source."""
        return [self[start] for start in self._starts[:-1]]

    def __getitem__(self, index: int) -> Row:
        if not 0 <= index < len(self):
            raise IndexError(index)
        part = bisect_right(self._starts, index) - 1
        return self._makers[part](index - self._starts[part], np.random.default_rng([self._seed, index]))


class _Augmenter:
    def __init__(self, chances: Augmentation, faults: Sequence[DetectorFaults]) -> None:
        self.chances, self.faults = chances, faults

    def draw_faults(self, boxes: Boxes, rng: np.random.Generator) -> DetectorFaults | None:
        """The detector, on the share of rows that get its faults. Real proposals have their own."""
        if not self.faults or rng.random() >= self.chances.detector_faults or not np.isnan(boxes.scores).all():
            return None
        return self.faults[-1 if rng.random() < self.chances.segmenter_faults else 0]

    def finish(self, row: Row, rng: np.random.Generator, *, exact: bool = False) -> Row:
        """`exact` keeps the objects and the pose that the row's texts were written from."""
        if not exact and (faults := self.draw_faults(row.boxes, rng)):
            row = with_faults(row, faults, rng)
        if row.examples[0].task == "locate" and not row.boxes.yaws.any() and rng.random() < self.chances.stretch:
            row = stretched(row, rng)
        if row.examples[0].task == "locate" and rng.random() < self.chances.jitter:
            row = jittered(row, rng)
        if rng.random() < self.chances.mirror:
            row = mirrored(row)
        row = with_words_dropped(row, self.chances.drop_word, rng)
        return with_inputs_dropped(with_found_pose(row, self.chances, rng, exact=exact), self.chances, rng)


class StoredRows(_Augmenter):
    def __init__(self, rows: list[Row], chances: Augmentation, faults: Sequence[DetectorFaults]) -> None:
        super().__init__(chances, faults)
        self.rows = rows

    def __call__(self, index: int, rng: np.random.Generator) -> Row:
        return self.finish(self.rows[index % len(self.rows)], rng)


class DerivedRows(_Augmenter):
    def __init__(self, rooms: list[Scene], task: Task, stage: Stage, faults: Sequence[DetectorFaults]) -> None:
        super().__init__(stage.augmentation, faults)
        self.rooms, self.task, self.questions = [room.boxes for room in rooms], task, stage.questions_per_row
        self.vocabulary = [
            *COMMON_NAMES,
            *(label for boxes in self.rooms for label in sorted(set(boxes.labels[nameable(boxes)]))),
        ]

    def __call__(self, index: int, rng: np.random.Generator) -> Row:
        # What the model writes must be true of what it is given, so there the faults come first. What it reads is a
        # person's account of the real room, so there they come after.
        exact, wording = self.task not in ("locate", "find"), Random(int(rng.integers(2**63)))
        examples: list[Example] = []
        while not examples:
            boxes = wording.choice(self.rooms)
            if exact and (faults := self.draw_faults(boxes, rng)):
                boxes = faults(boxes, rng)
            examples = derive_examples(boxes, self.task, wording, questions=self.questions, vocabulary=self.vocabulary)
        return self.finish(Row(boxes, examples), rng, exact=exact)
