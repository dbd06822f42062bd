"""`proportional`: CPUs follow the data, in every round."""

from functools import partial

from aptabm.strategies.allocation.base import Stationary
from aptabm.strategies.allocation.fixed import Certain
from aptabm.strategies.allocation.seat import Maker, Seat
from aptabm.theory.blotto.splits import proportional_split


def prepare(seat: Seat) -> Maker:
    return partial(Stationary, Certain(proportional_split(seat.cpus, seat.scenario.fleet.data)))
