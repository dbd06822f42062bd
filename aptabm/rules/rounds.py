"""What a side knows when it splits its CPUs."""

from typing import NamedTuple

from aptabm.arrays import Floats, Ints, Texts


class RoundObservation(NamedTuple):
    """Given to `allocate` before each Blotto round. The arrays are read-only."""

    round: int  # from 0
    now: float
    devices: Texts  # ids, in the order of every other array
    data: Floats
    cpus: int  # this side's budget
    opponent_cpus: int
    last_split: Ints | None  # this side's; None before the first round
    opponent_split: Ints | None  # the opponent's, in the last round
