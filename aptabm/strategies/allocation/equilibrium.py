"""`equilibrium`: the solver's strategy, which secures the game's value against any opponent."""

from functools import partial

from aptabm.strategies.allocation.base import Stationary
from aptabm.strategies.allocation.seat import Maker, Seat


def prepare(seat: Seat) -> Maker:
    return partial(Stationary, getattr(seat.match.solve(), seat.side))
