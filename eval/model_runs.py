"""Runs a model over a benchmark room by room, saving as it goes, in the right rooms or in the wrong ones."""

import contextlib
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from situ3d.dataset_builder import Example
from situ3d.modeling import InputError, Scene, Situ3DPipeline
from situ3d.modeling.room_tensors import pose_in_frame
from situ3d.scans import procedural_room

from .metrics.box_accuracy import paired_iou
from .predicting import box_of, predict_room
from .prediction_files import Prediction

_RECORD = "run.json"


def fingerprint(
    pipe: Situ3DPipeline, examples: Sequence[Example], scenes: Sequence[Scene], options: Mapping[str, Any]
) -> str:
    """Changes whenever a prediction could."""
    settings = {key: value for key, value in pipe.model.config.to_dict().items() if not key.startswith("_")}
    described = (settings, pipe.processor.to_dict(), examples, [scene.to_layout() for scene in scenes], options)
    digest = hashlib.sha256(repr(described).encode())
    for tensor in pipe.model.state_dict().values():
        digest.update(tensor.detach().cpu().flatten().view(torch.uint8).numpy().data)
    for cloud in (item.points for scene in scenes for item in scene.objects if item.points is not None):
        digest.update(cloud.tobytes())
    return digest.hexdigest()[:12]


def claim_folder(folder: Path, run_id: str) -> None:
    """Make the folder this run's, unless it holds anything else."""
    record, content = folder / _RECORD, json.dumps({"fingerprint": run_id})
    if folder.is_dir() and any(folder.iterdir()) and not (record.is_file() and record.read_text() == content):
        raise InputError(
            f"{folder} holds other files, or a run with another model, data or options: choose a new folder"
        )
    folder.mkdir(parents=True, exist_ok=True)
    if not record.is_file():
        record.write_text(content)


def wrong_rooms(scenes: Mapping[str, Scene], seed: int) -> dict[str, Scene]:
    """Another room for each scan, and never a second scan of the same one (`scene0011_00` and `scene0011_01`)."""
    names = np.random.default_rng(seed).permutation(sorted(scenes)).tolist()
    places, others = [name.rpartition("_")[0] if name.startswith("scene") else name for name in names], {}
    for index, name in enumerate(names):
        later = (other % len(names) for other in range(index + 1, index + len(names)))
        other = next((other for other in later if places[other] != places[index]), None)
        others[name] = procedural_room(seed) if other is None else scenes[names[other]]
    return others


def _proposal_for(example: Example, truth: Scene, scene: Scene) -> tuple[int, float]:
    """The object that overlaps the example's most or, if none does, is nearest to it; and their IoU."""
    assert example.object_id is not None
    target, boxes = np.array(box_of(truth, example.object_id)), np.hstack([scene.boxes.centers, scene.boxes.extents])
    iou = paired_iou(boxes, np.broadcast_to(target, boxes.shape))
    scores = np.nan_to_num(scene.boxes.scores, nan=1.0)
    best = np.lexsort((scene.boxes.ids, -scores, np.linalg.norm(boxes[:, :3] - target[:3], axis=1) * (iou == 0), -iou))[
        0
    ]
    return int(scene.boxes.ids[best]), float(iou[best])


def run_model(
    pipe: Situ3DPipeline,
    examples: Sequence[Example],
    scenes: Mapping[str, Scene],
    annotated: Mapping[str, Scene],
    path: Path,
    *,
    given: Mapping[str, Scene] | None = None,
    **options: Any,
) -> list[Prediction]:
    """A prediction an example, appended to `path` a room at a time. Rooms that are already there are not run again.

    Args:
        annotated: The true boxes, for examples about an object.
        given: The rooms that the model gets in place of `scenes`. A pose keeps its place relative to the room's middle.
    """
    rooms: dict[str, list[Example]] = {}
    for example in examples:
        rooms.setdefault(example.scene_id, []).append(example)
    rows = _finished_rows(path, rooms)
    with tqdm(total=len(examples), initial=len(rows), desc=path.stem, unit="example", mininterval=2) as progress:
        for name, members in rooms.items():
            if members[0].id in rows:
                continue
            scene = scenes[name] if given is None else given[name]
            if given is not None:
                source, target = scenes[name].boxes.room_frame[0], scene.boxes.room_frame[0]
                members = [
                    replace(
                        one,
                        region=(),
                        pose=one.pose and pose_in_frame(one.pose, source).moved(target.yaw, target.position),
                    )
                    for one in members
                ]
            extra: list[dict[str, Any]] = [{}] * len(members)
            if members[0].task == "describe":
                # The overlaps stay those of the right room, so that only the captions differ between the two runs.
                right = [_proposal_for(one, annotated[name], scenes[name]) for one in members]
                taken = right if given is None else [_proposal_for(one, annotated[name], scene) for one in members]
                members = [replace(one, object_id=number) for one, (number, _) in zip(members, taken, strict=True)]
                extra = [{"iou": iou} for _, iou in right]
            made = [row | more for row, more in zip(predict_room(pipe, scene, members, **options), extra, strict=True)]
            with path.open("a", encoding="utf-8") as file:
                file.write("".join(json.dumps(row) + "\n" for row in made))
            rows |= {row["id"]: row for row in made}
            progress.update(len(made))
    return [Prediction.model_validate(rows[example.id]) for example in examples]


def _finished_rows(path: Path, rooms: Mapping[str, Sequence[Example]]) -> dict[str, Any]:
    """The rows of the rooms that were saved whole. What a kill left of the last one is cut off the file."""
    lines, rows = path.read_bytes().splitlines(keepends=True) if path.is_file() else [], dict[str, Any]()
    with contextlib.suppress(ValueError):
        for members in rooms.values():
            saved = [json.loads(line) for line in lines[len(rows) : len(rows) + len(members)] if line.endswith(b"\n")]
            rows |= dict(zip((example.id for example in members), saved, strict=True))
    with path.open("ab") as file:
        file.truncate(sum(map(len, lines[: len(rows)])))
    return rows
