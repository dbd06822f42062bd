"""Single splits of a budget, and the simplest strategies."""

import math
from functools import cached_property
from typing import Protocol

import numpy as np

from aptabm.arrays import Floats, Ints


class MixedStrategy(Protocol):
    """A distribution over splits."""

    @property
    def marginals(self) -> Floats:
        """The chances of 0, 1, 2, … CPUs, a row per device."""

    def sample(self, draws: np.random.Generator) -> Ints: ...


class PureStrategy:
    """Always the same split."""

    def __init__(self, split: Ints) -> None:
        self._split = split

    @cached_property
    def marginals(self) -> Floats:
        return 1.0 * (self._split[:, None] == np.arange(self._split.max() + 1))

    def sample(self, draws: np.random.Generator) -> Ints:
        return self._split.copy()


class UniformSplit:
    """Every split of the budget is equally likely."""

    def __init__(self, cpus: int, devices: int) -> None:
        self._cpus, self._devices = cpus, devices

    @cached_property
    def marginals(self) -> Floats:
        cpus, devices = self._cpus, self._devices
        if devices == 1:
            return PureStrategy(np.array([cpus])).marginals
        left = np.arange(cpus, 0, -1)
        ratios = np.append((devices - 1) / (cpus + devices - 1), left / (left + devices - 2))
        return np.broadcast_to(np.cumprod(ratios), (devices, cpus + 1))

    def sample(self, draws: np.random.Generator) -> Ints:
        # A multinomial whose chances are drawn uniformly is uniform over all splits.
        weights = draws.standard_exponential(self._devices)
        return draws.multinomial(self._cpus, weights / weights.sum())


def even_split(cpus: int, devices: int) -> Ints:
    """The first devices take the remainder."""
    split = np.full(devices, cpus // devices)
    split[: cpus % devices] += 1
    return split


def topped_up(split: Ints, cpus: int) -> Ints:
    """The split with the rest of the budget spread evenly."""
    return split + even_split(cpus - int(split.sum()), len(split))


def proportional_split(cpus: int, data: Floats) -> Ints:
    """In proportion to the data, by largest remainders."""
    quotas = cpus * (data / data.sum())
    split = quotas.astype(np.int64)
    split[np.argsort(split - quotas, kind="stable")[: cpus - split.sum()]] += 1
    return split


def mean_cpus(marginals: Floats) -> Floats:
    """The mean number of CPUs on each device."""
    return marginals @ np.arange(marginals.shape[1])


def log_split_count(cpus: int, devices: int) -> float:
    """The logarithm of the number of ways to spend the budget."""
    return max(0.0, math.lgamma(cpus + devices) - math.lgamma(cpus + 1) - math.lgamma(devices))
