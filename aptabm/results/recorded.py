"""Users' own metrics: the values that their code records, one per replication."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from aptabm.results.statistics import MORE, Estimate, Moments, estimate, scarcity


class _Series:
    def __init__(self) -> None:
        self._moments, self._total, self._count = Moments(1, 1), 0.0, 0
        self._ends: Counter[float] = Counter()  # how often the least and the greatest value came

    def add(self, value: float) -> None:
        self._moments.add(np.full((1, 1, 1), value))
        self._total, self._count = self._total + value, self._count + 1
        self._ends[value] += 1
        if len(self._ends) > 2:
            del self._ends[sorted(self._ends)[1]]

    def estimate(self, is_signed: bool) -> Estimate:
        count, low, high = self._count, min(self._ends), max(self._ends)
        # Where nearly all values are the same, the few others may be commoner than they seem.
        others = count - np.array([self._ends[high], self._ends[low]])
        unseen = MORE / count * (high - low) * scarcity(others, count)
        stderr = float(self._moments.stderrs(np.ones((1, 1)))[0][0])
        bounds = (-math.inf if is_signed or low < 0 else 0.0), math.inf
        return estimate(self._total / count, stderr, count, unseen.tolist(), bounds)


class Recorded:
    """Each metric counts the replications that recorded it. NaN is as good as no record."""

    def __init__(self) -> None:
        self._series: dict[str, _Series] = defaultdict(_Series)

    def add(self, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            if not math.isnan(value):
                self._series[name].add(value)

    def estimates(self, is_signed: bool = False) -> dict[str, Estimate]:
        return {name: series.estimate(is_signed) for name, series in self._series.items()}

    def counts(self) -> dict[str, int]:
        return {name: series._count for name, series in self._series.items()}
