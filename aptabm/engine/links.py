"""The links of a run, as arcs: one for each direction in which a hop may happen."""

import copy

import numpy as np

from aptabm.arrays import Flags, Ints
from aptabm.scenario.parts import Links


class Arcs:
    """Grouped by their source. Devices are given by their places, and only the `included` count."""

    def __init__(self, links: Links, place: Ints, included: Flags) -> None:
        kept = included[links.source] & included[links.target]
        source, target = place[links.source[kept]], place[links.target[kept]]
        rate = links.hop_rate[kept]
        if not links.directed:
            source, target = np.append(source, target), np.append(target, source)
            rate = np.append(rate, rate)
        order = np.lexsort((target, source))
        source, self.rate = source[order], rate[order]
        self.offset = (target[order] - source).astype(np.int32)
        degree = np.bincount(source, minlength=int(included.sum()))
        self.bounds = np.append(0, np.cumsum(degree))  # of each device's arcs
        running = np.append(0.0, np.cumsum(self.rate))
        self.cumulative = running[1:] - running[self.bounds[source]]
        self.total = np.bincount(source, self.rate, len(degree))

    def copy(self) -> "Arcs":
        """One whose rates may be changed."""
        other = copy.copy(self)
        other.rate, other.cumulative = self.rate.copy(), self.cumulative.copy()
        return other

    def find(self, source: int, target: int) -> int | None:
        first, last = self.bounds[source : source + 2]
        found = np.flatnonzero(self.offset[first:last] == target - source)
        return int(first + found[0]) if len(found) else None

    def set_rate(self, source: int, arc: int, rate: float) -> float:
        """Returns the sum of the source's rates."""
        first, last = self.bounds[source : source + 2]
        self.rate[arc] = rate
        self.cumulative[first:last] = np.cumsum(self.rate[first:last])
        return float(self.cumulative[last - 1])
