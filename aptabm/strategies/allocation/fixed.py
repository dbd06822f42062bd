"""`fixed`: the same split in every round."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from aptabm.arrays import Ints
from aptabm.errors import InputError, Invalid, shown, under
from aptabm.scenario.quantities import whole
from aptabm.strategies.allocation.base import Stationary
from aptabm.strategies.allocation.context import AllocationContext, Maker
from aptabm.theory.blotto.splits import PureStrategy, even_split


def prepare(context: AllocationContext, allocation: object) -> Maker:
    """`allocation` maps ids to CPUs, and other devices get none. Without it the split is even."""
    with under("allocation"):
        split = (
            even_split(context.cpus, context.devices)
            if allocation is None
            else _read(context, allocation)
        )
    return partial(Stationary, PureStrategy(split))


def _read(context: AllocationContext, allocation: object) -> Ints:
    if not isinstance(allocation, Mapping):
        raise Invalid(
            f"expected CPUs by device id, such as {{orders: 4}}, not {shown(allocation)}."
        )
    split = np.zeros(context.devices, np.int64)
    for device, cpus in allocation.items():
        try:
            split[context.scenario.row(device)] = whole(cpus, 0, 10**9)
        except InputError as error:
            raise Invalid(str(error), str(device)) from None
    if split.sum() != context.cpus:
        raise Invalid(
            f"places {split.sum():,} CPUs, but must place all of the {context.side}'s "
            f"{context.cpus:,}."
        )
    return split
