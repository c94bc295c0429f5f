"""What a point's nearest neighbours say about the surface there."""

import numpy as np
from scipy.spatial import KDTree


def local_planes(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each point: the distances to and indices of its `count` nearest (itself first), the unsigned normal of
    their plane, and their roughness, from 0 for a plane to 1 for a line or a ball.
    """
    distances, neighbours = KDTree(points).query(points, min(count, len(points)), workers=-1)
    offsets = points[neighbours]
    offsets -= offsets.mean(axis=1, keepdims=True)
    spreads, axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)
    return distances, neighbours, axes[..., 0], np.sqrt(np.abs(spreads[:, 0]) / np.maximum(spreads[:, 1], 1e-30))
