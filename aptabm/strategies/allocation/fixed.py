"""`fixed`: the same split in every round."""

from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.errors import InputError, Invalid, shown, under
from aptabm.scenario.quantities import whole
from aptabm.strategies.allocation.base import Stationary
from aptabm.strategies.allocation.seat import Maker, Seat
from aptabm.theory.blotto.splits import certain_marginals, even_split


def prepare(seat: Seat, allocation: object = None) -> Maker:
    """`allocation` maps ids to CPUs, and other devices get none. Without it the split is even."""
    with under("allocation"):
        split = (
            even_split(seat.cpus, seat.devices) if allocation is None else _read(seat, allocation)
        )
    return partial(Stationary, Certain(split))


class Certain:
    """The plan of playing one split."""

    def __init__(self, split: Ints) -> None:
        self.split = split

    @cached_property
    def marginals(self) -> Floats:
        return certain_marginals(self.split)

    def sample(self, draws: np.random.Generator) -> Ints:
        return self.split.copy()


def _read(seat: Seat, allocation: object) -> Ints:
    if not isinstance(allocation, Mapping):
        raise Invalid(
            f"expected CPUs by device id, such as {{orders: 4}}, not {shown(allocation)}."
        )
    split = np.zeros(seat.devices, np.int64)
    for device, cpus in allocation.items():
        try:
            split[seat.scenario.row(device)] = whole(cpus, 0, 10**9)
        except InputError as error:
            raise Invalid(str(error), str(device)) from None
    if split.sum() != seat.cpus:
        raise Invalid(
            f"places {split.sum():,} CPUs, but must place all of the {seat.side}'s {seat.cpus:,}."
        )
    return split
