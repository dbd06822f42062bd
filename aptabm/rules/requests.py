"""What strategies ask of other devices. It is done as soon as the event under way is over."""

from typing import NamedTuple

import numpy as np

from aptabm.arrays import Ints
from aptabm.rules.jit import tuple_method

# What a device can be told, as bits: to act, or that some of its settings are new.
DO_SCAN, DO_BREACH, DO_LAUNCH, DO_AIM = 1, 2, 4, 8
NEW_INTERVALS, NEW_WAITS, NEW_DURATIONS, NEW_LINKS = 16, 32, 64, 128
CALLED = 256  # to see whether its turn in a queue has come
TAKEN = 512  # to have the attacker hear that it has fallen


class Requests(NamedTuple):
    """First come, first served. A device is in the queue once, with all that was asked of it."""

    orders: Ints  # by row
    rows: Ints  # a ring
    ends: Ints  # how many have been taken from it, and how many added

    def add(self, row: int, order: int) -> None:
        if not self.orders[row]:
            self.rows[self.ends[1] % len(self.rows)] = row
            self.ends[1] += 1
        self.orders[row] |= order

    def pending(self) -> bool:
        return self.ends[0] < self.ends[1]

    def take(self) -> tuple[int, int]:
        row = self.rows[self.ends[0] % len(self.rows)]
        orders, self.orders[row] = self.orders[row], 0
        self.ends[0] += 1
        return row, orders


def new_requests(devices: int) -> Requests:
    return Requests(*(np.zeros(size, np.int64) for size in (devices, devices, 2)))


tuple_method("add", 2)
tuple_method("pending", 0)
tuple_method("take", 0)
