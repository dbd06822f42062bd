"""Standard errors and confidence intervals, from values that arrive a block at a time."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats

CONFIDENCE = 0.95
MORE = 3.69  # events: with this mean, a count is 0 one time in forty
ENOUGH = 30  # events, from which the spread can be trusted
_BLOCK = 1024  # replications that are summed together, however they arrived


class Estimate(NamedTuple):
    """A value over all replications with its 95% interval. None stands for undefined."""

    mean: float | None = None
    stderr: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    theory: float | None = None
    # Percentiles of the replications' own values.
    p50: float | None = None
    p95: float | None = None
    p99: float | None = None

    @property
    def reach(self) -> float:
        """How far the interval goes from the mean, on its longer side."""
        if self.mean is None or self.ci_low is None or self.ci_high is None:
            return math.inf
        return max(self.mean - self.ci_low, self.ci_high - self.mean)


def estimate(
    mean: float,
    stderr: float,
    count: float,
    unseen: tuple[float, float] = (0.0, 0.0),
    bounds: tuple[float, float] = (-math.inf, math.inf),
) -> Estimate:
    """Student's interval, widened below and above by what the replications may not have seen."""
    if math.isnan(mean):
        return Estimate()
    mean = min(max(mean, bounds[0]), bounds[1])
    if count < 2:
        return Estimate(mean)
    reach = student(count) * stderr
    below, above = math.hypot(reach, unseen[0]), math.hypot(reach, unseen[1])
    return Estimate(mean, stderr, max(mean - below, bounds[0]), min(mean + above, bounds[1]))


@lru_cache(maxsize=64)
def student(count: float) -> float:
    """How many standard errors Student's interval reaches, from this many values."""
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, (1 + CONFIDENCE) / 2))


def scarcity(seen: Floats, replications: int) -> Floats:
    """From 1, for what no replication showed, to 0 for what enough of them did."""
    return np.maximum(1 - seen / min(ENOUGH, replications / 2), 0.0)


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
    """The spread of several quantities, each made of a few parts, in constant memory."""

    def __init__(self, quantities: int, parts: int) -> None:
        self._origin = np.full((quantities, parts, 1), np.nan)  # early values, to keep precision
        self._products = np.zeros((quantities, parts + 1, parts + 1))  # of 1 and the parts
        self._waiting = np.empty((quantities, parts, 0))

    def add(self, values: Floats) -> None:
        """Take in quantities × parts × replications. A replication with a NaN is left out."""
        self._waiting = np.concatenate([self._waiting, values], axis=2)
        while self._waiting.shape[2] >= _BLOCK:
            self.add_block(self._waiting[:, :, :_BLOCK])
            self._waiting = self._waiting[:, :, _BLOCK:]

    def add_block(self, values: Floats) -> None:
        """The same, keeping nothing back. Blocks must not depend on how the work was split."""
        self._products = self._with(values)

    @np.errstate(invalid="ignore", divide="ignore")
    def stderrs(self, slopes: Floats) -> tuple[Floats, Floats]:
        """Each quantity's standard error, with its parts weighted by `slopes`, and its count."""
        products = self._with(self._waiting) if self._waiting.size else self._products
        count, sums = products[:, :1, :1], products[:, :1, 1:]
        covariance = (products[:, 1:, 1:] - sums * sums.transpose(0, 2, 1) / count) / (count - 1)
        variance = (slopes[..., None] * covariance * slopes[..., None, :]).sum(axis=(-2, -1))
        return np.sqrt(np.maximum(variance, 0) / count[:, 0, 0]), count[:, 0, 0]

    def _with(self, values: Floats) -> Floats:
        """The sums of products, with those of these replications added."""
        defined: Any = ~np.isnan(values).any(axis=1, keepdims=True)
        first = values[np.arange(len(values)), :, defined[:, 0].argmax(axis=1)][:, :, None]
        is_new = np.isnan(self._origin) & defined.any(axis=2, keepdims=True)
        self._origin = np.where(is_new, first, self._origin)
        terms = np.concatenate([defined, np.where(defined, values - self._origin, 0.0)], axis=1)
        return self._products + (terms[:, :, None] * terms[:, None, :]).sum(axis=3)
