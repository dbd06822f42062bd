"""What a side knows when it splits its CPUs, and what makes a split playable."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints, Texts
from aptabm.errors import StrategyError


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
    links: Ints  # a row for each link: the places of its source and its target


def checked_split(answer: Any, seen: RoundObservation) -> Ints:
    """A strategy's answer as a read-only array. It may be a sequence, or a mapping from ids."""
    if isinstance(answer, Mapping):
        if unknown := answer.keys() - set(seen.devices):
            raise StrategyError(f"gave CPUs to {unknown.pop()!r}, which is not a device")
        answer = [answer.get(device, 0) for device in seen.devices]
    given = np.asarray(answer)
    if given.shape != seen.data.shape or given.dtype.kind not in "iuf":
        raise StrategyError(f"returned {answer!r:.60}, not {len(seen.data)} numbers of CPUs")
    playable = given >= 0
    if given.dtype.kind == "f":
        playable &= given == np.floor(given)
    if not playable.all():
        place = int(playable.argmin())
        raise StrategyError(f"gave device {seen.devices[place]!r} {given[place]} CPUs")
    if (spent := given.sum(dtype=float)) != seen.cpus:
        raise StrategyError(f"spent {spent:g} CPUs, but must spend exactly its {seen.cpus}")
    split = given.astype(np.int64)
    split.flags.writeable = False
    return split
