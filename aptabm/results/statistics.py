"""Means and confidence intervals, from values that arrive a block at a time."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from aptabm.arrays import Floats

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    """A mean over replications with its 95% Student interval. None stands for undefined."""

    mean: float | None = None
    stderr: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    theory: float | None = None


def running_sum(total: Floats, values: Floats) -> Floats:
    """`total` plus each entry along the first axis of `values`, strictly in turn.

    NumPy's `sum` adds in pairs, so its last digit would show how the work had been split.
    """
    if len(values) * 64 < total.size:
        for row in values:
            total = total + row
        return total
    return np.add.accumulate(np.concatenate([total[np.newaxis], values]))[-1]


class Moments:
    """The mean and spread of several quantities at once, leaving out NaN, in constant memory."""

    def __init__(self, quantities: int) -> None:
        self._origin = np.full(quantities, np.nan)  # each one's first value, to keep precision
        self._sums = np.zeros((3, quantities))

    def add(self, values: Floats) -> None:
        """Take in replications × quantities."""
        defined = ~np.isnan(values)
        first = values[defined.argmax(axis=0), np.arange(values.shape[1])]
        self._origin = np.where(np.isnan(self._origin), first, self._origin)
        offsets = np.where(defined, values - self._origin, 0.0)
        self._sums = running_sum(self._sums, np.stack([defined, offsets, offsets**2], axis=1))

    def estimates(self) -> list[Estimate]:
        estimates = []
        for origin, count, total, squares in np.vstack([self._origin, self._sums]).T.tolist():
            mean = origin + total / count if count else None
            if mean is None or count < 2:
                estimates.append(Estimate(mean))
                continue
            stderr = math.sqrt(max(squares - total**2 / count, 0.0) / (count - 1) / count)
            reach = _student(count - 1) * stderr
            estimates.append(Estimate(mean, stderr, mean - reach, mean + reach))
        return estimates


@lru_cache(maxsize=64)
def _student(freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))
