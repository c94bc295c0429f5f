"""Joins patches into a tree of ever larger groups, and picks the groups that are objects.

Two small logistic models decide: whether two groups are one object, and whether a group is a whole object.
"""

import heapq
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.special import expit

from .looks import Looks, embed_regions
from .naming import Namer
from .patches import Patches

_GAP = 0.12  # Patches this close are neighbours, since a scan misses thin parts.
_LAST_JOIN = 0.02
_WORTH_KEEPING = 0.22


def _links(patches: Patches, outwards: np.ndarray, usable: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
    """For each pair of neighbouring patches, sums along their border: nearness, contact, bend, convexity and colour."""
    points, labels = patches.points, patches.labels
    normals = patches.normals * np.sign((patches.normals * outwards[labels]).sum(axis=1, keepdims=True))
    crossing = patches.pairs[labels[patches.pairs[:, 0]] != labels[patches.pairs[:, 1]]]
    some = np.unique(np.floor(points / 0.06 + 0.5).astype(int) @ (10**10, 10**5, 1), return_index=True)[1]
    near = some[KDTree(points[some]).query_pairs(_GAP, output_type="ndarray")]
    a, b = crossing.T
    step = points[b] - points[a]
    step /= np.linalg.norm(step, axis=1, keepdims=True) + 1e-9
    colors = 0 * a if patches.colors is None else np.linalg.norm(patches.colors[a] - patches.colors[b], axis=1) / 30
    bend = 1 - np.abs((patches.normals[a] * patches.normals[b]).sum(axis=1))
    along = np.column_stack([0 * a, 1 + 0 * a, bend, ((normals[b] - normals[a]) * step).sum(axis=1), colors])
    values = np.vstack([along * np.sqrt(patches.areas[a, None]) / 5, np.tile((0.01, 0, 0, 0, 0), (len(near), 1))])
    ends = np.sort(labels[np.vstack([crossing, near])], axis=1)
    kept = (ends[:, 0] != ends[:, 1]) & usable[ends].all(axis=1)
    keys, index = np.unique(ends[kept] @ (len(patches), 1), return_inverse=True)
    sums = (
        sparse.csr_array((np.ones(len(index)), (index, np.arange(len(index)))), (len(keys), len(index))) @ values[kept]
    )
    return {divmod(key, len(patches)): row for key, row in zip(keys.tolist(), sums, strict=True)}


class Tree:
    """Groups are numbered on from the patches, each after its two `children`. Only `usable` patches are joined.

    `judge` takes the features of pairs of groups, and the pairs, to the log odds that each pair is one object.
    """

    def __init__(
        self, patches: Patches, looks: Looks, namer: Namer, usable: np.ndarray,
        judge: Callable[[np.ndarray, np.ndarray, "Tree"], np.ndarray],
    ) -> None:  # fmt: skip
        self.patches, self.looks, self.namer, self.usable = patches, looks, namer, usable
        count, points = len(patches), patches.points
        look = namer.patch_vectors - namer.room_vector * namer.patch_vectors.any(axis=1, keepdims=True)
        means = {
            "look": look,
            "names": np.exp(namer.by_look(namer.patch_vectors)),
            "color": patches.mean(0 * points if patches.colors is None else patches.colors),
            "place": patches.mean(points),
            "facing": patches.mean((patches.normals[:, :, None] * patches.normals[:, None]).reshape(-1, 9)),
        }
        corners = [np.array([end(points[own], axis=0) for own in patches.members]) for end in (np.min, np.max)]
        self._means = {name: np.resize(values, (2 * count, values.shape[1])) for name, values in means.items()}
        self.low, self.high = (np.resize(values, (2 * count, 3)) for values in corners)
        self.areas, self.fit = np.resize(patches.patch_areas, 2 * count), np.zeros(2 * count)
        self.fit[:count] = namer.with_box(np.log(means["names"] + 1e-9), *corners)[1]
        self.children: list[tuple[int, ...]] = [()] * count
        self.joined_at, self.ended_at = np.full(2 * count, 3.0), np.full(2 * count, -5.0)
        self._grow(_links(patches, looks.outwards, usable), judge)

    def _grow(self, links: dict[tuple[int, int], np.ndarray], judge: Callable[..., np.ndarray]) -> None:
        borders: dict[int, dict[int, np.ndarray]] = {group: {} for group in range(len(self.patches))}
        for (a, b), sums in links.items():
            borders[a][b] = borders[b][a] = sums
        queue: list[tuple[float, int, int, float]] = []

        def offer(pairs: list[tuple[int, int]]) -> None:
            if pairs:
                features, fits = self._pair_features(np.array(pairs), np.array([borders[a][b] for a, b in pairs]))
                for odds, pair, fit in zip(judge(features, np.array(pairs), self), pairs, fits, strict=True):
                    heapq.heappush(queue, (-odds, *pair, fit))

        offer(list(links))
        while queue and expit(-queue[0][0]) > _LAST_JOIN:
            cost, a, b, fit = heapq.heappop(queue)
            if a not in borders or b not in borders:
                continue
            new, shares = len(self.children), self.areas[[a, b]] / self.areas[[a, b]].sum()
            self.children.append((a, b))
            for values in self._means.values():
                values[new] = shares @ values[[a, b]]
            self.low[new], self.high[new] = self.low[[a, b]].min(axis=0), self.high[[a, b]].max(axis=0)
            self.areas[new], self.fit[new] = self.areas[[a, b]].sum(), fit
            self.joined_at[new] = self.ended_at[a] = self.ended_at[b] = -cost
            own = borders[new] = {}
            for old in (a, b):
                for other, sums in borders.pop(old).items():
                    if other not in (a, b):
                        del borders[other][old]
                        own[other] = borders[other][new] = own.get(other, 0) + sums
            offer([(new, other) for other in own])

    def _pair_features(self, pairs: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[E, F], and how usual each pair's joint box is."""
        pairs = np.take_along_axis(pairs, np.argsort(self.areas[pairs], axis=1), axis=1)
        (small, large), areas = pairs.T, self.areas[pairs]
        look, names, color, place, facing = (values[pairs].swapaxes(0, 1) for values in self._means.values())
        low, high = self.low[pairs].min(axis=1), self.high[pairs].max(axis=1)
        fit = self.namer.with_box(
            np.log((areas.T[..., None] * names).sum(0) / areas.sum(1)[:, None] + 1e-9), low, high
        )[1]
        near, contact = sums[:, 0], sums[:, 1]
        border = sums[:, 2:] / (contact[:, None] + 0.02)
        volume = (high - low + 0.1).prod(axis=1)
        own_volume, large_volume = (self.high[pairs] - self.low[pairs] + 0.1).prod(axis=2).T
        shared = (self.high[pairs].min(axis=1) - self.low[pairs].max(axis=1) + 0.1).clip(0).prod(axis=1)
        parallel, walls, step = (facing[0] * facing[1]).sum(axis=1), names[..., 0], place[0] - place[1]
        off_plane = np.sqrt(np.einsum("ei,eij,ej->e", step, facing[1].reshape(-1, 3, 3), step).clip(0))
        alike = (look[0] * look[1]).sum(axis=1) / (np.linalg.norm(look, axis=-1).prod(axis=0) + 1e-6)
        features = [
            alike, alike.clip(0) ** 3, np.sqrt(names[0] * names[1]).sum(axis=1),
            np.abs(walls[0] - walls[1]), walls[0] * walls[1], walls[1] * (1 - parallel),
            np.log1p(np.linalg.norm(color[0] - color[1], axis=1) / 20), *border.T,
            np.log(0.1 + contact / np.sqrt(areas[:, 0])), np.log(0.1 + near / np.sqrt(areas[:, 0])),
            parallel, parallel * np.exp(-off_plane / 0.03), np.log(areas[:, 0] + 0.02), np.log(areas[:, 1] + 0.02),
            shared / own_volume, np.log(volume / large_volume), np.log(volume / (own_volume + large_volume)).clip(0),
            (fit - self.fit[large]).clip(-3, 3), self.fit[small].clip(-4), fit.clip(-5),
        ]  # fmt: skip
        return np.column_stack(features), fit

    def add_up(self, values: np.ndarray) -> np.ndarray:
        """From a value for each patch to the sum over each group."""
        totals = np.resize(values, (len(self.children), *values.shape[1:]))
        for group in range(len(values), len(totals)):
            totals[group] = totals[list(self.children[group])].sum(axis=0)
        return totals

    def patches_of(self, group: int) -> list[int]:
        found, waiting = [], [group]
        while waiting:
            one = waiting.pop()
            waiting += self.children[one]
            found += [one] * (not self.children[one])
        return found

    def describe(self) -> tuple[np.ndarray, np.ndarray]:
        """For each group: the log chances of its names, and the features that say whether it is a whole object."""
        count = len(self.children)
        by_look = self.namer.by_look(embed_regions(self.add_up(self.looks.sums)))
        chances, fit = self.namer.with_box(by_look, self.low[:count], self.high[:count])
        joined, ended = expit(self.joined_at[:count]), expit(self.ended_at[:count])
        area, best = np.log(self.areas[:count]), chances.argmax(axis=1)
        features = [
            joined, ended, joined * (1 - ended), (1 - ended) ** 2, area.clip(max=0), area.clip(0), area.clip(max=-2),
            fit.clip(-5), np.exp(chances.max(axis=1)), np.sqrt(self._means["names"][np.arange(count), best]),
            np.linalg.norm(self._means["look"][:count], axis=1),
        ]  # fmt: skip
        return chances, np.column_stack(features)

    def cut(self, chances: np.ndarray) -> list[int]:
        """The groups, none inside another, whose chances of being an object add up to the most."""
        totals, chosen = np.zeros(len(chances)), list[list[int]]()
        for group, children in enumerate(self.children):
            own = chances[group] - _WORTH_KEEPING if children or self.usable[group] else 0
            below = totals[list(children)].sum()
            totals[group] = max(own, below)
            chosen.append([group] if own > below else [one for child in children for one in chosen[child]])
        inner = {child for children in self.children for child in children}
        return [one for group, some in enumerate(chosen) if group not in inner for one in some]
