"""From a path or an array to a `Scene`, a `Scan` or a `Capture`."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from situ3d.modeling import InputError, Scene
from situ3d.modeling.errors import list_some

from . import clouds
from .cache import cached_scene, content_key
from .captures import Capture, find_capture, fuse
from .files import read_text
from .instances import from_column, label_table, mask_rows, read_masks
from .json_files import read_json
from .levelling import Scale, Up, level
from .reading import SUFFIXES, find_surface, read_surface, surface_files
from .roomplan import is_roomplan, read_roomplan
from .scan import Scan
from .segmentation import METHOD, check_vocabulary, find_objects, given_objects
from .spatiallm import read_spatiallm

PathLike = str | os.PathLike[str]
Source = PathLike | np.ndarray | Scan | Capture


@contextlib.contextmanager
def _naming(source: Any) -> Iterator[None]:
    """Errors say which file they are about."""
    try:
        yield
    except InputError as error:
        name = str(source) if isinstance(source, Path) else "the scan"
        raise InputError(str(error) if str(error).startswith(name) else f"{name}: {error}") from None


def _existing(source: Any) -> Any:
    if not isinstance(source, str | os.PathLike):
        return source if isinstance(source, Scan | Capture) else clouds.from_array(source)
    if not (path := Path(source).expanduser()).exists():
        raise InputError(f"{path}: no such file or folder")
    return path


def is_layout(path: Path) -> bool:
    suffix = path.suffix.lower()
    return path.is_file() and (suffix == ".json" or (suffix == ".txt" and not clouds.is_table(path)))


def _resolve(source: Path | Scan | Capture) -> Path | Scan | Capture:
    """A path as its capture, or as the file of its mesh or cloud."""
    if not isinstance(source, Path):
        return source
    if found := find_surface(source) or find_capture(source):
        return found
    raise InputError(
        f"unknown format; expected a layout (.json, .txt), a mesh or a cloud ({' '.join(SUFFIXES)}), "
        "or the folder of a scan or of an RGB-D capture"
    )


def _read(source: Path | Scan | Capture, up: Up | None, scale: Scale | None, instances: Any = None) -> Scan:
    scan = read_surface(source) if isinstance(source, Path) else fuse(source) if isinstance(source, Capture) else source
    if isinstance(instances, Path):
        scan = replace(scan, instances=read_masks(instances, len(scan.points)))
    elif instances is not None:
        scan = replace(scan, instances=from_column(instances, scan.points))
    return level(scan.cleaned(), up=up, scale=scale)


def load_scan(source: Source, *, up: Up | None = None, scale: Scale | None = None) -> Scan:
    """The whole surface of a mesh, a cloud or a capture, in the frame that `load_scene` gives its objects."""
    source = _existing(source)
    with _naming(source):
        return _read(_resolve(source), up, scale)


def load_capture(path: PathLike) -> Capture:
    """Posed RGB-D frames, in their files' own frame. Images are read when they are needed."""
    path = _existing(path)
    with _naming(path):
        if (capture := find_capture(Path(path))) is None:
            raise InputError("not an RGB-D capture in a format that is read: it needs colour, depth and poses")
        return capture


def load_scene(
    source: Source,
    *,
    up: Up | None = None,
    scale: Scale | None = None,
    instances: PathLike | np.ndarray | None = None,
    vocabulary: Sequence[str] | None = None,
    segment: bool = False,
) -> Scene:
    """A room from a layout, a mesh, a cloud, a scan's folder, a capture, or an array of points.

    Objects that the source does not give are found and named, and the result is cached by content.

    Args:
        up: Such as "y", "-z" or a vector. By default it is found.
        scale: "m", "cm", "mm", "in", "ft", or the metres in one unit. By default it is found.
        instances: A detector's predictions in the ScanNet benchmark's layout, or an array of one id a point.
        vocabulary: The names to choose among.
        segment: Find the objects even if the source has its own.
    """
    return open_scene(source, up=up, scale=scale, instances=instances, vocabulary=vocabulary, segment=segment)[0]


def open_scene(
    source: Source,
    *,
    up: Up | None = None,
    scale: Scale | None = None,
    instances: PathLike | np.ndarray | None = None,
    vocabulary: Sequence[str] | None = None,
    segment: bool = False,
) -> tuple[Scene, Callable[[], Scan | None]]:
    """`load_scene`, and a call that gives its surface without reading it a second time. A layout has none."""
    source = _existing(source)
    if isinstance(instances, str | os.PathLike):
        instances = _existing(instances)
    with _naming(source):
        if isinstance(source, Path) and is_layout(source):
            if segment or any(option is not None for option in (up, scale, instances, vocabulary)):
                raise InputError("a layout has its objects and its frame already; those options are for scans")
            if source.suffix.lower() == ".txt":
                return read_spatiallm(source), lambda: None
            layout = read_json(source)
            return read_roomplan(layout) if is_roomplan(layout) else Scene.from_layout(layout), lambda: None
        return _from_surface(_resolve(source), up, scale, instances, check_vocabulary(vocabulary), segment)


def _from_surface(
    source: Path | Scan | Capture, up: Up | None, scale: Scale | None, instances: Any, names: Any, segment: bool
) -> tuple[Scene, Callable[[], Scan]]:
    surface = cache(lambda: _read(source, up, scale, instances))

    def make() -> tuple[Scene, bool]:
        scan = surface()
        if segment or (instances is None and not scan.instances):
            return find_objects(scan, names), True
        # Named objects are quick to read, and the cache need not hold a copy of every scan of a data set.
        return given_objects(scan, names), not all(one.label for one in scan.instances)

    content: list[Any]
    if isinstance(source, Scan):
        members = [part for one in source.instances for part in vars(one).values()]
        content = [*vars(replace(source, instances=())).values(), *members]
    elif isinstance(source, Capture):
        images: Any = source.files or [
            part for _, picture in source for part in map(np.asarray, vars(picture).values())
        ]
        content = [*images, np.array([frame.world_from_camera for frame in source.frames]), source.up, source.room]
    else:
        content = [*surface_files(source)]
    if isinstance(instances, Path):
        content += [*(file for file, _, _ in mask_rows(instances)), *label_table(instances)]
    elif instances is not None:
        instances = np.asarray(instances)
    return cached_scene(content_key([*METHOD, *content, up, scale, instances, names, segment]), make), surface


def load_scenes(folder: PathLike, scene_ids: Iterable[str], *, instances: PathLike | None = None) -> dict[str, Scene]:
    """The named scans of a folder that holds `<id>.json` layouts, `<id>/` scans or meshes. All must be there.

    `instances` is a folder of a detector's `<id>.txt` predictions, to take in place of the scans' own objects.
    """
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    paths = {path.stem: path for path in folder.iterdir() if path.suffix.lower() in (".ply", ".glb", ".npz")}
    paths |= {path.name: path for path in folder.iterdir() if path.is_dir()}
    paths |= {path.stem: path for path in folder.iterdir() if path.suffix.lower() == ".json"}
    wanted = sorted(set(scene_ids))
    if missing := [name for name in wanted if name not in paths]:
        raise InputError(f"{folder} lacks {len(missing)} of the {len(wanted)} scans needed: {list_some(missing)}")
    return {name: load_scene(paths[name], instances=instances and Path(instances, f"{name}.txt")) for name in wanted}


def read_scan_list(path: PathLike) -> list[str]:
    """Scan names, one a line."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    return [
        name for line in read_text(Path(path)).splitlines() for name in line.partition("#")[0].replace(",", " ").split()
    ]
