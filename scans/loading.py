"""From a path to a `Scene`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from situ3d.modeling import InputError, Scene
from situ3d.modeling.errors import list_some

from .json_files import read_json
from .roomplan import is_roomplan, read_roomplan
from .scannet import MESH_SUFFIX, read_scannet
from .spatiallm import read_spatiallm


def load_scene(path: str | os.PathLike[str]) -> Scene:
    """Read a layout (ours, RoomPlan's or SpatialLM's) or a ScanNet scan's folder."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    meshes = [file for file in (path.iterdir() if path.is_dir() else [path]) if file.name.endswith(MESH_SUFFIX)]
    is_layout = path.is_file() and path.suffix.lower() == ".json"
    layout: Any = read_json(path) if is_layout else None
    try:
        if is_layout:
            return read_roomplan(layout) if is_roomplan(layout) else Scene.from_layout(layout)
        if path.is_file() and path.suffix.lower() == ".txt":
            return read_spatiallm(path)
        if len(meshes) == 1:
            return read_scannet(meshes[0])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    raise InputError(
        f"{path}: unknown format; expected a layout or a RoomPlan export (.json), a SpatialLM layout (.txt), "
        f"or a ScanNet folder with one *{MESH_SUFFIX}"
    )


def load_scenes(folder: str | os.PathLike[str], scene_ids: Iterable[str]) -> dict[str, Scene]:
    """The named scans of a folder that holds `<id>.json` layouts or `<id>/` ScanNet scans. All must be there."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    paths = {path.name: path for path in folder.iterdir() if path.is_dir()}
    paths |= {path.stem: path for path in folder.iterdir() if path.suffix.lower() == ".json"}
    wanted = sorted(set(scene_ids))
    if missing := [name for name in wanted if name not in paths]:
        raise InputError(f"{folder} lacks {len(missing)} of the {len(wanted)} scans needed: {list_some(missing)}")
    return {name: load_scene(paths[name]) for name in wanted}


def read_scan_list(path: str | os.PathLike[str]) -> list[str]:
    """Scan names, one a line."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    return Path(path).read_text(encoding="utf-8-sig", errors="replace").split()
