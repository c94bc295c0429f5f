"""Scans in the folder layouts of ScanNet, 3RScan, Matterport3D and VoteNet, with their labels.

Everything after a scan's name is fixed, so no path is taken from inside a file.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from situ3d.modeling import InputError
from situ3d.modeling.pose import finite_numbers

from .clouds import read_npy
from .files import parsing, read_text, settings
from .instances import NYU40, from_column, from_segments, read_groups
from .meshes import named_files, read_mesh, read_ply
from .scan import Scan

SCANNET_MESH = "_vh_clean_2.ply"
VOTENET_POINTS = "_vert.npy"
RSCAN_LABELS = "labels.instances.annotated.v2.ply"
RSCAN_MESH = "mesh.refined.v2.obj"
_Z_UP = (0, 0, 1)


def companions(path: Path) -> list[Path]:
    """The files that are read along with this one, whether or not they are there."""
    name = path.name
    if name.endswith(SCANNET_MESH):
        stem, ends = name.removesuffix(SCANNET_MESH), ["_vh_clean_2.0.010000.segs.json", ".aggregation.json", ".txt"]
    elif name.endswith(VOTENET_POINTS):
        stem, ends = name.removesuffix(VOTENET_POINTS), ["_ins_label.npy", "_sem_label.npy"]
    elif name == RSCAN_LABELS:
        mesh = path.with_name(RSCAN_MESH)
        return [path.with_name("semseg.v2.json"), mesh, *(named_files(mesh).values() if mesh.is_file() else ())]
    else:
        stem, ends = path.stem, [".fsegs.json", ".semseg.json"] if path.suffix == ".ply" else []
    return [path.with_name(stem + end) for end in ends]


def read_scannet(mesh: Path) -> Scan:
    """In the wall-aligned frame, if the scan has one. Test scans have neither that nor labels."""
    (segments, groups, info), scan = companions(mesh), read_ply(mesh)
    scan = replace(scan, room={"id": mesh.name.removesuffix(SCANNET_MESH)})
    if groups.is_file():
        scan = replace(scan, instances=from_segments(segments, groups, len(scan.points), "vertices"))
        if not info.is_file():
            raise InputError(f"{info.name} is missing: it holds the scan's axisAlignment")
    if not info.is_file():
        return scan
    known, xy = settings(read_text(info)), scan.cleaned().points[:, :2]
    alignment = axis_alignment(known, info.name)
    room = {
        "room_type": known.get("scenetype"),
        "axis_alignment": tuple(alignment.ravel()),
        "mesh_center": tuple((xy.min(axis=0) + xy.max(axis=0)) / 2),
    }
    return replace(scan.moved(alignment), up=_Z_UP, scale=1.0, room=scan.room | room)


def axis_alignment(known: dict[str, str], file: str) -> np.ndarray:
    given = known.get("axisalignment", "").split() or np.eye(4)
    return np.reshape(finite_numbers(given, 16, f"{file}: axisAlignment"), (4, 4))


def read_votenet(path: Path) -> Scan:
    scan, (ids_file, classes_file) = read_npy(path), companions(path)
    scan = replace(scan, room={"id": path.name.removesuffix(VOTENET_POINTS)})
    if not ids_file.is_file():
        return scan
    with parsing("VoteNet's arrays of labels"):
        ids = np.load(ids_file, allow_pickle=False)
        classes = np.load(classes_file, allow_pickle=False) if classes_file.is_file() else np.zeros(len(ids))
        instances = from_column(ids, scan.points, {})
        return replace(
            scan, instances=[replace(one, label=NYU40.get(int(classes[one.members[0]]))) for one in instances]
        )


def read_3rscan(path: Path) -> Scan:
    """The label mesh's colours only tell instances apart. The true ones are in the other mesh's texture."""
    scan, (groups, mesh, *_) = read_ply(path).cleaned(), companions(path)
    labels = {key: label for key, label, _ in read_groups(groups)}
    colors = None
    if mesh.is_file() and (textured := read_mesh(mesh).cleaned()).colors is not None:
        colors = textured.colors[KDTree(textured.points).query(scan.points, workers=-1)[1]]
    instances = [replace(one, label=labels[one.id]) for one in scan.instances if one.id in labels]
    return replace(
        scan, colors=colors, instances=instances, up=_Z_UP, scale=1.0, room={"id": path.resolve().parent.name}
    )


def read_labelled_ply(path: Path) -> Scan:
    """Any PLY, with Matterport3D's labels of its faces if they lie beside it."""
    scan, files = read_ply(path), companions(path)
    if scan.faces is None or not files or not files[1].is_file():
        return scan
    by_face = from_segments(files[0], files[1], len(scan.faces), "faces")
    instances = [replace(one, members=np.unique(scan.faces[one.members])) for one in by_face]
    return replace(scan, instances=instances, up=_Z_UP, scale=1.0)
