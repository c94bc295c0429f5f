"""Fits what the readers know of rooms: which way is up, each name's sizes, and which patches make an object.

python -m situ3d.trainers.scan_priors LAYOUTS SCAN_LIST ANNOTATED_SCAN...
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from safetensors.numpy import save_file
from scipy.spatial import KDTree
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from tqdm import tqdm

from situ3d.dataset_builder.words import standard_name
from situ3d.model_cards import SCAN_PRIORS
from situ3d.modeling import Boxes
from situ3d.modeling.boxes import box_iou
from situ3d.modeling.pose import rotate_xy
from situ3d.scans.levelling import up_candidates
from situ3d.scans.loading import load_scan, load_scenes, read_scan_list
from situ3d.scans.priors import load_priors
from situ3d.scans.scan import Scan
from situ3d.scans.segmentation.grouping import Tree
from situ3d.scans.segmentation.looks import embed_names
from situ3d.scans.segmentation.naming import NAMES, Namer, box_shapes
from situ3d.scans.segmentation.objects import Survey
from situ3d.scans.segmentation.structure import floor_and_ceiling
from situ3d.scans.simulation import simulate_cloud

Arrays = dict[str, np.ndarray]
_COMPONENTS = 4


def fit_up(rooms: Sequence[Boxes]) -> Arrays:
    """A one-layer classifier, on a simulated scan of each layout."""
    rng = np.random.default_rng(0)
    clouds = (simulate_cloud(boxes, rng) for boxes in tqdm(rooms, "Simulating scans"))
    candidates = (up_candidates(cloud) for cloud in clouds if len(cloud.points) > 1000)
    level = [
        (profiles, directions[:, 2].argmax()) for directions, profiles in candidates if directions[:, 2].max() > 0.95
    ]
    inputs, targets = (torch.tensor(np.array(column)) for column in zip(*level, strict=True))
    torch.manual_seed(0)
    hidden, out = torch.nn.Linear(inputs.shape[-1], 64), torch.nn.Linear(64, 1, bias=False)
    model = torch.nn.Sequential(torch.nn.Dropout(0.2), hidden, torch.nn.ReLU(), out, torch.nn.Flatten()).double()
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.01, 3000)
    for batch in torch.randint(len(inputs), (3000, 64)):
        noisy = inputs[batch] + 0.1 * torch.randn_like(inputs[batch])
        torch.nn.functional.cross_entropy(model(noisy), targets[batch], label_smoothing=0.01).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    weights = {"up.hidden": hidden.weight, "up.bias": hidden.bias, "up.out": out.weight[0]}
    return {name: values.detach().numpy() for name, values in weights.items()}


def fit_boxes(rooms: Sequence[Boxes]) -> Arrays:
    """A Gaussian mixture for each name, and a last one for any object."""
    rooms = [boxes.moved(0, (0, 0, -boxes.floor_height)) for boxes in rooms]
    shapes = np.vstack([box_shapes(b.centers - b.sizes / 2, b.centers + b.sizes / 2) for b in rooms])
    labels = np.array([standard_name(label) for boxes in rooms for label in boxes.labels])
    groups = [shapes[labels == standard_name(name)] for name in NAMES] + [shapes[labels != "wall"]]
    whiten, mean = np.zeros((5, len(groups), _COMPONENTS, 5)), np.zeros((len(groups), _COMPONENTS, 5))
    weight = np.full((len(groups), _COMPONENTS), -99.0)
    for index, own in enumerate(groups):
        count = int(np.clip(len(own) // 60, 1, _COMPONENTS))
        mixture = GaussianMixture(count, reg_covar=0.015 + 0.2 / (len(own) + 1), random_state=0)
        roots = mixture.fit(own if len(own) >= 5 else groups[-1]).precisions_cholesky_
        whiten[:, index, :count], mean[index, :count] = roots.swapaxes(0, 1), (mixture.means_[:, None] @ roots)[:, 0]
        weight[index, :count] = np.log(mixture.weights_ * np.linalg.det(roots)) - 2.5 * np.log(2 * np.pi)
    counts = np.array([len(own) + 20.0 for own in groups[:-1]] + [100.0])
    return {"box.whiten": whiten, "box.mean": mean, "box.weight": weight, "box.count": counts}


def _logistic(features: np.ndarray, chances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weights and then the bias, for targets that are chances."""
    both = np.concatenate([weights * chances, weights * (1 - chances)]) / weights.mean()
    model = LogisticRegression(C=0.1, max_iter=500).fit(
        np.vstack([features] * 2), np.repeat([1, 0], len(chances)), both
    )
    return np.append(model.coef_[0], model.intercept_)


