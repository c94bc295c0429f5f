"""Pictures of a scan from any camera, by ray casting on a CPU."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from situ3d.modeling import InputError

from .neighbourhoods import local_planes
from .scan import Scan, blend

_MAX_VERTICES = 600_000
_BACKGROUND, _PLAIN = 200, 205


@dataclass(frozen=True, eq=False)
class Rendering:
    """`depth` [H, W] is along the optical axis, and 0 where nothing was hit. There `vertices` is -1."""

    color: np.ndarray
    depth: np.ndarray
    vertices: np.ndarray
    points: np.ndarray


def camera_towards(eye: ArrayLike, target: ArrayLike) -> np.ndarray:
    """`world_from_camera` of an upright camera with OpenCV's axes, in a world with Z up."""
    forward = np.subtract(target, eye, dtype=float)
    right = np.cross(forward + np.array([1e-9, 0, 0]), (0, 0, 1))
    axes = np.column_stack([right, np.cross(forward, right), forward])
    return np.vstack([np.column_stack([axes / np.linalg.norm(axes, axis=0), eye]), (0, 0, 0, 1)])


def pinhole(width: int, height: int, degrees: float) -> np.ndarray:
    """The intrinsics of a camera whose view is that wide."""
    focal = width / 2 / math.tan(math.radians(degrees) / 2)
    return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])


def pixel_rays(intrinsics: np.ndarray, width: int, height: int) -> np.ndarray:
    """[H, W, 3] in the camera's frame, each with z = 1."""
    pixels = np.stack([*np.meshgrid(np.arange(width), np.arange(height)), np.ones((height, width))], axis=-1)
    return np.asarray(pixels @ np.linalg.inv(intrinsics).T)


def triangulate(scan: Scan) -> Scan:
    """A cloud as a mesh. Around each point, its Delaunay neighbours in its own plane make a fan of triangles."""
    points, colors = scan.sample(_MAX_VERTICES)
    points, first = np.unique(points, axis=0, return_index=True)
    distances, neighbours, normals, _ = local_planes(points, 15)
    along = np.cross(normals, np.where(np.abs(normals[:, 2:]) < 0.7, (0, 0, 1), (1, 0, 0)))
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    planes, angles = np.stack([along, np.cross(normals, along)], axis=-1), np.arange(36) * math.tau / 36
    longest, faces = 3 * np.median(distances[:, -1]), []
    for own in np.array_split(np.arange(len(points)), len(points) // 5000 + 1):
        # Inverted about the point, the neighbours on their convex hull are its Delaunay neighbours.
        inverted = (points[neighbours[own, 1:]] - points[own, None]) @ planes[own] / distances[own, 1:, None] ** 2
        support = inverted @ (np.cos(angles), np.sin(angles))
        ring, open_side = (
            np.take_along_axis(neighbours[own, 1:], support.argmax(axis=1), 1),
            support.max(1) < 1 / longest,
        )
        fans = np.stack(np.broadcast_arrays(own[:, None], ring, np.roll(ring, 1, axis=1)), axis=-1)
        faces.append(fans[(fans[..., 1] != fans[..., 2]) & ~open_side & ~np.roll(open_side, 1, axis=1)])
    corners = np.sort(np.vstack(faces), axis=1)
    distinct = np.unique(corners @ len(points) ** np.arange(3), return_index=True)[1]
    return Scan(points, None if colors is None else colors[first], corners[distinct])


class Renderer:
    """`mesh` is the scan or, for a cloud, the mesh that stands for it."""

    def __init__(self, scan: Scan) -> None:
        import open3d as o3d

        self.mesh = scan if scan.faces is not None else triangulate(scan)
        if self.mesh.faces is None or not len(self.mesh.faces):
            raise InputError("its points make no surface")
        self._faces, self._origin = self.mesh.faces, self.mesh.points[0].round()  # Embree is single precision.
        self._scene = o3d.t.geometry.RaycastingScene()
        self._scene.add_triangles((self.mesh.points - self._origin).astype(np.float32), self._faces.astype(np.uint32))

    def _rays(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return np.concatenate(np.broadcast_arrays(origins - self._origin, directions), axis=-1, dtype=np.float32)

    def reach(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """How many lengths of each direction lie before the first surface; infinite if there is none."""
        return np.asarray(self._scene.cast_rays(self._rays(origins, directions))["t_hit"].numpy())

    def render(self, world_from_camera: np.ndarray, intrinsics: np.ndarray, width: int, height: int) -> Rendering:
        eye, rays = world_from_camera[:3, 3], pixel_rays(intrinsics, width, height) @ world_from_camera[:3, :3].T
        hits = {name: values.numpy() for name, values in self._scene.cast_rays(self._rays(eye, rays)).items()}
        hit, uv = np.isfinite(hits["t_hit"]), hits["primitive_uvs"]
        depth, corners = np.where(hit, hits["t_hit"], 0), self._faces[np.where(hit, hits["primitive_ids"], 0)]
        weights = np.concatenate([1 - uv.sum(axis=-1, keepdims=True), uv], axis=-1)
        if self.mesh.colors is not None:
            color = blend(self.mesh.colors, corners, weights)
        else:  # Lit from the camera and from above.
            normals = hits["primitive_normals"]
            lit = np.abs((normals * rays).sum(axis=-1)) / np.linalg.norm(rays, axis=-1)
            color = (_PLAIN * (0.3 + 0.55 * lit + 0.3 * np.abs(normals[..., 2])))[..., None]
        color = np.where(hit[..., None], color, [_BACKGROUND] * 3).clip(0, 255).astype(np.uint8)
        vertices = np.take_along_axis(corners, weights.argmax(axis=-1)[..., None], -1)[..., 0]
        return Rendering(color, depth, np.where(hit, vertices, -1), eye + rays * depth[..., None])
