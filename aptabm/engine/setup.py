"""A scenario made ready for either engine, and the batches in which it is run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from hashlib import blake2b
from heapq import merge
from typing import Any, NamedTuple, Protocol

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules import interventions
from aptabm.rules.clocks import NEVER, moment
from aptabm.rules.events import ROUND, SCRIPT
from aptabm.rules.sampling import packed
from aptabm.scenario.distributions import Distribution, Distributions, Kind
from aptabm.scenario.parts import Step
from aptabm.scenario.scenario import Scenario

MIN_BINS, MAX_BINS, MAX_BIN_CELLS = 100, 1024, 10_000_000
STREAMS = {"scan_interval": "intervals", "attack_wait": "waits", "attack_duration": "durations"}
_ORDERS = {
    "scan_interval": interventions.NEW_INTERVALS,
    "attack_wait": interventions.NEW_WAITS,
    "attack_duration": interventions.NEW_DURATIONS,
    "scan": interventions.DO_SCAN,
    "breach": interventions.DO_BREACH,
}


class Players(Protocol):
    """The strategies that an engine is handed."""

    blind: tuple[bool, bool]  # whether the defender and the attacker ignore their observations
    curve_cycles: int  # the most cycles that a learning curve may need; 0 for no curve
    profiles: Mapping[int, Ints]  # position in the script → its devices' new profiles
    allocators: Any  # has `build()`; None without Blotto rounds

    def build(self, rows: Ints, request_scan: Callable[[str], None] | None) -> tuple[Any, Any]:
        """A fresh defender and attacker for devices whose slots hold these rows of the fleet."""


class Batch(NamedTuple):
    """Some replications of the devices `Setup.order[start:stop]`."""

    replications: range
    start: int
    stop: int
    timeline: bool = False  # whether to record the first of them
    max_events: int = 0

    @property
    def width(self) -> int:
        return self.stop - self.start


class Change(NamedTuple):
    """A step of the script, in the terms of a DEVICE record."""

    places: Ints  # in `Setup.order`
    settings: dict[str, Any]
    shapes: dict[str, tuple[Any, ...]]
    profiles: Ints | None
    orders: int


class Setup:
    """What every batch of a run shares."""

    def __init__(self, scenario: Scenario, players: Players) -> None:
        self.scenario, self.players = scenario, players
        self.horizon = scenario.ticks(scenario.horizon)
        self.warmup = scenario.ticks(scenario.warmup)
        linked = scenario.habits.linked
        self.linked_count = int(linked.sum())
        # Linked devices must run together, so they come first. Each part keeps the fleet's order.
        self.order = np.argsort(~linked, kind="stable")
        self.place = np.empty_like(self.order)
        self.place[self.order] = np.arange(len(self.order))
        self._tables: dict[Distribution, Floats] = {}  # keeps alive what streams point to
        self._addresses: dict[int, tuple[Ints, Floats]] = {}
        self.run_key = _keys([str(scenario.seed)])[0]
        self._device_keys: dict[tuple[int, int], Any] = {}
        self._index_arcs()
        self.bin_ticks = self._bin_ticks()
        self.changes = [
            (moment(min(scenario.ticks(step.at), NEVER), SCRIPT), self.change(step))
            for step in scenario.script
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        # Addresses mean nothing in another process, so it makes its own.
        return Setup, (self.scenario, self.players)

    def agenda(self) -> Iterator[tuple[int, Change | None]]:
        """The moment of each scripted change and, as None, of each Blotto round."""
        ticks = range(0)
        if blotto := self.scenario.blotto:
            ticks = range(0, self.horizon, self.scenario.ticks(blotto.round))
        rounds = ((moment(tick, ROUND), None) for tick in ticks)
        return merge(self.changes, rounds, key=lambda item: item[0])

    def change(self, step: Step) -> Change:
        settings, shapes = {}, {}
        for name, value in step.set.items():
            if isinstance(value, Distribution):
                address = self._address(value) if value.values else 0
                second = float(len(value.values) or value.second)
                shapes[STREAMS[name]] = (int(value.kind), value.first, second, address)
            else:
                settings[name] = int(self.ticks(value)) if name.endswith("downtime") else value
        orders = sum(_ORDERS.get(name or "", 0) for name in (*step.set, step.do))
        profiles = self.players.profiles.get(step.position)
        return Change(self.place[step.devices], settings, shapes, profiles, orders)

    def device_keys(self, batch: Batch) -> Any:
        """What sets each device's random streams apart: a hash of its id."""
        part = batch.start, batch.stop
        if part not in self._device_keys:
            ids = self.scenario.fleet.id[self.order[batch.start : batch.stop]]
            self._device_keys[part] = _keys(ids.tolist())
        return self._device_keys[part]

    def ticks(self, times: Any) -> Any:
        ticks = np.minimum(times * float(self.scenario.ticks_per_unit) + 0.5, 2.0**60)
        return np.minimum(ticks.astype(np.int64), NEVER)

    def shape(self, streams: Any, column: Distributions, rows: Ints) -> None:
        """Give STREAM records the distributions of these rows."""
        kind, first = column.kind[rows], column.first[rows]
        streams["kind"], streams["first"], streams["second"] = kind, first, column.second[rows]
        if not column.tables:
            return
        if id(column) not in self._addresses:
            self._addresses[id(column)] = (
                np.array([self._address(table) for table in column.tables]),
                np.array([len(table.values) for table in column.tables], float),
            )
        addresses, sizes = self._addresses[id(column)]
        tabled = kind >= Kind.DISCRETE
        which = first[tabled].astype(np.intp)
        streams["table"][tabled], streams["second"][tabled] = addresses[which], sizes[which]

    def _address(self, table: Distribution) -> int:
        # setdefault, so that two threads end up with the same array
        known = self._tables.get(table)
        return (
            self._tables.setdefault(table, packed(table)) if known is None else known
        ).ctypes.data

    def _bin_ticks(self) -> int:
        devices = len(self.order)
        useful = max(int(self.scenario.expected_events) // (10 * devices), MIN_BINS)
        bins = min(useful, MAX_BINS, max(MAX_BIN_CELLS // devices, 1))
        ticks, unit = -(-self.horizon // bins), self.scenario.ticks_per_unit
        # Whole time units, where they fit, keep regular scans from beating against the bins.
        return ticks if ticks < unit else min(-(-ticks // unit) * unit, self.horizon)

    def _index_arcs(self) -> None:
        """Group the arcs by source. Arc 0 is a dummy, so that every sum has one before it."""
        source, target, rate = self.scenario.links.arcs()
        source, target = self.place[source], self.place[target]
        by_source = np.lexsort((target, source))
        self.arc_offset = np.append(0, (target - source)[by_source]).astype(np.int32)
        self.arc_cumulative = np.append(0.0, np.cumsum(rate[by_source]))
        degree = np.bincount(source, minlength=self.linked_count)
        self.arc_bounds = 1 + np.append(0, np.cumsum(degree))
        self.hop_rate = np.bincount(source, rate, minlength=self.linked_count)


def _keys(texts: list[str]) -> Any:
    hashes = (blake2b(text.encode(errors="surrogatepass"), digest_size=8) for text in texts)
    return np.frombuffer(b"".join([each.digest() for each in hashes]), "<u8")