class Annotated:
    """A survey with the area [patches, instances] that each true object has on each patch. All walls count as one."""

    def __init__(self, scan: Scan, survey: Survey) -> None:
        self.survey, patches = survey, survey.patches
        points, ids = rotate_xy(scan.points - survey.frame.position, -survey.frame.yaw), np.full(len(scan.points), -1)
        for number, one in enumerate(scan.instances, 1):
            ids[one.members] = 0 if one.label == "wall" else number
        ids = ids[KDTree(points).query(patches.points)[1]]
        self.areas = np.zeros((len(patches), len(scan.instances) + 1))
        np.add.at(self.areas, (patches.labels[ids >= 0], ids[ids >= 0]), patches.areas[ids >= 0])
        things = [points[one.members] for one in scan.instances if one.label not in ("wall", "floor", "ceiling")]
        self.centers = np.array([(own.min(axis=0) + own.max(axis=0)) / 2 for own in things])
        self.sizes = np.array([np.ptp(own, axis=0) for own in things])
        self.namer, self.usable = (
            Namer(NAMES, survey.looks, patches.patch_areas),
            ~np.any(floor_and_ceiling(patches), 0),
        )

    def grow(self, weights: np.ndarray | None, rng: np.random.Generator, seen: list[np.ndarray]) -> Tree:
        """A tree by these weights, with some noise, or by the truth. The pairs that it weighs are added to `seen`."""
        areas = list(self.areas)

        def judge(features: np.ndarray, pairs: np.ndarray, tree: Tree) -> np.ndarray:
            areas.extend(areas[a] + areas[b] for a, b in tree.children[len(areas) :])
            first, second = (np.array([areas[group] for group in column]) for column in pairs.T)
            known = np.minimum(first.sum(axis=1), second.sum(axis=1))
            same = (first * second).sum(axis=1) / (first.sum(axis=1) * second.sum(axis=1) + 1e-12)
            # Every object matters alike, however large. A long-lived group is offered again and again.
            size = (first @ self.areas.sum(axis=0) + second @ self.areas.sum(axis=0)) / (first + second + 1e-9).sum(1)
            seen.append(np.column_stack([features, same, np.sqrt(known / (size + 0.3))])[known > 0])
            odds = 8 * same - 4 if weights is None else features @ weights[:-1] + weights[-1]
            return np.asarray(odds + rng.normal(0, 0.3, len(odds)))

        return Tree(self.survey.patches, self.survey.looks, self.namer, self.usable, judge)

    def wholeness(self, tree: Tree) -> np.ndarray:
        low, high, areas = tree.low[: len(tree.children)], tree.high[: len(tree.children)], tree.add_up(self.areas)
        iou = box_iou((low + high)[:, None] / 2, (high - low)[:, None] + 0.02, self.centers, self.sizes).max(axis=1)
        wall = areas[:, 0] / tree.areas[: len(areas)]
        return np.asarray(np.where(wall > 0.7, wall * (areas[:, 0] / 3).clip(0, 1), ((iou - 0.15) / 0.5).clip(0, 1)))


def fit_grouping(scans: Sequence[Annotated]) -> Arrays:
    """The first round joins by the truth, and the next ones learn from the pairs that the model itself meets."""
    rng, weights, seen = np.random.default_rng(0), None, list[np.ndarray]()
    trees = []
    for _ in range(3):
        trees += [(scan, scan.grow(weights, rng, seen)) for scan in scans]
        table = np.vstack(seen)
        weights = _logistic(table[:, :-2], table[:, -2], table[:, -1])
    trees = trees[len(scans) :]
    features = np.vstack([tree.describe()[1] for _, tree in trees])
    whole = np.concatenate([scan.wholeness(tree) for scan, tree in trees])
    assert weights is not None
    return {
        "join": weights,
        "whole": _logistic(3 * features, whole, np.ones(len(whole))) * [*[3] * features.shape[1], 1],
    }


def _store(arrays: Arrays) -> None:
    known = load_priors() if SCAN_PRIORS.is_file() else {}
    save_file({name: np.ascontiguousarray(v, np.float32) for name, v in (known | arrays).items()}, SCAN_PRIORS)
    load_priors.cache_clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layouts", help="a folder of annotated layouts")
    parser.add_argument("scan_list", help="the training scans among them")
    parser.add_argument("scans", nargs="+", help="training scans with instances")
    args = parser.parse_args()
    rooms = [scene.boxes for scene in load_scenes(args.layouts, read_scan_list(args.scan_list)).values()]
    _store(fit_boxes(rooms) | fit_up(rooms) | {"names": embed_names(NAMES)})
    scans = [load_scan(path) for path in args.scans]
    scans += [replace(scan, faces=None) for scan in scans if scan.faces is not None]
    _store(fit_grouping([Annotated(scan, Survey.of(scan)) for scan in scans]))


if __name__ == "__main__":
    main()
