"""What a run's folder keeps beside its predictions, so that they can be looked at later."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from situ3d.dataset_builder import Example, read_examples, write_examples
from situ3d.modeling import Scene
from situ3d.modeling.files import write_whole
from situ3d.scans.json_files import read_json

PREDICTIONS = "predictions.jsonl"
_EXAMPLES, _ROOMS = "examples.jsonl", "rooms.json"


def save_inputs(folder: Path, examples: Sequence[Example], rooms: Mapping[str, Scene]) -> None:
    layouts = json.dumps({name: room.to_layout() for name, room in rooms.items()})
    write_whole(folder / _ROOMS, lambda file: file.write_text(layouts))
    write_whole(folder / _EXAMPLES, partial(write_examples, examples))


def is_saved_run(folder: Path) -> bool:
    return (folder / _EXAMPLES).is_file() and (folder / _ROOMS).is_file()


def read_saved_run(folder: Path) -> Iterator[tuple[Scene, Example, dict[str, Any]]]:
    rooms = {name: Scene.from_layout(layout) for name, layout in read_json(folder / _ROOMS).items()}
    examples = {example.id: example for example in read_examples(folder / _EXAMPLES)}
    for row in read_json(folder / PREDICTIONS):
        yield rooms[examples[row["id"]].scene_id], examples[row["id"]], row
