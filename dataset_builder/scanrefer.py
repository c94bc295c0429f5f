"""ScanRefer's files to examples, for finding an object (ScanRefer) and for describing one (Scan2Cap)."""

from pathlib import Path

from .examples import Example
from .records import Record, read_records, refuse_repeats, require_file


class _Description(Record):
    scene_id: str
    object_id: int
    object_name: str
    ann_id: str
    description: str


def _read(folder: str | Path, split: str) -> list[_Description]:
    path = require_file(folder, f"ScanRefer_filtered_{split}.json")
    rows = read_records(path, _Description)
    refuse_repeats((f"{row.scene_id}|{row.object_id}|{row.ann_id}" for row in rows), path)
    return rows


def read_scanrefer(folder: str | Path, split: str) -> list[Example]:
    """`find` examples, with ids of the form `scene|object id|annotation id`."""
    return [
        Example(f"{row.scene_id}|{row.object_id}|{row.ann_id}", row.scene_id, "find", text=row.description, object_id=row.object_id)
        for row in _read(folder, split)
    ]


def read_scan2cap(folder: str | Path, split: str) -> list[Example]:
    """One `describe` example an object, with all of its descriptions, and ids of the form `scene|object id|name`."""
    groups: dict[tuple[str, int], list[_Description]] = {}
    for row in _read(folder, split):
        groups.setdefault((row.scene_id, row.object_id), []).append(row)
    return [
        Example(f"{scene}|{number}|{rows[0].object_name}", scene, "describe", answers=tuple(row.description for row in rows), object_id=number)
        for (scene, number), rows in groups.items()
    ]
