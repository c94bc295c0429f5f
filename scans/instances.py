"""Objects that the user already has: a column of ids, groups of segments, or a detector's masks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from situ3d.modeling import InputError
from situ3d.modeling.scene import check_object_count

from .files import inside, parsing, read_text
from .json_files import read_json
from .scan import Instance

# NYU Depth's 40 classes, from 1. The last three are "other", which names nothing.
_NYU40 = (
    "wall,floor,cabinet,bed,chair,couch,table,door,window,bookshelf,picture,counter,blinds,desk,shelf,curtain,dresser,"
    "pillow,mirror,floor mat,clothes,ceiling,books,refrigerator,tv,paper,towel,shower curtain,box,whiteboard,person,"
    "nightstand,toilet,sink,lamp,bathtub,bag"
)
NYU40 = dict(enumerate(_NYU40.split(","), 1))
_BENCHMARK_CLASSES = {*range(1, 13), 14, 16, 24, 28, 33, 34, 36, 39}
_LABEL_TABLE = "scannetv2-labels.combined.tsv"


def from_column(ids: Any, points: np.ndarray, labels: Mapping[int, str | None] | None = None) -> list[Instance]:
    """From one id a point. Negative ids mark no object, and so does 0 where it is all over the room."""
    ids = np.ravel(ids)
    if len(ids) != len(points):
        raise InputError(f"there are {len(ids):,} instance ids for {len(points):,} points")
    if ids.dtype.kind not in "fiu" or ((ids := np.nan_to_num(ids, nan=-1, posinf=-1, neginf=-1)) % 1).any():
        raise InputError("instance ids must be whole numbers")
    order = np.argsort(ids, kind="stable")
    values, starts = np.unique(ids[order], return_index=True)
    check_object_count(max(1, len(values) - 1))
    groups = dict(zip(values.astype(int).tolist(), np.split(order, starts[1:]), strict=False))
    if 0 in groups and 0 not in (labels or {}):
        zero, whole = (np.nanmax(some, axis=0) - np.nanmin(some, axis=0) for some in (points[groups[0]], points))
        if labels is not None or (zero >= whole / 2).all():
            del groups[0]
    return [Instance(key, members, (labels or {}).get(key)) for key, members in groups.items() if key >= 0]


def read_groups(path: Path) -> list[tuple[int, str, frozenset[int]]]:
    """The id, label and segments of each object of a ScanNet, 3RScan or Matterport3D `segGroups` file."""
    groups = read_json(path)
    with parsing(f"a list of segGroups, in {path.name}"):
        return [
            (int(one.get("objectId", one.get("id"))), one["label"], frozenset(one.get("segments", ())))
            for one in groups["segGroups"]
        ]


def from_segments(segments_file: Path, groups_file: Path, count: int, elements: str) -> list[Instance]:
    """From the segment of each of `count` vertices or faces, and the segments of each object."""
    content = read_json(segments_file)
    with parsing(f"a list of segIndices, in {segments_file.name}"):
        segments = np.array(content["segIndices"], dtype=int)
    if len(segments) != count:
        raise InputError(f"{segments_file.name} covers {len(segments)} {elements}, but the mesh has {count}")
    distinct = {group[2]: group for group in reversed(read_groups(groups_file))}  # scene0217_00 lists each twice.
    found = (
        Instance(key, np.flatnonzero(np.isin(segments, list(own))), label) for key, label, own in distinct.values()
    )
    return sorted((one for one in found if len(one.members)), key=lambda one: one.id)


def mask_rows(path: Path) -> list[tuple[Path, int, float]]:
    """The mask file, class and confidence on each line of predictions in the ScanNet benchmark's layout."""
    lines = [line.strip().rsplit(None, 2) for line in read_text(path).splitlines() if line.strip()]
    check_object_count(len(lines))
    with parsing(f"lines of a mask's path, a class id and a confidence, in {path.name}"):
        return [(inside(path.parent, name), int(float(kind)), float(score)) for name, kind, score in lines]


def label_table(predictions: Path) -> list[Path]:
    return [file for folder in predictions.resolve().parents[:2] if (file := folder / _LABEL_TABLE).is_file()][:1]


def read_masks(path: Path, count: int) -> list[Instance]:
    """A detector's masks, such as Mask3D's, over `count` vertices."""
    rows, names = mask_rows(path), NYU40
    if not {kind for _, kind, _ in rows} <= _BENCHMARK_CLASSES:  # ScanNet200's ids, which only its table explains.
        import pandas as pd

        names = {}
        for table in label_table(path):
            with parsing(_LABEL_TABLE):
                names = pd.read_csv(table, sep="\t").drop_duplicates("id").set_index("id")["raw_category"].to_dict()
    instances = []
    for number, (file, kind, score) in enumerate(rows):
        with parsing(f"a mask, in {file.name}"):
            mask = np.loadtxt(read_text(file).splitlines(), ndmin=1)
        if len(mask) != count:
            raise InputError(f"{file.name} covers {len(mask)} vertices, but the mesh has {count}")
        if mask.any():
            instances.append(Instance(number, np.flatnonzero(mask), names.get(kind), score))
    return instances
