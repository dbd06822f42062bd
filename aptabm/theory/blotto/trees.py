"""Mixed strategies that divide the budget down a tree whose leaves are the devices.

Vertices 0 to D − 1 are the D devices. Each later vertex is a fork, which divides its CPUs among
its children, and the last is the root. A *division* is one way for a fork to do so. Payoffs add
over devices, so chances for the divisions can match any mixed strategy.
"""

import heapq
from collections.abc import Callable
from typing import Any

import numpy as np

from aptabm.arrays import Floats, Ints

Forks = list[list[int]]  # each fork's children


def huffman_forks(sizes: Ints) -> Forks:
    """Join the two smallest parts until three are left, which keeps the divisions few."""
    forks: Forks = []
    parts = sorted((size, device) for device, size in enumerate(sizes))
    while len(parts) > 3:
        (size, left), (other, right) = heapq.heappop(parts), heapq.heappop(parts)
        heapq.heappush(parts, (size + other, len(sizes) + len(forks)))
        forks.append([left, right])
    return [*forks, [vertex for _, vertex in sorted(parts)]]


class SplitTree:
    """The splits of `cpus` within the devices' `caps`. A vertex gets from `low` to `high` CPUs.

    If the devices' `means` are given, each fork is kept near its own mean. Many devices can offset
    each other, so a fork seldom needs more leeway than its widest device, and its share of what it
    takes to offset the widest of all.
    """

    def __init__(self, forks: Forks, caps: Ints, cpus: int, means: Floats | None = None) -> None:
        self.devices, self.root, self.cpus = len(caps), len(caps) + len(forks) - 1, cpus
        self.forks = dict(enumerate(forks, self.devices))
        low, high = np.zeros(self.root + 1, np.int64), self._gathered(caps, np.sum)
        if means is not None:
            centres = self._gathered(means, np.sum)
            leeway = self._gathered(caps, np.max) + caps.max() * high / high[-1]
            low, high = np.maximum(low, centres - leeway), np.minimum(high, centres + leeway + 1)
            low, high = low.astype(np.int64), high.astype(np.int64)
        low[-1] = high[-1] = cpus
        # Drop the levels that the children cannot make up, then those that the parent cannot give.
        for fork, children in self.forks.items():
            low[fork] = max(low[fork], low[children].sum())
            high[fork] = min(high[fork], high[children].sum())
        for fork, children in reversed(self.forks.items()):
            least, most = low[children], high[children]
            low[children] = np.maximum(least, low[fork] - most.sum() + most)
            high[children] = np.minimum(most, high[fork] - least.sum() + least)
        self.low, self.high, self.sizes = low, high, high - low + 1

    def _gathered(self, values: Ints | Floats, combine: Callable[[Any], Any]) -> Any:
        """A value for every vertex, from those of the devices."""
        gathered = np.pad(values, (0, len(self.forks)))
        for fork, children in self.forks.items():
            gathered[fork] = combine(gathered[children])
        return gathered

    def levels(self, vertex: int) -> Ints:
        return np.arange(self.low[vertex], self.high[vertex] + 1)

    def divisions(self, fork: int) -> Ints:
        """A column per division: the fork's CPUs, in rising order, and then each child's."""
        *others, last = self.forks[fork]
        total, *parts = np.ix_(*map(self.levels, (fork, *others)))
        rest = total - sum(parts)
        fits = (self.low[last] <= rest) & (rest <= self.high[last])
        return np.array([each[fits] for each in np.broadcast_arrays(total, *parts, rest)], np.int32)


class TreeForm:
    """From the root down, each fork draws a division of its CPUs in proportion to `weights`."""

    def __init__(self, tree: SplitTree, weights: list[Floats]) -> None:
        self._tree, self._tables = tree, []
        chances = np.zeros((tree.root + 1, tree.cpus + 1))
        chances[-1, -1] = 1.0
        for (fork, children), weight in zip(
            reversed(tree.forks.items()), weights[::-1], strict=True
        ):
            divisions = tree.divisions(fork)
            total, parts = divisions[0], divisions[1:]
            given_total = weight / np.bincount(total, weight)[total]
            for child, part in zip(children, parts, strict=True):
                chances[child] = np.bincount(
                    part, given_total * chances[fork, total], tree.cpus + 1
                )
            starts = np.searchsorted(total, np.arange(tree.high[fork] + 2))
            self._tables.append((fork, children, starts, given_total.cumsum(), parts.T))
        self.marginals: Floats = chances[
            : tree.devices, : tree.high[: tree.devices].max() + 1
        ].copy()

    def sample(self, draws: np.random.Generator) -> Ints:
        tree = self._tree
        cpus = np.full(tree.root + 1, tree.cpus)
        for fork, children, starts, thresholds, parts in self._tables:
            total = cpus[fork]
            # The chances for each lower total have added 1 to the thresholds.
            drawn = total - tree.low[fork] + draws.random()
            first, last = starts[total], starts[total + 1] - 1
            cpus[children] = parts[first + thresholds[first:last].searchsorted(drawn)]
        return cpus[: tree.devices]
