"""What both players do on each device, once their strategies and CPUs are taken into account."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.clock import BASE_TICKS
from aptabm.scenario.distributions import Distributions
from aptabm.scenario.resolved import EVERY_SCAN, EVICTIONS, LAST_SCAN, NOTHING, Fleet
from aptabm.scenario.scenario import Scenario
from aptabm.theory.batching import distinct
from aptabm.theory.distributions.laws import TIE, Law, limits_allowed
from aptabm.theory.renewal.episodes import Timing

_RARE = 1e-12  # a chance


@dataclass(frozen=True, eq=False)
class Play:
    """Everything that a device's long run depends on, a row per device."""

    interval: Law
    wait: Law
    duration: Law
    detection: Floats
    early_detection: Floats
    scan_downtime: Floats
    restore_downtime: Floats  # the mean, which is all that the long run depends on
    sees: Ints
    defender_random_phase: Flags
    attacker_random_phase: Flags
    deterring_odds: Floats  # in a race, the attacker stays away unless N/M exceeds this; or −∞

    def __len__(self) -> int:
        return len(self.sees)

    def take(self, rows: Ints) -> Play:
        return Play(*(getattr(self, name).take(rows) for name in _COLUMNS))

    def distinct(self, *others: Flags) -> tuple[Ints, Ints]:
        """The first of each kind of device, and each device's kind. `others` tell kinds apart."""
        laws = *self.interval.columns, *self.wait.columns, *self.duration.columns
        return distinct(*laws, *(getattr(self, name) for name in _COLUMNS[3:]), *others)

    @cached_property
    def timing(self) -> Timing:
        ending = np.where(self.survives, self.early_detection, 1.0)
        sees = np.where(self.spans_scans, self.sees, EVERY_SCAN)
        return Timing(self.interval, self.wait, self.duration, ending, sees)

    @cached_property
    def is_attacked(self) -> Flags:
        return ~self.wait.always(np.inf)

    @property
    def has_downtime(self) -> Flags:
        return self.scan_downtime + self.restore_downtime > 0

    @property
    def out_of_step(self) -> Flags:
        """A random phase is sure to part the players. It cannot where the first time may be 0."""
        instant = np.full(len(self), 2 / BASE_TICKS)
        scans = self.defender_random_phase & (self.interval.below(instant)[0] == 0)
        return scans | (self.attacker_random_phase & (self.wait.below(instant)[0] == 0))

    @cached_property
    def is_flipit(self) -> Flags:
        """Launches ignore the scans, and their history matters."""
        return (self.sees == NOTHING) & self._wait_has_memory

    @cached_property
    def spans_scans(self) -> Flags:
        """A wait runs on through scans, and its age matters."""
        evicted = (self.sees == EVICTIONS) & self._wait_has_memory
        spans = evicted | ((self.sees == LAST_SCAN) & self._wait_has_memory)
        if evicted.any():
            wait = self.wait.take(evicted)
            # A scan wins a tie, so the launch that it ties with falls in the next cycle.
            longest = wait.longest(_RARE) * np.where(wait.continuous, 1, 1 + 2 * TIE)
            spans[evicted] = self.interval.take(evicted).below(longest)[0] > 100 * _RARE
        return spans

    @cached_property
    def survives(self) -> Flags:
        """An unfinished attack may outlast a scan."""
        return (self.early_detection < 1) & ~self.duration.always(0) & self.is_attacked

    @cached_property
    def waits_exponentially(self) -> Flags:
        """Launches come at a constant rate while the device is safe."""
        return self.wait.exponential & (self.sees != LAST_SCAN)

    @cached_property
    def _wait_has_memory(self) -> Flags:
        """Restarting the wait at every scan would change something."""
        return self.is_attacked & ~(self.waits_exponentially | self.wait.always(0))


_COLUMNS = [column.name for column in fields(Play)]


