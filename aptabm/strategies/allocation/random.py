"""`random`: every split of the budget is equally likely."""

from functools import partial

from aptabm.strategies.allocation.base import Stationary
from aptabm.strategies.allocation.context import AllocationContext, Maker
from aptabm.theory.blotto.splits import UniformSplit


def prepare(context: AllocationContext) -> Maker:
    return partial(Stationary, UniformSplit(context.cpus, context.devices))
