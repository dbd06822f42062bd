"""A scenario once it is resolved. Every time is in time units, and `never` is infinite."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, Literal, get_args

import numpy as np

from aptabm.arrays import Flags, Floats, Ints, Texts
from aptabm.scenario import clock, quantities
from aptabm.scenario.calendar import ALWAYS, WEEK, Hours
from aptabm.scenario.distributions import Distribution, Distributions
from aptabm.scenario.fields import RANDOM_FIELDS, Fields
from aptabm.scenario.registry import Traits, traits_of

Sight = Literal["every_scan", "evictions", "last_scan", "nothing"]
Phase = Literal["zero", "random"]
Weighting = Literal["outcome", "cumulative", "tversky_kahneman"]

SIGHTS: tuple[str, ...] = get_args(Sight)
PHASES: tuple[str, ...] = get_args(Phase)
EVERY_SCAN, EVICTIONS, LAST_SCAN, NOTHING = range(len(SIGHTS))
DEFAULT_GRID = 10  # M and N
NEVER = Distributions.fixed(np.array([np.inf]))


@dataclass(frozen=True, eq=False)
class Fleet(Fields[Distributions, Floats, Floats]):
    """The devices, one column per field, with every default filled in."""

    id: Texts
    name: Texts  # labels the pictures; the id where none was given
    type: Texts  # empty where none was given
    early_follows: Flags  # early_detection was not written, so it follows a scripted detection
    is_entry: Flags  # it is attacked from outside
    extra: Mapping[str, Texts] = field(default_factory=dict)  # an inventory's other columns

    def __len__(self) -> int:
        return len(self.id)

    def at_entries(self, waits: Distributions) -> Distributions:
        """These waits, but `never` where no attack comes from outside."""
        return waits if self.is_entry.all() else waits.put(~self.is_entry, NEVER)

    def take(self, rows: Ints) -> Fleet:
        """These devices alone, without the extra columns."""
        names = (column.name for column in fields(self) if column.name != "extra")
        return Fleet(**{name: getattr(self, name).take(rows) for name in names})


@dataclass(frozen=True, eq=False)
class Links:
    """Distinct links between distinct devices, as rows of the fleet. Each is listed once."""

    source: Ints
    target: Ints
    hop_rate: Floats
    directed: bool = False

    def __len__(self) -> int:
        return len(self.source)

    def take(self, rows: Ints | Flags) -> Links:
        return Links(self.source[rows], self.target[rows], self.hop_rate[rows], self.directed)

    @cached_property
    def pairs(self) -> Ints:
        """Each link's source and target, read-only."""
        pairs = np.column_stack([self.source, self.target])
        pairs.flags.writeable = False
        return pairs

    def both_ways(self) -> tuple[Ints, Ints, Floats]:
        """Source, target and rate of every direction in which a link leads."""
        source, target, rate = self.source, self.target, self.hop_rate
        if self.directed:
            return source, target, rate
        return np.append(source, target), np.append(target, source), np.append(rate, rate)

    def arcs(self) -> tuple[Ints, Ints, Floats]:
        """As `both_ways`, for the links along which a hop can happen."""
        return self.take(self.hop_rate > 0).both_ways()

    def reached(self, starts: Flags) -> Flags:
        """The devices that hops can reach from these, which are included."""
        return self.steps_from(starts) < np.inf

    def steps_from(self, starts: Flags) -> Floats:
        """The fewest hops that lead to each device from one of these."""
        source, target, rate = self.arcs()
        if not len(source) or starts.all() or not starts.any():
            return np.where(starts, 0.0, np.inf)
        from scipy.sparse import coo_array, csgraph

        graph = coo_array((rate, (source, target)), (len(starts), len(starts))).tocsr()
        return csgraph.dijkstra(graph, indices=starts.nonzero()[0], unweighted=True, min_only=True)

    def groups(self, devices: int) -> Ints:
        """A number for each device, shared by those that hops connect."""
        live = self.hop_rate > 0
        if not live.any():
            return np.arange(devices)
        if devices not in self._groups:
            from scipy.sparse import coo_array, csgraph

            ends = self.source[live], self.target[live]
            graph = coo_array((live[live], ends), (devices, devices))
            self._groups[devices] = csgraph.connected_components(graph)[1]
            self._groups[devices].flags.writeable = False
        return self._groups[devices]

    @cached_property
    def _groups(self) -> dict[int, Ints]:
        """The horizon, the closed forms and the intervals all ask for them."""
        return {}


@dataclass(frozen=True)
class WorkPool:
    """The scanners, or the responders."""

    count: int
    hours: Hours = ALWAYS  # when work may start
    isolate: bool = False  # a device goes offline as soon as its case opens

    @property
    def share_open(self) -> float:
        return sum(last - first for first, last in self.hours) / WEEK


