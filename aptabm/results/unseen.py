"""What a run may not have seen: events too rare to show in the spread of its replications.

Student's interval trusts that spread. Where a kind of event was seen seldom or never, the interval
must also hold what the metrics would have been with a few more of them.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.distributions import Distributions
from aptabm.scenario.resolved import EVERY_SCAN
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.sizing.timescales import TimeScales

MORE = 3.69  # events: with this mean, a count is 0 one time in forty
ENOUGH = 30  # events, from which the spread can be trusted
_SURE = 16  # takeovers in an average replication, from which one without any is ruled out
_CRITICAL = 0.9  # hops per takeover, from which an outbreak may reach a whole group
_TIMES = "scan_interval", "attack_wait", "attack_duration", "scan_duration", "restore_downtime"
_CHANCES = "detection", "early_detection"


class Surprise(NamedTuple):
    """One more event of some kind, on any one device or on all of one group."""

    tallies: Mapping[str, Floats]  # what it adds to each device's; 0 where enough were seen
    group: Ints | None = None


def scarcity(seen: Floats, replications: int) -> Floats:
    """From 1, for what no replication showed, to 0 for what enough of them did."""
    return np.maximum(1 - seen / min(ENOUGH, replications / 2), 0.0)


class Unseen:
    """`played` has what strategies draw from, and `by_chance` whether any makes random choices."""

    def __init__(
        self, scenario: Scenario, played: Mapping[str, Distributions], by_chance: bool
    ) -> None:
        self._scenario, self._played, self._by_chance = scenario, played, by_chance
        self._ticks = scenario.ticks(scenario.horizon) - scenario.ticks(scenario.warmup)
        self._span = self._ticks / scenario.ticks_per_unit
        self._scales = TimeScales.of(scenario, **played)

    def steered(self) -> "Unseen":
        """The same for a run in which a user's code may do anything, to any device."""
        unseen = Unseen(self._scenario, self._played, by_chance=True)
        unseen._can_fall = np.ones(len(self._scenario.fleet), bool)
        return unseen

    def surprises(self, means: Mapping[str, Floats], replications: int) -> Iterator[Surprise]:
        """`means` has each device's mean tallies, and the share of replications `with_hold`."""
        held, unit = means["ticks_held"] / self._ticks, self._scenario.ticks_per_unit

        def scarce(count: Floats, possible: Flags) -> Floats:
            return np.maximum(1 - count * replications / ENOUGH, 0.0) * (possible & self._is_random)

        # Time counts in holds of the longest kind, so that many brief ones vouch for no long one.
        longer = np.minimum(self._longest_hold, 1 - held) - held * replications / ENOUGH
        shorter = np.minimum(self._respite, held) - (1 - held) * replications / ENOUGH
        if longer.max() > 0:
            longer = longer.clip(min=0) * (self._hold > 0)
            yield Surprise(self._holding(longer * self._generations, means))
        if shorter.max() > 0:
            yield Surprise(self._holding(-shorter.clip(min=0) * self._is_random, means))
        if self._scenario.is_contest:
            return
        reached, spared = means["with_hold"], 1 - means["with_hold"]
        if spared.any():
            first = scarcity(reached * replications, replications) * (self._hold > 0) * spared
            yield Surprise({"with_hold": first * self._generations})
        # The more takeovers a replication has on average, the less likely is one without any.
        takeovers = means["breaches"] + means["hops"]
        if takeovers.min() < _SURE:
            luck = np.exp(2 - takeovers.clip(min=2)) * self._is_random
            yield Surprise(
                {"with_hold": -luck * scarcity(spared * replications, replications) * reached}
            )
        if self._rarest:
            # The rarest outcome of a table, or of a scan, is known to be due about this often.
            draws = dict.fromkeys(("scan_interval", "scan_duration"), means["scans"])
            draws |= dict.fromkeys(("detection", "restore_downtime"), takeovers)
            due = [
                each * draws.get(field, means["launches"]) for field, each in self._rarest.items()
            ]
            rare = np.max(
                [scarce(each, each > 0) * (each * replications).clip(max=1) for each in due], 0
            )
            gap = np.maximum(
                self._hold, self._longest("scan_interval") / self._span * self._can_fall
            )
            for share in np.minimum(gap, 1 - held), -np.minimum(self._respite, held):
                yield Surprise(self._holding(rare * share, means) | {"breaches": 0 * rare})
        if self._scenario.responders:
            cases = scarce(means["responses"].sum(), self._can_fall)
            for wait in 0.0, self._scales.responding + self._scales.isolated:
                yield Surprise(self._cases(cases, wait))
        fewest = min(each.min() for each in (means["scans"], means["launches"], takeovers))
        if fewest * replications >= ENOUGH and not self._scenario.spreading.any():
            return
        scans = scarce(means["scans"], self._scales.least("scan_interval", "shortest") < np.inf)
        downtime = self._scales.most("scan_downtime") * unit
        yield Surprise({"scans": scans, "ticks_offline": scans * downtime})
        is_aimed_at = self._scenario.spreading & self._scenario.attacker.traits.aims
        launches = scarce(means["launches"], self._is_attacked | (is_aimed_at & self._can_fall))
        yield Surprise({"launches": launches, "cycle_launches": launches})
        brief = scarce(takeovers, self._can_fall)
        downtime = self._scales.restoring * unit
        cost = self._scenario.fleet.breach_cost.biased_mean
        yield Surprise(
            {"breaches": brief, "ticks_offline": brief * downtime, "damage": brief * cost}
        )
        if self._spreads.any():
            first = scarcity(reached * replications, replications) * self._can_fall * self._spreads
            outbreak = self._holding(first * (1 - held), means) | {"with_hold": first * spared}
            yield Surprise(outbreak, self._group)
            failing = self._failing(means) * scarcity(spared * replications, replications)
            lost = {name: -failing * means.get(name, 0) for name in ("with_hold", "damage")}
            yield Surprise(self._holding(-failing * held, means) | lost, self._group)

    def of_assets(
        self, held: Floats, chance: Floats, means: Mapping[str, Floats], replications: int
    ) -> Floats:
        """How far one unseen replication could lower and raise each asset's two metrics."""
        hold, respite, spreads, failing, is_random = (
            self._by_asset(column)
            for column in (
                self._hold * self._generations,
                self._respite * self._is_random,
                self._spreads,
                self._failing(means),
                self._is_random,
            )
        )
        first, last = (scarcity(each * replications, replications) for each in (chance, 1 - chance))
        longer = np.minimum(hold, 1 - held) - held * replications / ENOUGH
        shorter = np.minimum(respite, held) - (1 - held) * replications / ENOUGH
        up = np.maximum(longer, spreads * first * (1 - held)), first * (1 - chance)
        down = np.maximum(shorter, failing * last * held), last * chance
        sides = np.array([np.array(down), np.array(up) * self._asset_can_fall]) * is_random
        return sides.T.reshape(-1, 2).clip(min=0)

    def one_asset_hold(self) -> Floats:
        """What one more takeover could add to each asset's two metrics."""
        hold = self._by_asset(self._hold) * self._asset_can_fall
        return np.column_stack([hold, hold > 0]).ravel()

    def _by_asset(self, column: Any) -> Floats:
        return np.array([column[asset.devices].max() for asset in self._scenario.assets], float)

    @cached_property
    def _asset_can_fall(self) -> Flags:
        assets = self._scenario.assets
        return np.array([self._can_fall[each.devices].sum() >= each.needs for each in assets], bool)

    def _failing(self, means: Mapping[str, Floats]) -> Floats:
        """An outbreak that hangs on a few breaches may also fail to come."""
        if not self._spreads.any():
            return np.zeros(len(self._spreads))
        breaches = np.bincount(self._group, means["breaches"])[self._group]
        return np.exp(1 - breaches.clip(min=1)) * self._spreads

    def one_hold(self, means: Mapping[str, Floats]) -> Surprise:
        """One more takeover, however many were seen."""
        return Surprise(self._holding(self._hold, means))

    def _holding(self, share: Floats, means: Mapping[str, Floats]) -> dict[str, Floats]:
        """The tallies that come with being held for this much more of a replication."""
        if not share.any():
            return {}
        takeovers = np.maximum(share, 0) / np.where(self._hold > 0, self._hold, 1)
        restoring = self._scales.restoring * self._scenario.ticks_per_unit
        isolated = self._scales.isolated * self._scenario.ticks_per_unit
        return {
            "ticks_held": share * self._ticks,
            "loss": share * means["cycles"],
            "margin": -2 * share * means.get("rounds", 0),
            "breaches": takeovers,
            "ticks_offline": takeovers * restoring,
            "ticks_responding": takeovers * (restoring - isolated),
            "damage": takeovers * self._scenario.fleet.breach_cost.biased_mean,
            "ticks_scanning": -share
            * means.get("ticks_scanning", 0)
            * bool(self._scenario.responders),
            **self._cases(takeovers, self._scales.responding + self._scales.isolated),
        }

    def _cases(self, count: Floats, wait: float) -> dict[str, Floats]:
        """The tallies of this many more cases, each of which waits so long for a responder."""
        ticks = min(wait * self._scenario.ticks_per_unit, self._ticks)
        return {"responses": count, "ticks_unanswered": count * ticks}

    @cached_property
    def _hold(self) -> Floats:
        """The share of a replication that one takeover may last; 0 where chance brings none."""
        return self._longest_hold * (self._can_fall & self._is_random)

    @cached_property
    def _longest_hold(self) -> Floats:
        blotto = self._scenario.blotto
        hold = (
            np.zeros(len(self._scenario.fleet)) if self._scenario.is_contest else self._scales.hold
        )
        return np.minimum((hold + (blotto.round if blotto else 0.0)) / self._span, 1.0)

    @cached_property
    def _respite(self) -> Floats:
        """Likewise for one stretch in which the device is safe."""
        if self._scenario.is_contest:
            return self._longest_hold
        scales = self._scales
        wait = np.where(self._sees_all, scales.cycle, scales.cycle + self._longest("attack_wait"))
        wait = np.where(scales.most("attack_wait", "mean") > 0, wait, 0.0)
        attack = np.where(scales.most("attack_duration", "mean") < np.inf, 0.0, np.inf)
        attack = np.minimum(attack + self._longest("attack_duration"), scales.attempt)
        return np.minimum((wait + attack) / self._span, 1.0)

    def _longest(self, field: str) -> Floats:
        """Nearly the longest finite value of a field."""
        longest = self._scales.most(field, "longest")
        return np.where(longest < np.inf, longest, 10 * self._scales.most(field, "biased_mean"))

    @cached_property
    def _rarest(self) -> dict[str, Floats]:
        """The least likely outcome of each field that has separate outcomes; elsewhere 0."""
        scales = self._scales
        rarest = {field: scales.least(field, "rarest") for field in _TIMES}
        for field in _CHANCES:
            ends = np.array([scales.least(field), 1 - scales.most(field), 1 - scales.least(field)])
            rarest[field] = np.where(ends > 0, ends, 1.0).min(axis=0)
        return {field: each * (each < 1) for field, each in rarest.items() if each.min() < 1}

    @cached_property
    def _is_random(self) -> Flags:
        conditions, scales = self._scenario.conditions, self._scales
        is_random = (
            conditions.linked | conditions.defender_random_phase | conditions.attacker_random_phase
        )
        for field in {*_TIMES} - self._played.keys():
            is_random |= scales.most(field, "kind") > 0
        for field in _CHANCES:
            is_random |= (scales.least(field) < 1) & (scales.most(field) > 0)
        is_shared = self._scenario.has_pools or self._scenario.attacker.traits.aims
        return is_random | self._by_chance | (is_shared and is_random.any())

    @cached_property
    def _sees_all(self) -> Flags:
        return self._scenario.conditions.sees == EVERY_SCAN

    @cached_property
    def _is_attacked(self) -> Flags:
        is_in_time = self._scales.least("attack_wait", "shortest") < self._restart
        return is_in_time & self._scenario.fleet.is_entry

    @cached_property
    def _restart(self) -> Floats:
        """The longest that a wait can last before a scan calls it off."""
        return np.where(self._sees_all, self._longest_gap, np.inf)

    @cached_property
    def _longest_gap(self) -> Floats:
        scales = self._scales
        is_sure = (scales.most("scan_interval", "mean") < np.inf) & (not self._scenario.blotto)
        is_sure &= scales.pause == scales.most("scan_downtime")  # no scan takes time, or waits
        return np.where(is_sure, scales.most("scan_interval", "longest"), np.inf)

    @cached_property
    def _can_fall(self) -> Flags:
        scenario, scales = self._scenario, self._scales
        if scenario.is_contest:
            return np.ones(len(scenario.fleet), bool)
        soonest = scales.least("attack_duration", "shortest")
        soonest = soonest + np.where(self._sees_all, scales.least("attack_wait", "shortest"), 0)
        in_time = soonest < np.where(scales.stopping < 1, np.inf, self._longest_gap)
        can_fall = self._is_attacked & in_time
        for step in scenario.script:
            can_fall[step.devices] |= step.do == "breach"
        return scenario.spreading_links.reached(can_fall)

    @cached_property
    def _group(self) -> Ints:
        return self._scenario.spreading_links.groups(len(self._scenario.fleet))

    @cached_property
    def _offspring(self) -> Floats:
        """The most hops that one takeover in the device's group leads to, on average."""
        source, _, rate = self._scenario.spreading_links.arcs()
        hops = np.bincount(source, rate * self._hold[source] * self._span, len(self._group))
        most = np.zeros(len(hops))
        np.maximum.at(most, self._group, hops)
        return most[self._group]

    @cached_property
    def _spreads(self) -> Flags:
        linked = self._scenario.spreading
        return self._offspring >= _CRITICAL if linked.any() else linked

    @cached_property
    def _generations(self) -> Floats | float:
        """How many takeovers one brings about, itself included, where spread dies down."""
        if not self._scenario.spreading.any():
            return 1.0
        return 1 / (1 - np.where(self._spreads, 0.0, self._offspring))