@limits_allowed
def play_of(scenario: Scenario, wanted: Flags | None = None) -> Play:
    """The play of a scenario. A race's must still be `paced`.

    `equilibrium` and `subjective` players are replaced by what they play. That takes time, so it
    can be limited to the `wanted` devices; the others' rows then mean nothing.
    """
    fleet = scenario.fleet
    intervals, waits = fleet.scan_interval, fleet.attack_wait
    odds: Floats = np.broadcast_to(-np.inf, len(fleet))
    if is_steady(scenario) and scenario.blotto and scenario.attacker.traits.replies:
        from aptabm.theory.game.replies import deterring_intervals

        deterring = deterring_intervals(fleet, scenario.attacker)
        odds = np.where(deterring < np.inf, deterring / intervals.first, np.inf)
        waits = Distributions.fixed(np.zeros(len(fleet)))
    elif works_out_moves(scenario):
        if wanted is None or wanted.all():
            intervals, waits = _moves(scenario, fleet, scenario.conditions.sees)
        elif len(rows := wanted.nonzero()[0]):
            scans, launches = _moves(scenario, fleet.take(rows), scenario.conditions.sees[rows])
            intervals, waits = intervals.put(rows, scans), waits.put(rows, launches)
    if (extra := fleet.scan_duration.mean).any():  # the scans end that much further apart
        intervals = replace(intervals, first=intervals.first + extra * Law.of(intervals).fixed)
    conditions, per_unit = scenario.conditions, scenario.ticks_per_unit
    return Play(
        Law.of(intervals).in_ticks(per_unit, fewest=1),
        Law.of(fleet.at_entries(waits)).in_ticks(per_unit),
        Law.of(fleet.attack_duration).in_ticks(per_unit),
        fleet.detection,
        fleet.early_detection,
        fleet.scan_downtime,
        fleet.restore_downtime.mean,
        conditions.sees,
        conditions.defender_random_phase,
        conditions.attacker_random_phase,
        odds,
    )


def _moves(scenario: Scenario, fleet: Fleet, sees: Ints) -> tuple[Distributions, Distributions]:
    """The intervals and waits that the scenario's players choose on these devices."""
    defender, attacker = scenario.defender, scenario.attacker
    intervals, waits = fleet.scan_interval, fleet.attack_wait
    if plays_equilibrium(scenario):
        from aptabm.theory.game.equilibria import equilibrium_play

        scans, launches = equilibrium_play(fleet, defender, attacker, sees)
        intervals = scans if defender.traits.equilibrium else intervals
        waits = launches if attacker.traits.equilibrium else waits
    if attacker.traits.replies:
        from aptabm.theory.game.replies import subjective_waits

        waits = Distributions.fixed(subjective_waits(fleet, attacker, intervals))
    return intervals, waits


@limits_allowed
def paced(play: Play, defender_cpus: Ints, attacker_cpus: Ints) -> Play:
    """Scans run M times as fast and attacks N times; without a CPU they never finish."""

    def hurried(law: Law, cpus: Ints) -> Law:
        return law.scaled(1 / np.maximum(cpus, 1)).fixed_where(np.equal(cpus, 0), np.inf)

    odds = np.where(attacker_cpus > 0, attacker_cpus / defender_cpus, 0.0)
    return replace(
        play,
        interval=hurried(play.interval, defender_cpus),
        wait=play.wait.fixed_where(odds <= play.deterring_odds, np.inf),
        duration=hurried(play.duration, attacker_cpus),
    )


def works_out_moves(scenario: Scenario) -> bool:
    """Whether, outside a race, a steady player's moves come from solving the game."""
    solves = plays_equilibrium(scenario) or scenario.attacker.traits.replies
    return solves and is_steady(scenario) and not scenario.blotto


def plays_equilibrium(scenario: Scenario) -> bool:
    return scenario.defender.traits.equilibrium or scenario.attacker.traits.equilibrium


def is_steady(scenario: Scenario) -> bool:
    """Whether both players keep drawing from one distribution."""
    return scenario.defender.traits.steady and scenario.attacker.traits.steady
