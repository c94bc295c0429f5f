"""Where a person could stand in a scan, and which views from there show it best."""

import math

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from .rendering import Renderer, camera_towards

_EYE_HEIGHT = 1.45
_STEP, _MAX_EYES = 0.35, 300
_BEST_DISTANCE = 2.0


class Viewpoints:
    """`points` are spread over a levelled scan whose floor is at the height `floor`."""

    def __init__(self, renderer: Renderer, points: np.ndarray, floor: float = 0.0) -> None:
        self.renderer = renderer
        low, high = np.quantile(points[:, :2], (0.002, 0.998), axis=0)
        step = max(_STEP, math.sqrt(np.prod(high - low) / (1.5 * _MAX_EYES)))
        lines = (
            np.arange(math.floor(a / step) - 3, math.ceil(b / step) + 4) * step for a, b in zip(low, high, strict=True)
        )
        grid = np.stack(np.meshgrid(*lines, [floor + _EYE_HEIGHT]), axis=-1).reshape(-1, 3)
        free = KDTree(points).query(grid)[0] > 0.25
        down = np.array([[0, 0, -1], [0.08, 0, -1], [-0.08, 0, -1], [0, 0.08, -1], [0, -0.08, -1]])
        indoors = free & np.isfinite(renderer.reach(grid[:, None], down)).any(axis=1)
        # A lone object or a corner has no floor to stand on, and is looked at from all around.
        self.eyes = grid[indoors if indoors.sum() >= 8 else free]

    def _sight(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From each eye to each target: the unit direction, the distance, and whether nothing is in the way."""
        offsets = targets - self.eyes[:, None]
        distances = np.linalg.norm(offsets, axis=-1) + 1e-9
        directions = offsets / distances[..., None]
        return directions, distances, self.renderer.reach(self.eyes[:, None], directions) > distances - 0.08

    def covering(self, targets: np.ndarray, weights: np.ndarray, count: int, degrees: float) -> list[np.ndarray]:
        """Cameras that between them see the targets, the weightier ones several times."""
        directions, distances, seen = self._sight(targets)
        quality = seen * np.exp(-(np.log(distances / _BEST_DISTANCE) ** 2) / 0.5)
        yaws, pitches = np.meshgrid(np.arange(12) * math.pi / 6, np.radians([-45, -25, -5, 15]))
        ahead = np.stack([np.cos(yaws) * np.cos(pitches), np.sin(yaws) * np.cos(pitches), np.sin(pitches)], -1)
        ahead, inside = ahead.reshape(-1, 3), math.cos(math.radians(degrees / 2))
        gains = sparse.vstack([sparse.csr_array((directions @ to > inside) * quality) for to in ahead], format="csr")
        cameras, weights = [], weights.astype(float)
        for _ in range(count):
            heading, eye = divmod(best := int(np.argmax(gains @ weights)), len(self.eyes))
            cameras.append(camera_towards(self.eyes[eye], self.eyes[eye] + ahead[heading]))
            weights *= 1 - 0.6 * gains[[best]].toarray()[0]
        return cameras
