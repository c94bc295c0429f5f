"""A source as a capture and a scene whose objects have points, both in the scene's frame."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from situ3d.modeling import InputError, Scene
from situ3d.modeling.pose import rotate_xy
from situ3d.scans import Capture, Scan, load_scan, load_scene
from situ3d.scans.captures import find_capture
from situ3d.scans.loading import open_scene
from situ3d.scans.reading import find_surface, surface_files
from situ3d.scans.walks import rendered_walk

_SAMPLES = 300_000


def source_name(source: Path) -> str:
    name = source.resolve().name if source.is_dir() else source.stem
    return name.removesuffix("_vh_clean_2").removesuffix("_vert")


def labels_file(source: Path, labels: Path | None) -> Path | None:
    return labels / f"{source_name(source)}.json" if labels and labels.is_dir() else labels


def source_files(source: Path) -> list[Path]:
    capture, surface = find_capture(source), find_surface(source)
    return [*(capture.files if capture else ()), *(surface_files(surface) if surface else ())]


def _with_points(layout: Scene, scan: Scan) -> Scene:
    """Each point goes to the smallest box that holds it."""
    points, colors = scan.sample(_SAMPLES)
    owners, boxes = np.full(len(points), -1), layout.boxes
    for index in np.lexsort((-boxes.sizes.prod(axis=1), ~boxes.structure)):
        local = rotate_xy(points - boxes.centers[index], -boxes.yaws[index])
        owners[(np.abs(local) <= boxes.sizes[index] / 2 + 0.02).all(axis=1)] = index
    cloud = points if colors is None else np.hstack([points, colors])
    return replace(layout, objects=[replace(item, points=cloud[owners == i]) for i, item in enumerate(layout.objects)])


def read_room(source: Path, labels: Path | None, views: int, **reading: Any) -> tuple[Capture, Scene]:
    """A mesh or a cloud with no frames gets a rendered walk. `reading` is `up` and `scale`."""
    capture = find_capture(source)
    if capture is None and find_surface(source) is None:
        raise InputError("neither an RGB-D capture nor a mesh or a cloud to render one from")
    scan: Scan | None
    if labels:
        scan = load_scan(source, **reading)
        scene = _with_points(load_scene(labels), scan)
        scene = replace(scene, source_from_scene=scan.room.get("source_from_scene"))
    else:
        scene, surface = open_scene(source, **reading)
        scan = surface() if capture is None else None
    scene = replace(scene, id=source_name(source))
    if capture is None:
        assert scan is not None
        return rendered_walk(scan, 2 * views), scene
    scene_from_source = np.linalg.inv(np.reshape(scene.source_from_scene or np.eye(4), (4, 4)))
    if not np.isclose(np.linalg.det(scene_from_source), 1):
        raise InputError("a capture's poses and depth are in metres already, so it takes no scale")
    frames = [replace(one, world_from_camera=scene_from_source @ one.world_from_camera) for one in capture.frames]
    return replace(capture, frames=frames), scene
