"""Figures with 95% intervals. Examples of one scan are not independent, so whole scans are resampled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 2000


class Figure(NamedTuple):
    """In table points: a share or a score times 100. With one scan there is no interval."""

    value: float
    low: float | None
    high: float | None


def _ratio(totals: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.asarray(totals[..., 0] / totals[..., 1])


@dataclass(frozen=True)
class Tally:
    """A metric as statistics of each example, [N, K], and the function from their totals to its value."""

    statistics: np.ndarray
    from_totals: Callable[[np.ndarray], np.ndarray]

    @classmethod
    def mean(cls, values: ArrayLike) -> Self:
        values = np.asarray(values, dtype=float)
        return cls(np.column_stack([values, np.ones_like(values)]), _ratio)

    def among(self, members: ArrayLike) -> Self:
        return replace(self, statistics=self.statistics * np.asarray(members)[:, None])


class Resampler:
    """Every tally is scored on the same draws, so the difference of two has a paired interval."""

    def __init__(self, scan_ids: Sequence[str], seed: int) -> None:
        scans, self._scan_of = np.unique(scan_ids, return_inverse=True)
        drawn = np.random.default_rng(seed).multinomial(len(scans), np.full(len(scans), 1 / len(scans)), _RESAMPLES)
        self._weights = np.vstack([np.ones(len(scans)), drawn])  # First, the scans as they are.

    def _values(self, tally: Tally) -> np.ndarray:
        by_scan = np.zeros((self._weights.shape[1], tally.statistics.shape[1]))
        np.add.at(by_scan, self._scan_of, tally.statistics)
        totals = self._weights @ by_scan
        return np.where(totals.any(axis=1), 100 * tally.from_totals(totals), np.nan)

    def figure(self, tally: Tally, minus: Tally | None = None) -> Figure:
        values = self._values(tally) - (0 if minus is None else self._values(minus))
        if len(set(self._scan_of[tally.statistics.any(axis=1)])) < 2:
            return Figure(float(values[0]), None, None)
        low, high = np.nanpercentile(values[1:], (2.5, 97.5))
        return Figure(float(values[0]), float(low), float(high))
