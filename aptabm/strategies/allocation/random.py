"""`random`: every split of the budget is equally likely."""

from functools import cached_property, partial

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.strategies.allocation.base import Stationary
from aptabm.strategies.allocation.context import AllocationContext, Maker
from aptabm.theory.blotto.splits import random_marginal, random_split


def prepare(context: AllocationContext) -> Maker:
    return partial(Stationary, UniformSplit(context.cpus, context.devices))


class UniformSplit:
    def __init__(self, cpus: int, devices: int) -> None:
        self._cpus, self._devices = cpus, devices

    @cached_property
    def marginals(self) -> Floats:
        row = random_marginal(self._cpus, self._devices)
        return np.broadcast_to(row, (self._devices, len(row)))

    def sample(self, draws: np.random.Generator) -> Ints:
        return random_split(self._cpus, self._devices, draws)
