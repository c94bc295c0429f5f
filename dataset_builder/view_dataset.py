"""The View2Cap data set's three configs, and their rows as scenes and examples."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from datasets import Features, List, Value

from situ3d.modeling import InputError, Pose, Scene
from situ3d.scans.files import parsing
from situ3d.scans.json_files import read_json

from .examples import Example
from .records import MissingFile

DATASET_VERSION = 1
REPORT = "situ3d_dataset.json"
CRITERIA = ("relevance", "clarity", "informativeness")
_TEXT, _NUMBER = Value("string"), Value("float64")
_PLACE = {
    "scene_id": _TEXT,
    "frame": _TEXT,
    "position": List(_NUMBER, 3),
    "quaternion_xyzw": List(_NUMBER, 4),
    "world_from_camera": List(List(_NUMBER, 4), 4),
    "object_ids": List(Value("int64")),
}
_CAPTIONS = {
    name.format(style): kind
    for style in ("simple", "detailed")
    for name, kind in (
        *((name, _TEXT) for name in ("caption_{}", "caption_{}_original", "caption_{}_refined")),
        *((name, _NUMBER) for name in ("score_{}", "score_{}_refined")),
    )
}
_QUESTION = ("question", "answer", "category", "views", "situation", "action", "end_frame", "geometry")
_OBJECT = {
    "id": Value("int64"),
    "label": _TEXT,
    "score": _NUMBER,
    "center": List(_NUMBER),
    "size": List(_NUMBER),
    "yaw": _NUMBER,
    "color": List(_NUMBER),
    "xyz": List(List(Value("float32"), 3)),
    "rgb": List(List(Value("uint8"), 3)),
}
FEATURES = {
    "view2cap": Features(_PLACE | _CAPTIONS | {"point_indices": List(Value("int32"))}),
    "viewqa": Features({"id": _TEXT} | _PLACE | dict.fromkeys(_QUESTION, _TEXT) | dict.fromkeys(CRITERIA, _NUMBER)),
    "scenes": Features({"scene_id": _TEXT, "source_from_scene": List(_NUMBER), "objects": List(_OBJECT)}),
}


def scene_row(scene: Scene, points: int) -> dict[str, Any]:
    """With up to that many points an object, and more for one as large as a floor."""
    objects = []
    for item in scene.objects:
        cloud = np.empty((0, 3)) if item.points is None else item.points
        count = int(points * np.clip(np.prod(sorted(item.size)[1:]) / 3, 1, 12))
        cloud = cloud[np.sort(np.random.default_rng(0).permutation(len(cloud))[:count])]
        rgb = cloud[:, 3:].reshape(-1, 3).round().astype(int).tolist()
        objects.append(dict.fromkeys(_OBJECT) | item.to_dict() | {"xyz": cloud[:, :3].round(4).tolist(), "rgb": rgb})
    return {"scene_id": scene.id, "source_from_scene": scene.source_from_scene, "objects": objects}


def is_view_dataset(folder: Path) -> bool:
    return (folder / REPORT).is_file()


def read_report(folder: Path) -> dict[str, Any]:
    if not is_view_dataset(folder):
        raise InputError(f"{folder}: not a finished data set of `situ3d build`; it has no {REPORT}")
    report: dict[str, Any] = read_json(folder / REPORT)
    if (version := report["format_version"]) > DATASET_VERSION:
        raise InputError(f"{folder}: data set format {json.dumps(version)} is newer than this situ3d reads: upgrade it")
    return report


def read_table(folder: Path, part: str, split: str | None = None, **options: Any) -> pa.Table:
    """One config's rows, of one split or of all."""
    splits = list(read_report(folder)["rows"].get(part, ()))
    if (split := "validation" if split == "val" else split) not in (None, *splits):
        raise MissingFile(f"{folder}: has no {split} rows of {part}; its splits are {', '.join(splits) or 'none'}")
    files = [
        str(file) for name in ([split] if split else splits) for file in sorted(folder.glob(f"data/{part}/{name}*"))
    ]
    with parsing(f"the parquet files of {folder}"):
        return pq.read_table(files, **options) if splits else FEATURES[part].arrow_schema.empty_table()


def read_dataset_scenes(folder: Path, names: Iterable[str] | None = None) -> dict[str, Scene]:
    table = read_table(folder, "scenes", filters=None if names is None else [("scene_id", "in", [*names, ""])])
    scenes = {}
    for name, back, column in zip(
        table["scene_id"].to_pylist(), table["source_from_scene"], table["objects"], strict=True
    ):
        fields = dict(zip(_OBJECT, column.values.flatten(), strict=True))
        clouds = zip(
            *([one.values.flatten().to_numpy().reshape(-1, 3) for one in fields.pop(key)] for key in ("xyz", "rgb")),
            strict=True,
        )
        scene = Scene.from_layout(
            {"id": name, "source_from_scene": back.as_py(), "objects": pa.table(fields).to_pylist()}
        )
        points = (np.hstack(pair) if len(pair[1]) else pair[0] for pair in clouds)
        scenes[name] = replace(
            scene, objects=[replace(o, points=p) for o, p in zip(scene.objects, points, strict=True)]
        )
    return scenes


def stored_points(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The points that `point_indices` counts along, and their colours: grey if the scan had none."""
    clouds = [item.points for item in scene.objects if item.points is not None]
    cloud = np.vstack([np.pad(one, ((0, 0), (0, 6 - one.shape[1])), constant_values=110) for one in clouds])
    return cloud[:, :3], cloud[:, 3:]


def row_pose(row: dict[str, Any]) -> Pose:
    return Pose.from_quaternion_xyzw(row["position"], row["quaternion_xyzw"])


def read_dataset_captions(folder: Path, split: str) -> list[Example]:
    rows = read_table(folder, "view2cap", split, columns=[*_PLACE, *_CAPTIONS]).to_pylist()
    return [
        Example(
            f"{row['scene_id']}-{row['frame']}-{style}", row["scene_id"], "caption", pose=row_pose(row),
            answers=(row[f"caption_{style}"],), category=style, region=tuple(row["object_ids"]),
        )
        for row in rows
        for style in ("simple", "detailed")
    ]  # fmt: skip


def read_dataset_questions(folder: Path, split: str) -> list[Example]:
    """A question across two views starts with its move, and has the first view's caption as its situation."""
    return [
        Example(
            row["id"], row["scene_id"], "ask", row["situation"], row_pose(row),
            " ".join(filter(None, (row["action"], row["question"]))), (row["answer"],), category=row["views"],
            region=tuple(row["object_ids"]) if row["views"] == "single" else (),
        )
        for row in read_table(folder, "viewqa", split).to_pylist()
    ]  # fmt: skip
