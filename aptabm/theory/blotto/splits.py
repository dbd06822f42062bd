"""Single splits of a budget, and the uniform distribution over all of them."""

import math

import numpy as np

from aptabm.arrays import Floats, Ints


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


def certain_marginals(split: Ints) -> Floats:
    """The marginals of always playing this split."""
    marginals = np.zeros((len(split), split.max() + 1))
    marginals[np.arange(len(split)), split] = 1.0
    return marginals


def mean_cpus(marginals: Floats) -> Floats:
    """By device."""
    return marginals @ np.arange(marginals.shape[1])


def log_split_count(cpus: int, devices: int) -> float:
    """ln |Δ|, Δ being all the ways to spend the budget."""
    return max(0.0, math.lgamma(cpus + devices) - math.lgamma(cpus + 1) - math.lgamma(devices))


def random_split(cpus: int, devices: int, draws: np.random.Generator) -> Ints:
    """Uniform over all splits, as a multinomial with uniformly drawn chances is."""
    gaps = draws.standard_exponential(devices)
    return draws.multinomial(cpus, gaps / gaps.sum())


def random_marginal(cpus: int, devices: int) -> Floats:
    """The chances of 0 to `cpus` CPUs on any one device under `random_split`."""
    if devices == 1:
        return certain_marginals(np.array([cpus]))[0]
    left = np.arange(cpus, 0, -1)
    ratios = np.append((devices - 1) / (cpus + devices - 1), left / (left + devices - 2))
    return np.cumprod(ratios)
