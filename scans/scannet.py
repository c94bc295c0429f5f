"""A scan in ScanNet's own folder layout: a mesh, its segments and the objects that they make up."""

from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyParseError

from situ3d.modeling import InputError, Scene, SceneObject
from situ3d.modeling.pose import finite_numbers

from .json_files import read_json

MESH_SUFFIX = "_vh_clean_2.ply"


def read_scannet(mesh: Path) -> Scene:
    """The annotated objects of `<scan>_vh_clean_2.ply`, with their points, in the wall-aligned frame."""
    name = mesh.name.removesuffix(MESH_SUFFIX)
    points = _read_vertices(mesh)
    # Everything after a scan's name is fixed, so no path is taken from inside a file.
    segments_file, groups_file = (
        mesh.with_name(name + end) for end in ("_vh_clean_2.0.010000.segs.json", ".aggregation.json")
    )
    try:
        segments = np.array(read_json(segments_file)["segIndices"], dtype=int)
        groups = [(g["objectId"], g["label"], frozenset(g["segments"])) for g in read_json(groups_file)["segGroups"]]
    except (KeyError, TypeError) as error:
        raise InputError(f"{segments_file.name} or {groups_file.name} is not in ScanNet's format ({error!r})") from None
    if len(segments) != len(points):
        raise InputError(f"{segments_file.name} covers {len(segments)} vertices, but the mesh has {len(points)}")

    finite = np.isfinite(points).all(axis=1)
    points, segments = points[finite], segments[finite]
    if not len(points):
        raise InputError(f"{mesh.name} has no finite vertices")
    mesh_center = (points[:, :2].min(axis=0) + points[:, :2].max(axis=0)) / 2
    settings = _read_settings(mesh.with_name(name + ".txt"))
    alignment = finite_numbers(settings.get("axisalignment", "").split() or np.eye(4), 16, f"{name}.txt: axisAlignment")
    matrix = np.reshape(alignment, (4, 4))
    points[:, :3] = points[:, :3] @ matrix[:3, :3].T + matrix[:3, 3]

    objects, seen = [], set()
    for object_id, label, members in groups:
        inside = np.isin(segments, list(members))
        if inside.any() and members not in seen:  # scene0217_00 lists every object twice.
            seen.add(members)
            objects.append(SceneObject.from_points(object_id, points[inside], label=label))
    return Scene(objects, name, settings.get("scenetype"), alignment, tuple(mesh_center))


def _read_vertices(mesh: Path) -> np.ndarray:
    try:
        vertices = PlyData.read(mesh, known_list_len={"face": {"vertex_indices": 3}})["vertex"].data
        colors = [name for name in ("red", "green", "blue") if name in vertices.dtype.names]
        return np.column_stack([vertices[name] for name in ("x", "y", "z", *colors)]).astype(float)
    except (PlyParseError, KeyError, ValueError) as error:
        raise InputError(f"{mesh.name} is damaged or not a PLY mesh ({error})") from None


def _read_settings(path: Path) -> dict[str, str]:
    if not path.is_file():
        raise InputError(f"{path.name} is missing: it holds the scan's axisAlignment")
    pairs = (line.partition("=") for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines())
    return {key.strip().lower(): value.strip() for key, _, value in pairs}
