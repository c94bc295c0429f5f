"""Splits a surface into small patches that each lie on one object."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial import KDTree

from ..neighbourhoods import local_planes
from ..scan import Scan

_SAMPLES = 1_000_000
_VOXEL, _MAX_POINTS = 0.03, 250_000
_NEIGHBOURS = 12
_LOOSENESS, _SMALLEST_PATCH, _SMALLEST_ISLAND = 0.0003, 0.02, 0.01  # Square metres.
_COLOR_WEIGHT = 1 / 400


@dataclass(frozen=True, eq=False)
class Patches:
    """Evenly spaced points, each with its unsigned normal, its area and its patch; and the pairs of neighbours."""

    points: np.ndarray
    colors: np.ndarray | None
    normals: np.ndarray
    areas: np.ndarray
    labels: np.ndarray
    pairs: np.ndarray

    def __len__(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    @cached_property
    def members(self) -> list[np.ndarray]:
        return np.split(np.argsort(self.labels, kind="stable"), np.cumsum(np.bincount(self.labels))[:-1])

    @cached_property
    def patch_areas(self) -> np.ndarray:
        return np.bincount(self.labels, self.areas)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of the points' values [N, C] over each patch."""
        weights = sparse.csr_array((self.areas, (self.labels, np.arange(len(self.labels)))))
        return np.asarray(weights @ values / self.patch_areas[:, None])


def thin(points: np.ndarray, colors: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The mean of each voxel. Those of a large scan are larger."""
    side = _VOXEL
    while True:
        cells = np.floor(points / side + 0.5).astype(int)
        keys = np.ravel_multi_index((cells - cells.min(axis=0)).T, np.ptp(cells, axis=0) + 1)
        _, index, counts = np.unique(keys, return_inverse=True, return_counts=True)
        if len(counts) <= _MAX_POINTS:
            break
        side *= 1.25
    # A point's weight fades towards its voxel's sides, so crossing one changes nothing at a stroke.
    weights = (1.001 - 2 * np.abs(points / side - cells)).prod(axis=1)
    means = sparse.csr_array((weights / np.bincount(index, weights)[index], (index, np.arange(len(index)))))
    return means @ points, None if colors is None else means @ colors


def split_into_patches(scan: Scan) -> Patches:
    points, colors = thin(*scan.sample(_SAMPLES))
    distances, neighbours, normals, _ = local_planes(points, _NEIGHBOURS)
    reach = distances[:, -1].clip(0, 2.5 * np.median(distances[:, -1]))
    areas = np.pi * reach**2 / _NEIGHBOURS
    near = distances[:, 1:9] <= np.maximum(reach[:, None], 1e-9)
    first, second = np.nonzero(near)[0], neighbours[:, 1:9][near]
    steps = points[second] - points[first]
    lengths = np.linalg.norm(steps, axis=1) + 1e-9
    off_plane = sum(np.abs((steps * normals[end]).sum(axis=1)) for end in (first, second)) / (2 * lengths)
    costs = 1 - np.abs((normals[first] * normals[second]).sum(axis=1)) + 0.1 * off_plane**2 + 1e-9
    if colors is not None:
        costs += (
            _COLOR_WEIGHT * np.linalg.norm(colors[first] - colors[second], axis=1) * np.minimum(_VOXEL / lengths, 1)
        )
    graph = sparse.coo_array((np.abs(costs), (first, second)), shape=(len(points),) * 2)
    islands = connected_components(graph, directed=False)[1]
    kept = np.bincount(islands, areas)[islands] >= min(_SMALLEST_ISLAND, np.bincount(islands, areas).max())
    labels = _merge_cheap_edges(minimum_spanning_tree(graph).tocoo(), areas)
    pairs = (np.cumsum(kept) - 1)[np.column_stack([first, second])[kept[first]]]
    labels = np.unique(labels[kept], return_inverse=True)[1]
    return Patches(points[kept], None if colors is None else colors[kept], normals[kept], areas[kept], labels, pairs)


def _merge_cheap_edges(tree: sparse.coo_array, areas: np.ndarray) -> np.ndarray:
    """Felzenszwalb and Huttenlocher's rule: join two regions if their border is no stronger than their insides."""
    order = np.argsort(tree.data, kind="stable")
    edges = list(zip(tree.row[order].tolist(), tree.col[order].tolist(), tree.data[order].tolist(), strict=True))
    parents, sizes, limits = list(range(len(areas))), areas.tolist(), (_LOOSENESS / (areas + 1e-12)).tolist()

    def root(node: int) -> int:
        while parents[node] != node:
            parents[node] = node = parents[parents[node]]
        return node

    for absorbing in (False, True):
        left = []
        for edge in edges:
            a, b, cost = root(edge[0]), root(edge[1]), edge[2]
            if min(sizes[a], sizes[b]) < _SMALLEST_PATCH if absorbing else cost <= min(limits[a], limits[b]):
                a, b = (a, b) if sizes[a] > sizes[b] else (b, a)
                parents[b], sizes[a] = a, sizes[a] + sizes[b]
                limits[a] = cost + _LOOSENESS / (sizes[a] + 1e-12)
            else:
                left.append(edge)
        edges = left
    return np.array([root(node) for node in range(len(parents))])
