"""From a capture's frames to a coloured mesh, by open3d's TSDF volume."""

import numpy as np
from PIL import Image
from tqdm import tqdm

from situ3d.modeling import InputError

from ..scan import Scan, color_bytes
from .capture import Capture

_FRAMES = 400
_VOXEL = 0.02
_RANGE = 5.0  # Depth cameras are unreliable past this.
_MAX_TRAVEL = 100.0


def fuse(capture: Capture) -> Scan:
    import open3d as o3d

    poses = np.array([frame.world_from_camera for frame in capture.frames])
    travel = np.ptp(poses[:, :3, 3], axis=0)
    if travel.max() > _MAX_TRAVEL:
        raise InputError(f"its cameras are {travel.max():.0f} m apart, past the limit of 100: are the poses in metres?")
    floor_area = float(np.prod(np.sort(travel)[1:] + 3))
    kinds = (o3d.core.float32, o3d.core.uint16, o3d.core.uint16)
    voxel = _VOXEL * max(1, (floor_area / 150) ** 0.5)
    grid = o3d.t.geometry.VoxelBlockGrid(("tsdf", "weight", "color"), kinds, (1, 1, 3), voxel, 8, 10_000)
    frames = capture.spread(int(_FRAMES * max(1, floor_area / 60)))
    start = np.eye(4)  # The grid's coordinates are single precision, so it lies where the cameras are.
    start[:3, 3] = poses[0, :3, 3].round()
    for frame, picture in capture.read(tqdm(frames, "Fusing frames", leave=False, disable=None)):
        if not ((picture.depth > 0) & (picture.depth < _RANGE))[::4, ::4].any():
            continue
        depth = o3d.t.geometry.Image((picture.depth * 1000).clip(0, 65535).round().astype(np.uint16))
        color = o3d.t.geometry.Image(np.array(picture.color.resize(picture.depth.shape[::-1], Image.Resampling.BOX)))
        camera = o3d.core.Tensor(picture.intrinsics)
        rest = (o3d.core.Tensor(np.linalg.inv(frame.world_from_camera) @ start), 1000.0, _RANGE, 4.0)
        grid.integrate(grid.compute_unique_block_coordinates(depth, camera, *rest), depth, color, camera, camera, *rest)
    mesh = grid.extract_triangle_mesh(0.5).to_legacy() if grid.hashmap().size() else None
    if mesh is None or not len(mesh.triangles):
        raise InputError(
            f"its frames show no surface within {_RANGE:g} m; {capture.report() or 'check the depth unit'}"
        )
    # Threads emit the mesh in any order, and the same capture must give the same room.
    points, order, places = np.unique(np.asarray(mesh.vertices), axis=0, return_index=True, return_inverse=True)
    faces = places[np.asarray(mesh.triangles)]
    upwards = -poses[:, :3, 1].mean(axis=0)  # Most cameras are held about upright.
    return Scan(
        points + start[:3, 3],
        color_bytes(np.asarray(mesh.vertex_colors)[order]),
        faces[np.lexsort(faces.T[::-1])],
        up=capture.up,
        scale=1.0,
        likely_up=tuple(upwards / max(np.linalg.norm(upwards), 1e-6)),
        room=capture.room,
        notes=tuple(filter(None, [capture.report()])),
    )
