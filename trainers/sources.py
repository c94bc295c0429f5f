"""Reads the sources that a recipe names."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from random import Random

from situ3d import dataset_builder as builder
from situ3d.dataset_builder import DetectorFaults, Example
from situ3d.dataset_builder.relations import nameable
from situ3d.dataset_builder.view_dataset import is_view_dataset, read_dataset_scenes
from situ3d.dataset_builder.view_examples import read_view_examples
from situ3d.modeling import InputError, Scene
from situ3d.modeling.errors import list_some
from situ3d.scans import load_scenes, procedural_room
from situ3d.scans.loading import read_scan_list

from .mixture import DerivedRows, Mixture, RowMaker, StoredRows
from .recipe import Recipe, Source, Stage
from .rows import Row

_READERS: dict[str, Callable[[Path, str], list[Example]]] = {
    "scanqa": builder.read_scanqa,
    "scanrefer": builder.read_scanrefer,
    "scan2cap": builder.read_scan2cap,
    "view2cap": partial(read_view_examples, "view2cap"),
    "viewqa": partial(read_view_examples, "viewqa"),
    "examples": lambda path, _: builder.read_examples(path),
}
_EVAL_PROCEDURAL_SEED = 10**6  # Past the seeds of the rooms that are trained on.


class Sources:
    """Reads what a recipe names under one data folder, each scan once."""

    def __init__(self, recipe: Recipe, data: Path) -> None:
        self.recipe, self.data = recipe, data
        self._scenes: dict[tuple[str, str | None], dict[str, Scene]] = {}

    def check_paths(self, stages: Sequence[Stage]) -> None:
        """So that a missing file stops the run now, and not hours later when its stage begins."""
        finders = filter(None, (self.recipe.detector, self.recipe.segmenter) if stages else ())
        named = [path for finder in finders for path in finder.model_dump().values()]
        named.append(self.recipe.point_encoder)
        for source in (source for stage in stages for source in (*stage.train, *stage.eval)):
            named += [source.scenes, source.instances, source.scans, source.path, source.questions]
        if missing := sorted({path for path in named if path and not (self.data / path).exists()}):
            raise InputError(f"the data folder {self.data} lacks {list_some(missing)}: is --data right?")

    def scenes(self, folder: str, names: Iterable[str], instances: str | None = None) -> dict[str, Scene]:
        loaded, names = self._scenes.setdefault((folder, instances), {}), sorted(set(names))
        path, missing = self.data / folder, set(names) - loaded.keys()
        if is_view_dataset(path):
            loaded |= read_dataset_scenes(path, missing)
        else:
            loaded |= load_scenes(path, missing, instances=instances and self.data / instances)
        return {name: loaded[name] for name in names}

    @cached_property
    def faults(self) -> list[DetectorFaults]:
        fitted = []
        for finder in filter(None, (self.recipe.detector, self.recipe.segmenter)):
            names = read_scan_list(self.data / finder.scans)
            pairs = zip(*(self.scenes(f, names).values() for f in (finder.annotated, finder.detected)), strict=True)
            fitted.append(DetectorFaults(pairs))
        return fitted

    def training_rows(self, stage: Stage) -> Mixture:
        parts = [self._training_part(source, stage) for source in stage.train]
        # Another stage that names the same source gets other rows from it.
        return Mixture(parts, Random(f"{self.recipe.seed} {stage.name}").getrandbits(63))

    def evaluation_rooms(self, stage: Stage) -> list[tuple[Scene, list[Example]]]:
        """Each room with a row's worth of its examples, as they are."""
        pairs = []
        for source in stage.eval:
            if source.kind == "derived":
                rooms, rng = self._rooms(source, _EVAL_PROCEDURAL_SEED), Random(self.recipe.seed)
                assert source.task and source.rows
                for room in rng.choices(rooms, k=source.rows):
                    pairs.append(
                        (room, builder.derive_examples(room.boxes, source.task, rng, questions=stage.questions_per_row))
                    )
            else:
                pairs += self._read(source, stage, training=False)
        return [(room, examples) for room, examples in pairs if examples]

    def _rooms(self, source: Source, first_seed: int = 0) -> list[Scene]:
        if source.procedural:
            return [procedural_room(first_seed + number) for number in range(source.procedural)]
        assert source.scenes and source.scans
        return list(self.scenes(source.scenes, read_scan_list(self.data / source.scans), source.instances).values())

    def _read(self, source: Source, stage: Stage, *, training: bool) -> list[tuple[Scene, list[Example]]]:
        assert source.path
        folder = self.data / source.path
        if source.kind in _READERS:
            examples = _READERS[source.kind](folder, source.split)
        else:
            read = builder.read_sqa3d_questions if source.kind == "sqa3d" else builder.read_sqa3d_situations
            examples = read(folder, source.split, alternatives=training)
        if source.scans:
            wanted = set(read_scan_list(self.data / source.scans))
            examples = [example for example in examples if example.scene_id in wanted]
        examples = [example for example in examples if source.category in (None, example.category)]
        if not examples:
            raise InputError(f"{folder}: the {source.split} split has no example of those scans and that category")
        scenes = self.scenes(source.scenes or source.path, (example.scene_id for example in examples), source.instances)
        if source.kind not in _READERS:
            examples = builder.place_poses(examples, scenes)
        for example in examples:
            scene = scenes[example.scene_id]
            foreign = scene.detected and source.kind != "examples"  # A benchmark's ids are the annotation's.
            if example.object_id is not None and (foreign or example.object_id not in scene.boxes.ids):
                raise InputError(f"{source.scenes}: {example.id} needs the annotated object {example.object_id}")
        if source.kind == "view2cap" and source.task == "locate":
            examples = [
                Example(one.id, one.scene_id, "locate", one.answers[0], one.pose) for one in examples if one.pose
            ]
        if source.kind == "scan2cap" and training:
            examples = [replace(example, answers=(text,)) for example in examples for text in example.answers]
        if source.kind == "paired":
            assert source.questions
            examples = builder.pair_questions(
                self.data / source.questions,
                examples,
                scenes,
                solved_repeats=source.solved_repeats,
                stated_repeats=source.stated_repeats,
                poses=source.poses,
                seed=self.recipe.seed,
            )
        groups = builder.pack_examples(examples, stage.questions_per_row)
        if source.limit and source.limit < len(groups):
            groups = Random(self.recipe.seed).sample(groups, source.limit)
        return [(scenes[group[0].scene_id], group) for group in groups]

    def _training_part(self, source: Source, stage: Stage) -> tuple[int, RowMaker]:
        if source.kind == "derived":
            assert source.rows and source.task
            rooms = [room for room in self._rooms(source) if nameable(room.boxes).any()]
            if not rooms:
                raise InputError(f"{source.scenes}: no room has a named object to derive examples from")
            return source.rows * source.repeat, DerivedRows(rooms, source.task, stage, self.faults)
        pairs = self._read(source, stage, training=True)
        return len(pairs) * source.repeat, StoredRows(
            [Row(room.boxes, group) for room, group in pairs], stage.augmentation, self.faults
        )
