"""Which objects and points a frame sees, with its depth deciding what is hidden."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from situ3d.modeling import Scene

from .captures import Picture
from .rendering import pixel_rays
from .scan import transform

MIN_SHARE = 0.005  # Of the picture. A smaller sliver is not worth a word.
_RAYS = 3000
_REACH = 0.08


@dataclass(frozen=True)
class Sighting:
    """An object in a picture: the share that it fills, and the middle [3] of its visible part in the scene's frame."""

    object_id: int
    share: float
    middle: np.ndarray


def surface_points(picture: Picture, world_from_camera: np.ndarray, count: int = _RAYS) -> tuple[np.ndarray, int]:
    """What about `count` evenly spaced pixels show, without those that have no depth; and how many were taken."""
    step = max(1, round((picture.depth.size / count) ** 0.5))
    depth = picture.depth[step // 2 :: step, step // 2 :: step]
    coarse = (picture.intrinsics - np.outer((1, 1, 0), (0, 0, step // 2))) / ((step,), (step,), (1,))
    local = (pixel_rays(coarse, *depth.shape[::-1]) * depth[..., None])[depth > 0]
    return transform(world_from_camera, local), depth.size


def unhidden(points: np.ndarray, picture: Picture, world_from_camera: np.ndarray) -> np.ndarray:
    """Which points lie on the surface that the picture shows."""
    local = transform(np.linalg.inv(world_from_camera), points)
    pixels = np.round(local @ picture.intrinsics[:2].T / np.maximum(local[:, 2:], 1e-6)).astype(int)
    inside = (local[:, 2] > 0) & ((pixels >= 0) & (pixels < picture.depth.shape[::-1])).all(axis=1)
    depth = picture.depth[tuple((pixels * inside[:, None]).T[::-1])]
    return np.asarray(inside & (depth > 0) & (np.abs(depth - local[:, 2]) < 0.04 + 0.02 * depth))


class Visibility:
    """Looks up the object that each of a frame's pixels shows. The scene's objects need their points."""

    def __init__(self, scene: Scene) -> None:
        clouds = {item.id: item.points[:, :3] for item in scene.objects if item.points is not None}
        self._ids = np.array(list(clouds))
        self._owners = np.repeat(np.arange(len(clouds)), [len(cloud) for cloud in clouds.values()])
        self._tree = KDTree(np.vstack([np.empty((0, 3)), *clouds.values()]))

    def objects(self, picture: Picture, world_from_camera: np.ndarray) -> list[Sighting]:
        """The largest first."""
        points, pixels = surface_points(picture, world_from_camera)
        distances, nearest = self._tree.query(points, distance_upper_bound=_REACH)
        points, owners = points[np.isfinite(distances)], self._owners[nearest[np.isfinite(distances)]]
        shares = np.bincount(owners, minlength=len(self._ids)) / pixels
        seen = (index for index in np.argsort(-shares, kind="stable") if shares[index] >= MIN_SHARE)
        return [Sighting(int(self._ids[i]), float(shares[i]), points[owners == i].mean(axis=0)) for i in seen]
