"""What chance could do to each device in one replication, judged from the scenario alone."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from aptabm.arrays import Flags, Floats
from aptabm.results.outbreaks import Outbreaks
from aptabm.scenario.distributions import Distributions
from aptabm.scenario.resolved import EVERY_SCAN
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.sizing.episodes import episode_lengths
from aptabm.scenario.sizing.timescales import TimeScales

_TIMES = "scan_interval", "attack_wait", "attack_duration", "scan_duration", "restore_downtime"
_CHANCES = "detection", "early_detection"


class Possible:
    """Lengths of time are shares of a replication.

    `played` has the distributions that strategies draw from, and `by_chance` says whether any
    makes random choices. In a run that `is_steered`, a user's code may do anything to any device.
    """

    def __init__(
        self,
        scenario: Scenario,
        played: Mapping[str, Distributions],
        by_chance: bool,
        is_steered: bool = False,
    ) -> None:
        self.scenario, self._played = scenario, played
        self._by_chance, self._is_steered = by_chance or is_steered, is_steered
        self.scales = TimeScales.of(scenario, **played)
        self.ticks = scenario.ticks(scenario.horizon) - scenario.ticks(scenario.warmup)
        self._span = self.ticks / scenario.ticks_per_unit

    def steered(self) -> "Possible":
        return Possible(self.scenario, self._played, True, True)

    @cached_property
    def is_random(self) -> Flags:
        scenario, conditions, scales = self.scenario, self.scenario.conditions, self.scales
        is_random = (
            conditions.linked | conditions.defender_random_phase | conditions.attacker_random_phase
        )
        for field in {*_TIMES} - self._played.keys():
            is_random |= scales.most(field, "kind") > 0
        for field in _CHANCES:
            is_random |= (scales.least(field) < 1) & (scales.most(field) > 0)
        is_shared = scenario.has_pools or scenario.attacker.traits.aims
        return is_random | self._by_chance | (is_shared and is_random.any())

    @cached_property
    def is_attacked(self) -> Flags:
        """From outside. An attacker that sees every scan starts its wait anew at each."""
        limit = np.where(self._sees_scans, self._longest_gap, np.inf)
        return (self.scales.least("attack_wait", "shortest") < limit) & self.scenario.fleet.is_entry

    @cached_property
    def can_fall(self) -> Flags:
        scenario, scales = self.scenario, self.scales
        if scenario.is_contest or self._is_steered:
            return np.ones(len(scenario.fleet), bool)
        wait = np.where(self._sees_scans, scales.least("attack_wait", "shortest"), 0)
        soonest = wait + scales.least("attack_duration", "shortest")
        limit = np.where(scales.stopping < 1, np.inf, self._longest_gap)
        can_fall = self.is_attacked & (soonest < limit)
        for step in scenario.script:
            can_fall[step.devices] |= step.do == "breach"
        return scenario.spreading_links.reached(can_fall)

    @cached_property
    def any_hold(self) -> Floats:
        """How long one takeover may last, whether or not one can come."""
        return self._share(self.scales.hold)

    @cached_property
    def hold(self) -> Floats:
        """The same, but 0 where chance brings none."""
        return self.any_hold * (self.can_fall & self.is_random)

    @cached_property
    def respite(self) -> Floats:
        """How long one stretch may last in which the device is safe."""
        if self.scenario.is_contest:
            return self.any_hold
        scales = self.scales
        wait = scales.cycle + np.where(self._sees_scans, 0.0, self._longest("attack_wait"))
        wait = np.where(scales.most("attack_wait", "mean") > 0, wait, 0.0)
        may_stall = scales.most("attack_duration", "mean") == np.inf
        attack = np.where(may_stall, np.inf, self._longest("attack_duration"))
        return np.minimum((wait + np.minimum(attack, scales.attempt)) / self._span, 1.0)

    @cached_property
    def rare_hold(self) -> Floats:
        """How long a takeover may last if it meets the longest interval."""
        return np.maximum(self.hold, self._longest("scan_interval") / self._span * self.can_fall)

    @cached_property
    def rarest(self) -> dict[str, Floats]:
        """The least likely outcome of each field that has separate outcomes; elsewhere 0."""
        scales = self.scales
        rarest = {field: scales.least(field, "rarest") for field in _TIMES}
        for field in _CHANCES:
            if (least := scales.least(field)).min() < 1:
                ends = np.array([least, 1 - scales.most(field), 1 - least])
                rarest[field] = np.where(ends > 0, ends, 1.0).min(axis=0)
        return {field: each * (each < 1) for field, each in rarest.items() if each.min() < 1}

    @cached_property
    def outbreaks(self) -> Outbreaks | None:
        """None where nothing spreads."""
        scenario, scales = self.scenario, self.scales
        if not scenario.spreading.any():
            return None
        # A hop lands halfway through a cycle on average, but an attacker who aims can time it.
        late = 0.0 if scenario.attacker.traits.aims else scales.cycle / 2
        mean_hold = self._share(scales.hold - late) * (self.hold > 0)
        return Outbreaks(scenario.spreading_links, self._span, mean_hold, self.hold)

    @cached_property
    def march(self) -> Floats | float:
        """How long each device is held in one march of an attacker who aims.

        It takes device after device until a scan catches it, so about one per attack's length.
        """
        if not (self.scenario.attacker.traits.aims and self.outbreaks):
            return 0.0
        group = self.outbreaks.group
        whole_group = self.scales.least("attack_duration", "mean") * np.bincount(group)[group]
        return self.hold**2 / np.maximum(whole_group / self._span, self.any_hold)

    @cached_property
    def cut_episode(self) -> Floats:
        """The length of an episode, where every replication ends at the same point within one.

        It is 0 where a long run holds whole episodes, or the device does not keep to the clock.
        """
        scenario, fleet, played = self.scenario, self.scenario.fleet, self._played
        intervals = played.get("scan_interval", fleet.scan_interval)
        episode = episode_lengths(
            scenario, intervals, played.get("attack_wait", fleet.attack_wait)
        )[1]
        episode = episode / self._span
        is_cut = np.abs(1 - episode * np.round(1 / episode)) > 1e-6
        is_cut &= ~scenario.conditions.defender_random_phase & (not scenario.blotto)
        return np.where(is_cut, np.minimum(episode, 1.0), 0.0)

    def _share(self, hold: Floats) -> Floats:
        """A Blotto round may pass without a scan. In a contest, a hold is one round."""
        blotto = self.scenario.blotto
        hold = np.zeros(len(hold)) if self.scenario.is_contest else hold
        return np.minimum((hold + (blotto.round if blotto else 0.0)) / self._span, 1.0)

    def _longest(self, field: str) -> Floats:
        """Nearly the longest finite value of a field."""
        longest = self.scales.most(field, "longest")
        return np.where(longest < np.inf, longest, 10 * self.scales.most(field, "biased_mean"))

    @cached_property
    def _sees_scans(self) -> Flags:
        return self.scenario.conditions.sees == EVERY_SCAN

    @cached_property
    def _longest_gap(self) -> Floats:
        """Between two scans; infinite if they may take time, wait or never come."""
        scales = self.scales
        is_sure = (scales.most("scan_interval", "mean") < np.inf) & (not self.scenario.blotto)
        is_sure &= scales.pause == scales.most("scan_downtime")
        return np.where(is_sure, scales.most("scan_interval", "longest"), np.inf)
