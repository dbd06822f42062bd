"""`proportional`: CPUs follow the data, in every round."""

from functools import partial

from aptabm.strategies.allocation.base import Stationary
from aptabm.strategies.allocation.context import AllocationContext, Maker
from aptabm.theory.blotto.splits import PureStrategy, proportional_split


def prepare(context: AllocationContext) -> Maker:
    return partial(
        Stationary, PureStrategy(proportional_split(context.cpus, context.scenario.fleet.data))
    )
