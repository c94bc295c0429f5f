"""The YAML recipe: a model to start from, and the stages that train it."""

import os
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from situ3d.dataset_builder.examples import Task
from situ3d.dataset_builder.records import Settings, plain_key, read_yaml, validate
from situ3d.modeling import InputError

from .rows import Augmentation

RECIPES = Path(__file__).parent / "recipes"
_DATA_NAMES = {
    **dict.fromkeys(("sqa3d", "sqa3d-localization", "paired"), "SQA3D (CC BY 4.0), on ScanNet"),
    **dict.fromkeys(("scanrefer", "scan2cap"), "ScanRefer, on ScanNet"),
    **dict.fromkeys(
        ("view2cap", "viewqa"), "View2Cap and ViewQA, written by a model, under the terms of their captures"
    ),
    "scanqa": "ScanQA (CC BY-NC-SA 3.0), on ScanNet",
    "examples": "Its trainer's own examples",
}


class Source(Settings):
    """Where a stage's examples come from. Paths are relative to the data folder.

    Attributes:
        scenes: A folder of layouts or ScanNet scans.
        instances: A folder of a detector's predictions for those scans, to take in place of their own objects.
        procedural: For `derived`, this many procedural rooms in place of `scenes`.
        scans: A file that lists the scans to use.
        path: The benchmark's folder. For `paired`, SQA3D's, whose poses it takes. For `examples`, the file.
        questions: For `paired`, the JSON Lines file of questions and answers.
        solved_repeats, stated_repeats, poses: For `paired`; see `pair_questions`.
        task, rows: For `derived`, what to make and how many rows. For `view2cap`, `locate` finds poses from captions.
        category: Only the examples of this one, such as `simple` captions.
        repeat: Passes over the source, each augmented anew.
        limit: A seeded sample of this many rows.
    """

    kind: Literal[
        "sqa3d",
        "sqa3d-localization",
        "scanqa",
        "scanrefer",
        "scan2cap",
        "view2cap",
        "viewqa",
        "examples",
        "paired",
        "derived",
    ]
    scenes: str | None = None
    instances: str | None = None
    procedural: int | None = Field(default=None, gt=0)
    scans: str | None = None
    path: str | None = None
    split: str = "train"
    questions: str | None = None
    solved_repeats: int = Field(default=32, ge=0)
    stated_repeats: int = Field(default=4, ge=0)
    poses: int | None = Field(default=None, gt=0)
    task: Task | None = None
    rows: int | None = Field(default=None, gt=0)
    category: str | None = None
    repeat: int = Field(default=1, gt=0)
    limit: int | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needed = ["path"] + ["scenes"] * (not self.kind.startswith("view")) + ["questions"] * (self.kind == "paired")
        if self.kind == "derived":
            needed = ["task", "rows"] + ["scenes", "scans"] * (self.procedural is None)
        if missing := [name for name in needed if getattr(self, name) is None]:
            raise ValueError(f"a '{self.kind}' source needs {' and '.join(missing)}")
        return self

    def describe(self) -> str:
        if self.kind != "derived":
            return _DATA_NAMES[self.kind]
        rooms = (
            "procedural rooms" if self.procedural else "ScanNet" if "scannet" in str(self.scans).lower() else "scans"
        )
        return f"Texts derived from the geometry of {rooms}"


class Stage(Settings):
    """`args` are the fields of `Situ3DTrainingConfig`, on top of the recipe's own `args`."""

    name: str = Field(pattern=r"^\w[\w-]*$")
    trainer: Literal["alignment", "grounding", "instruction"]
    train: list[Source] = Field(min_length=1)
    eval: list[Source] = []  # noqa: RUF012
    questions_per_row: int = Field(default=12, gt=0)
    augmentation: Augmentation = Augmentation()
    args: dict[str, Any] = {}  # noqa: RUF012


class Detector(Settings):
    """Scans that have both kinds of layout, to measure a detector's faults on."""

    annotated: str
    detected: str
    scans: str


class Recipe(Settings):
    """
    Attributes:
        base_model: The causal language model of a new model, which `config` and `processor` set up.
        point_encoder: Uni3D's `model.pt`, for a new model.
        checkpoint: A trained model to go on from, in place of `base_model`.
        detector, segmenter: Whose faults rooms are given: a detector's and, less often, our own on raw scans.
        dtype: Of the frozen language model. What trains is always float32.
    """

    base_model: str | None = None
    checkpoint: str | None = None
    point_encoder: str | None = None
    config: dict[str, Any] = {}  # noqa: RUF012
    processor: dict[str, Any] = {}  # noqa: RUF012
    dtype: Literal["float32", "bfloat16"] = "float32"
    seed: int = Field(default=0, ge=0)
    detector: Detector | None = None
    segmenter: Detector | None = None
    args: dict[str, Any] = {}  # noqa: RUF012
    stages: list[Stage] = Field(min_length=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.base_model is None) == (self.checkpoint is None):
            raise ValueError("give one of base_model and checkpoint")
        if self.checkpoint and (self.config or self.processor or self.point_encoder):
            raise ValueError("config, processor and point_encoder set up a new model, and a checkpoint has its own")
        names = [stage.name for stage in self.stages]
        if len({*names, "model"}) <= len(names):
            raise ValueError(f"stages need distinct names other than 'model', got {names}")
        return self


def _plain_keys(content: Any) -> Any:
    """The keys of a recipe and of its stages as `Settings` reads them, so that merging finds the same ones."""
    if not isinstance(content, dict):
        return content
    plain = {plain_key(key): value for key, value in content.items()}
    stages = plain.get("stages")
    return plain | {"stages": list(map(_plain_keys, stages))} if isinstance(stages, list) else plain


def _content(name_or_path: str | os.PathLike[str], depth: int = 0) -> Any:
    """With `extends`, on top of that recipe: settings and stages of one name are merged, and `skip` drops stages."""
    content = _plain_keys(read_yaml(name_or_path, RECIPES))
    if not isinstance(content, dict) or "extends" not in content:
        return content
    parent = str(content.pop("extends"))
    if depth > 8:
        raise InputError(f"{name_or_path}: its recipes extend each other in a circle")
    beside = Path(name_or_path).parent / parent
    base = validate(dict, _content(beside if beside.is_file() else parent, depth + 1), parent)
    skipped = validate(list[str], content.pop("skip", []), f"{name_or_path}: skip")
    stages = {stage.get("name"): stage for stage in validate(list[dict], base.get("stages"), f"{parent}: stages")}
    if unknown := set(skipped) - stages.keys():
        raise InputError(f"{name_or_path}: cannot skip {', '.join(sorted(unknown))}: {parent} has no such stage")
    for stage in validate(list[dict], content.pop("stages", []), f"{name_or_path}: stages"):
        stages[stage.get("name")] = _merged(stages.get(stage.get("name"), {}), stage)
    return _merged(base, content) | {"stages": [stage for name, stage in stages.items() if name not in skipped]}


def _merged(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    both = (key for key in base.keys() & own.keys() if isinstance(base[key], dict) and isinstance(own[key], dict))
    return base | own | {key: base[key] | own[key] for key in both}


def read_recipe(name_or_path: str | os.PathLike[str]) -> Recipe:
    """A recipe from a YAML file, or the built-in one of that name."""
    recipe: Recipe = validate(Recipe, _content(name_or_path), name_or_path)
    return recipe
