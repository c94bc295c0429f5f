"""ScanRefer's files to examples, for finding an object (ScanRefer) and for describing one (Scan2Cap)."""

import csv
from collections import Counter
from pathlib import Path

from situ3d.modeling import InputError

from .examples import Example
from .records import Record, find_file, read_records, refuse_repeats, require_file

LABEL_TABLE = "scannetv2-labels.combined.tsv"
# Every other object is of one last class.
_BENCHMARK_CLASSES = (
    "cabinet",
    "bed",
    "chair",
    "sofa",
    "table",
    "door",
    "window",
    "bookshelf",
    "picture",
    "counter",
    "desk",
    "curtain",
    "refrigerator",
    "shower curtain",
    "toilet",
    "sink",
    "bathtub",
)


class _Description(Record):
    scene_id: str
    object_id: int
    object_name: str
    ann_id: str
    description: str
    token: list[str] | None = None


def _read(folder: str | Path, split: str) -> list[_Description]:
    path = require_file(folder, f"ScanRefer_filtered_{split}.json")
    rows = read_records(path, _Description)
    refuse_repeats((f"{row.scene_id}|{row.object_id}|{row.ann_id}" for row in rows), path)
    return rows


def find_label_table(folder: str | Path) -> Path | None:
    """ScanNet's label table, in the benchmark's folder or in one beside it."""
    return find_file(folder, LABEL_TABLE) or find_file(Path(folder).expanduser().resolve().parent, LABEL_TABLE, depth=1)


def _classes(table: Path) -> dict[str, str]:
    rows = list(csv.DictReader(table.read_text(encoding="utf-8-sig", errors="replace").splitlines(), delimiter="\t"))
    if not rows or not {"raw_category", "nyu40class"} <= rows[0].keys():
        raise InputError(f"{table}: expected tab-separated columns raw_category and nyu40class")
    return {row["raw_category"]: row["nyu40class"] for row in rows if row["nyu40class"] in _BENCHMARK_CLASSES}


def read_scanrefer(folder: str | Path, split: str) -> list[Example]:
    """`find` examples, with ids of the form `scene|object id|annotation id`.

    One is "unique" if no other described object of its scan has its class, and "multiple" otherwise. The classes come
    from ScanNet's label table; without it, examples have no category.
    """
    rows, table = _read(folder, split), find_label_table(folder)
    classes = _classes(table) if table else {}
    kinds = {
        (row.scene_id, row.object_id): (row.scene_id, classes.get(row.object_name.replace("_", " "))) for row in rows
    }
    counts = Counter(kinds.values())
    return [
        Example(
            f"{row.scene_id}|{row.object_id}|{row.ann_id}",
            row.scene_id,
            "find",
            text=row.description,
            object_id=row.object_id,
            category=("unique" if counts[kinds[row.scene_id, row.object_id]] == 1 else "multiple") if table else None,
        )
        for row in rows
    ]


def read_scan2cap(folder: str | Path, split: str, *, tokenized: bool = False) -> list[Example]:
    """One `describe` example an object, with all of its descriptions, and ids of the form `scene|object id|name`.

    With `tokenized`, a description is the file's own tokens joined by spaces, where the file has them.
    """
    groups: dict[tuple[str, int], list[_Description]] = {}
    for row in _read(folder, split):
        groups.setdefault((row.scene_id, row.object_id), []).append(row)
    return [
        Example(
            f"{scene}|{number}|{rows[0].object_name}",
            scene,
            "describe",
            answers=tuple(" ".join(row.token) if tokenized and row.token else row.description for row in rows),
            object_id=number,
        )
        for (scene, number), rows in groups.items()
    ]
