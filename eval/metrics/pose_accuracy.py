"""Acc@m and Acc@degrees: the share of poses within a distance, and within an angle, of the truth."""

from collections.abc import Sequence

import datasets
import evaluate
import numpy as np
from numpy.typing import ArrayLike


def pose_hits(
    predictions: ArrayLike,
    references: ArrayLike,
    metres: Sequence[float] = (0.5, 1.0),
    degrees: Sequence[float] = (15, 30),
) -> dict[str, np.ndarray]:
    """For poses [N, 3] of x, y and yaw in radians: which are strictly within each threshold."""
    guessed, true = np.asarray(predictions, dtype=float), np.asarray(references, dtype=float)
    if guessed.shape != true.shape or guessed.shape[1:] != (3,):
        raise ValueError(f"poses must both be [N, 3] of x, y and yaw, got {guessed.shape} and {true.shape}")
    error = guessed - true
    distance, turn = np.hypot(error[:, 0], error[:, 1]), np.abs((np.degrees(error[:, 2]) + 180) % 360 - 180)
    return {f"acc@{limit:g}m": distance < limit for limit in metres} | {
        f"acc@{limit:g}deg": turn < limit for limit in degrees
    }


class PoseAccuracy(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        pose = datasets.List(datasets.Value("float64"))
        return evaluate.MetricInfo(
            description="The share of poses within a horizontal distance, and within an angle, of the truth.",
            citation="",
            inputs_description="predictions, references: [x, y, yaw in radians] each. metres, degrees: thresholds.",
            features=datasets.Features(predictions=pose, references=pose),
        )

    def _compute(
        self, predictions: ArrayLike, references: ArrayLike, **thresholds: Sequence[float]
    ) -> dict[str, float]:
        return {name: float(hits.mean()) for name, hits in pose_hits(predictions, references, **thresholds).items()}
