"""The links of a run, as arcs: one for each direction in which a hop may happen."""

import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.rules.state import Aiming, Neighbours
from aptabm.scenario.resolved import Links
from aptabm.scenario.scenario import Scenario


class Arcs:
    """Grouped by their source. Devices are given by their places, and only the `included` count."""

    def __init__(self, links: Links, place: Ints, included: Flags) -> None:
        if not included.all():
            links = links.take(included[links.source] & included[links.target])
        count = int(included.sum())
        self.bounds = np.zeros(count + 1, np.int64)  # of each device's arcs
        self.rate, targets = np.empty(0), np.empty(0, np.int32)
        if len(links):
            from scipy.sparse import csr_array  # slow to import

            source, target, rate = links.both_ways()
            narrow = place.astype(np.int32)
            matrix = csr_array((rate, (narrow[source], narrow[target])), (count, count))
            self.bounds[:], self.rate, targets = matrix.indptr, matrix.data, matrix.indices
        self.source = np.arange(count, dtype=np.int32).repeat(np.diff(self.bounds))
        self.offset = (targets - self.source).astype(np.int32, copy=False)
        self.total = np.bincount(self.source, self.rate, count).astype(float)
        steps = (self.rate[1:] != self.rate[:-1]) & (self.source[1:] == self.source[:-1])
        self.are_equal = np.bincount(self.source[1:][steps], minlength=count) == 0
        self.cumulative = np.empty(len(targets))  # only where they are not
        if steps.any():
            self._add_up(np.flatnonzero(~self.are_equal))

    @cached_property
    def _keys(self) -> Ints:
        return self.source.astype(np.int64) * (len(self.total) + 1) + self.offset

    def copy(self) -> "Arcs":
        """One whose rates may be changed."""
        other = copy.copy(self)
        other.rate, other.cumulative = self.rate.copy(), self.cumulative.copy()
        return other

    def has(self, source: int, target: int) -> bool:
        return target - source in self.offset[self.bounds[source] : self.bounds[source + 1]]

    def find(self, sources: Ints, targets: Ints) -> Ints:
        return self._keys.searchsorted(sources * len(self.total) + targets)

    def set_rate(self, sources: Ints, targets: Ints, rate: float) -> tuple[Ints, Floats]:
        """Returns the distinct sources, and the sum of each one's rates."""
        self.rate[self.find(sources, targets)] = rate
        sources = np.unique(sources)
        return sources, self._add_up(sources)

    def _add_up(self, sources: Ints) -> Floats:
        first, degree = self.bounds[sources], self.bounds[sources + 1] - self.bounds[sources]
        before = np.cumsum(degree) - degree
        arcs = np.repeat(first - before, degree) + np.arange(degree.sum())
        running = np.append(0.0, np.cumsum(self.rate[arcs]))
        self.cumulative[arcs] = running[1:] - np.repeat(running[before], degree)
        owner = np.repeat(np.arange(len(sources)), degree)
        return np.bincount(owner, self.rate[arcs], len(sources)).astype(float)


def aimed_arcs(scenario: Scenario) -> Arcs:
    """With a rate of 0 where a link is closed. An attacker who aims leaves each row in place."""
    links = replace(scenario.links, hop_rate=np.where(scenario.closed_links, 0.0, 1.0))
    count = len(scenario.fleet)
    return Arcs(links, np.arange(count), np.ones(count, bool))


def new_aiming(scenario: Scenario, arcs: Arcs) -> Aiming:
    data, rows = scenario.fleet.data.copy(), np.arange(len(scenario.fleet))
    targets = arcs.source + arcs.offset
    inward = np.argsort(targets)
    return Aiming(
        scenario.attacker.traits.is_built_in,
        arcs.bounds,
        arcs.offset,
        arcs.rate,
        Neighbours(np.searchsorted(targets[inward], np.arange(len(rows) + 1)), inward),
        data,
        np.argsort(-data),
        np.zeros_like(rows),
        np.full_like(rows, -1),
    )
