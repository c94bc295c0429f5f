"""Acc@IoU: the share of axis-aligned 3D boxes that overlap the true one enough."""

from collections.abc import Sequence

import datasets
import evaluate
import numpy as np
from numpy.typing import ArrayLike


def paired_iou(predictions: ArrayLike, references: ArrayLike) -> np.ndarray:
    """For boxes [N, 6] of centre and size: the intersection over union of each pair."""
    a, b = np.asarray(predictions, dtype=float), np.asarray(references, dtype=float)
    if a.shape != b.shape or a.shape[1:] != (6,) or (a[:, 3:] < 0).any() or (b[:, 3:] < 0).any():
        raise ValueError(f"boxes must both be [N, 6] of centre and non-negative size, got {a.shape} and {b.shape}")
    sides = np.minimum((a[:, 3:] + b[:, 3:]) / 2 - np.abs(a[:, :3] - b[:, :3]), np.minimum(a[:, 3:], b[:, 3:]))
    shared = sides.clip(min=0).prod(axis=1)
    return np.asarray(shared / np.maximum(a[:, 3:].prod(axis=1) + b[:, 3:].prod(axis=1) - shared, 1e-12))


def iou_hits(iou: ArrayLike, thresholds: Sequence[float] = (0.25, 0.5)) -> dict[str, np.ndarray]:
    return {f"acc@{limit:g}": np.asarray(iou) >= limit for limit in thresholds}


class BoxAccuracy(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        box = datasets.List(datasets.Value("float64"))
        return evaluate.MetricInfo(
            description="The share of axis-aligned 3D boxes whose IoU with the true box reaches a threshold.",
            citation="",
            inputs_description="predictions, references: [x, y, z, size x, size y, size z] each. thresholds: IoUs.",
            features=datasets.Features(predictions=box, references=box),
        )

    def _compute(self, predictions: ArrayLike, references: ArrayLike, **options: Sequence[float]) -> dict[str, float]:
        return {
            name: float(hits.mean()) for name, hits in iou_hits(paired_iou(predictions, references), **options).items()
        }
