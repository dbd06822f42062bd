"""The links of a run, as arcs: one for each direction in which a hop may happen."""

import copy
from dataclasses import replace

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.rules.state import Aiming, Neighbours
from aptabm.scenario.resolved import Links
from aptabm.scenario.scenario import Scenario


class Arcs:
    """Grouped by their source. Devices are given by their places, and only the `included` count."""

    def __init__(self, links: Links, place: Ints, included: Flags) -> None:
        kept = included[links.source] & included[links.target]
        source, target, self.rate = links.take(kept).both_ways()
        self._devices = len(place)
        keys = place[source] * self._devices + place[target]
        order = np.argsort(keys)
        self._keys, self.rate = keys[order], self.rate[order]
        source, target = np.divmod(self._keys, self._devices)
        self.offset = (target - source).astype(np.int32)
        self.bounds = np.searchsorted(source, np.arange(included.sum() + 1))  # of each one's arcs
        self.cumulative = np.empty(len(keys))
        self.total = self._add_up(np.arange(len(self.bounds) - 1))

    def copy(self) -> "Arcs":
        """One whose rates may be changed."""
        other = copy.copy(self)
        other.rate, other.cumulative = self.rate.copy(), self.cumulative.copy()
        return other

    def has(self, source: int, target: int) -> bool:
        key = source * self._devices + target
        return (
            bool(self._keys[self._keys.searchsorted(key) :][:1] == [key])
            if len(self._keys)
            else False
        )

    def set_rate(self, sources: Ints, targets: Ints, rate: float) -> tuple[Ints, Floats]:
        """Returns the distinct sources, and the sum of each one's rates."""
        self.rate[self._keys.searchsorted(sources * self._devices + targets)] = rate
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
    targets = np.repeat(rows, np.diff(arcs.bounds)) + arcs.offset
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