@dataclass(frozen=True, eq=False)
class Asset:
    id: str
    devices: Ints  # ascending rows of the fleet
    needs: int  # how many of them the attacker must hold at once


@dataclass(frozen=True, eq=False)
class Step:
    """One entry of the script."""

    at: float
    devices: Ints  # ascending rows of the fleet
    set: Mapping[str, Distribution | float]
    do: Literal["scan", "breach"] | None
    position: int  # in the script as written, for messages
    links: Ints | None = None  # those that get a new `hop_rate`; `devices` are then their ends
    hop_rate: float = 0.0

    def comes_by(self, horizon: float) -> bool:
        """A run stops after the scans of its last instant."""
        return self.at < horizon or (self.at == horizon and self.do == "scan")


@dataclass(frozen=True)
class Player:
    """A side in the timing game. `phase` and `sees` are None where they were not written."""

    role: str  # defender or attacker
    strategy: Any  # a name, or a user's object
    alpha: float = 1.0
    weighting: Weighting | Callable[[float], float] = "outcome"
    grid: int | None = None  # None leaves it to the strategy
    phase: Phase | Mapping[Phase, list[str]] | None = None  # a mapping lists ids under each
    sees: Sight | Mapping[Sight, list[str]] | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)  # the other keys, unchecked

    @property
    def traits(self) -> Traits:
        return traits_of(self.role, self.strategy)


@dataclass(frozen=True)
class Allocator:
    """A side in the Blotto rounds."""

    role: ClassVar[str] = "allocator"
    cpus: int
    strategy: Any = "equilibrium"  # a name, or a user's object
    parameters: Mapping[str, Any] = field(default_factory=dict)  # the other keys, unchecked

    @property
    def traits(self) -> Traits:
        return traits_of(self.role, self.strategy)


@dataclass(frozen=True)
class Blotto:
    mode: Literal["contest", "race"]
    round: float
    defender: Allocator
    attacker: Allocator
    time_limit: float = 60.0  # seconds that the solver may take


@dataclass(frozen=True, eq=False)
class Conditions:
    """What each player sees and how it starts, per device, with the defaults resolved."""

    sees: Ints  # EVERY_SCAN, EVICTIONS, LAST_SCAN or NOTHING
    defender_random_phase: Flags
    attacker_random_phase: Flags
    linked: Flags  # a hop can leave or reach the device


class ResolvedScenario:
    """What a scenario holds. `Scenario` adds loading, changing and saving."""

    name: str
    time_unit: float  # in seconds
    ticks_per_unit: int
    horizon: float
    warmup: float
    settling_time: float  # until the long run begins, roughly; 0 where a horizon is written
    replications: int
    adds_replications: bool  # none were written, so a run may need more
    seed: int
    fleet: Fleet
    data_unit: str  # "GB" if any `data` was written with a unit; otherwise empty
    links: Links
    widest_links: Links  # each at the highest rate that it has at any time
    spreading_links: Links  # the same, with aimed launches counted as hops; it only sizes runs
    spreading: Flags  # the devices that a hop or an aimed launch can leave or reach
    closed_links: Flags  # by a `hop_rate` of 0 of their own, at first
    start: datetime | None
    scanners: WorkPool | None
    responders: WorkPool | None
    assets: tuple[Asset, ...]
    defender: Player
    attacker: Player
    script: tuple[Step, ...]  # by time, then as written
    late_steps: int  # left out of the script, because the run ends before them
    blotto: Blotto | None
    conditions: Conditions
    notes: tuple[str, ...]  # what reading the inputs found worth telling
    expected_events: float  # in one replication, roughly

    @property
    def day(self) -> float:
        """One day, in time units."""
        return quantities.DAY / self.time_unit

    @property
    def is_contest(self) -> bool:
        """Whether Blotto rounds alone decide who holds what, with no scans or attacks."""
        return self.blotto is not None and self.blotto.mode == "contest"

    @property
    def has_pools(self) -> bool:
        return bool(self.scanners or self.responders)

    def ticks(self, time: float) -> int:
        """A time in time units as whole ticks, exactly."""
        return clock.to_ticks(time, self.ticks_per_unit)

    def duration(self, text: object) -> float:
        """A duration such as `6h`, in time units."""
        return quantities.duration(text, self.time_unit)

    def uses(self, field: str) -> bool:
        """Whether any device has, or is given by the script, a value above 0 in this field.

        `scanners` and `responders` count as fields.
        """
        if field in ("scanners", "responders"):
            return getattr(self, field) is not None
        column = getattr(self.fleet, field)
        is_set = bool(np.count_nonzero(column.mean if field in RANDOM_FIELDS else column))
        return is_set or any(step.set.get(field) for step in self.script)
