"""Which reader a mesh, a cloud or a scan's folder needs."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from . import clouds, datasets, meshes
from .scan import Scan
from .usdz import read_usdz

_BY_NAME: dict[str, Callable[[Path], Scan]] = {
    datasets.SCANNET_MESH: datasets.read_scannet,
    datasets.VOTENET_POINTS: datasets.read_votenet,
    datasets.RSCAN_LABELS: datasets.read_3rscan,
    datasets.RSCAN_MESH: meshes.read_mesh,
}
_BY_SUFFIX: dict[str, Callable[[Path], Scan]] = {
    ".ply": datasets.read_labelled_ply,
    ".usdz": read_usdz,
    ".pcd": clouds.read_pcd,
    ".npy": clouds.read_npy,
    ".npz": clouds.read_npz,
    ".bin": clouds.read_floats,
    **dict.fromkeys((".glb", ".gltf", ".obj"), meshes.read_mesh),
    **dict.fromkeys((".xyz", ".xyzrgb", ".xyzn", ".pts", ".csv", ".txt", ".asc"), clouds.read_table),
}
SUFFIXES = tuple(_BY_SUFFIX)


def find_surface(path: Path) -> Path | None:
    """`path` if it is a mesh or a cloud or, for the folder of one scan of a data set, the file in it that is."""
    if not path.is_dir():
        return path if path.suffix.lower() in _BY_SUFFIX else None
    matches = ([file for file in path.iterdir() if file.name.endswith(end) and file.name[0] != "."] for end in _BY_NAME)
    return next((files[0] for files in matches if len(files) == 1), None)


def surface_files(path: Path) -> list[Path]:
    """All that `read_surface` may read."""
    return [path, *datasets.companions(path), *meshes.named_files(path).values()]


def read_surface(path: Path) -> Scan:
    read = next((read for end, read in _BY_NAME.items() if path.name.endswith(end)), _BY_SUFFIX[path.suffix.lower()])
    scan = read(path)
    return replace(scan, room={"id": path.stem} | scan.room)
