"""`equilibrium`: the solver's strategy, which secures the game's value against any opponent."""

from functools import partial

from aptabm.strategies.allocation.base import Stationary
from aptabm.strategies.allocation.context import AllocationContext, Maker


def prepare(context: AllocationContext) -> Maker:
    return partial(Stationary, getattr(context.match.solve(), context.side))
