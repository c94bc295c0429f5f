"""View2Cap's and ViewQA's two tasks, with texts derived from geometry in place of a vision-language model's."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from random import Random

from situ3d.modeling import InputError, Scene

from .derived import derive_examples
from .example_files import write_examples
from .examples import Example


def examples_file_name(benchmark: str, split: str) -> str:
    return f"{benchmark}_{split}.jsonl"


def write_derived_benchmarks(
    scenes: Mapping[str, Scene], folder: str | Path, *, split: str = "val", views: int = 4
) -> dict[str, int]:
    """Write `view2cap_<split>.jsonl` and `viewqa_<split>.jsonl`, and return how many examples each file holds.

    As in the paper, a single-view question comes with its pose, and a multi-view one with its starting situation.
    """
    made: dict[str, list[Example]] = {"view2cap": [], "viewqa": []}
    paths = {name: Path(folder, examples_file_name(name, split)) for name in made}
    if existing := [path for path in paths.values() if path.exists()]:
        raise InputError(f"{existing[0]} already exists: choose another folder or split")
    for name, scene in scenes.items():
        rng = Random(name)
        for _ in range(views):
            made["view2cap"] += derive_examples(scene.boxes, "caption", rng, scene_id=name)
            draws = (derive_examples(scene.boxes, "ask", rng, scene_id=name, questions=3) for _ in range(20))
            asked = next((some for some in draws if some and some[0].pose), [])  # Some draws are about the whole room.
            made["viewqa"] += [replace(one, situation=None) if one.category == "single" else one for one in asked]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, examples in made.items():
        write_examples(examples, paths[name])
    return {str(paths[name]): len(examples) for name, examples in made.items()}
