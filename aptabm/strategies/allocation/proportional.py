"""`proportional`: CPUs follow the data, in every round."""

from functools import partial

from aptabm.strategies.allocation.base import Stationary
from aptabm.strategies.allocation.context import AllocationContext, Maker
from aptabm.strategies.allocation.fixed import Certain
from aptabm.theory.blotto.splits import proportional_split


def prepare(context: AllocationContext) -> Maker:
    return partial(
        Stationary, Certain(proportional_split(context.cpus, context.scenario.fleet.data))
    )
