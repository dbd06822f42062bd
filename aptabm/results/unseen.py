"""What a run may not have seen: events too rare to show in the spread of its replications.

Student's interval trusts that spread. Where a kind of event was seen seldom or never, the interval
must also hold what the metrics would have been with a few more of them.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.results.outbreaks import Outbreaks
from aptabm.results.possible import Possible
from aptabm.results.statistics import ENOUGH, MORE, scarcity

_TIMES, _COUNTS = ("ticks_held", "ticks_offline"), ("scans", "launches", "breaches", "damage")
_SURE = 16  # takeovers in an average replication, from which one without any is ruled out


class Surprise(NamedTuple):
    """One more event of some kind, on any one device or on all of one group."""

    tallies: Mapping[str, Floats]  # what it adds to each device's; 0 where enough were seen
    group: Ints | None = None


class Unseen:
    """`means` has each device's mean tallies, and the share of replications `with_hold`."""

    def __init__(self, possible: Possible, means: Mapping[str, Floats], replications: int) -> None:
        self._possible, self._means, self._replications = possible, means, replications
        self._scenario, self._scales = possible.scenario, possible.scales
        self._held, self._reached = means["ticks_held"] / possible.ticks, means["with_hold"]
        self._takeovers = means["breaches"] + means["hops"]

    def surprises(self) -> Iterator[Surprise]:
        """Those of each kind that was seen too seldom on some device."""
        yield from self._stretches()
        if self._scenario.is_contest:
            return
        yield from self._first_and_last_holds()
        if self._possible.rarest:
            yield from self._rare_draws()
        if self._scenario.responders:
            cases = self._scarce(self._means["responses"].sum(), self._possible.can_fall)
            for wait in 0.0, self._scales.responding + self._scales.isolated:
                yield Surprise(self._cases(cases, wait))
        yield from self._moves()
        if outbreaks := self._possible.outbreaks:
            yield from self._outbreaks(outbreaks)

    def cut_episodes(self) -> Iterator[Surprise]:
        """What a long run gains or loses by ending within episodes. No replication can show it."""
        if not self._scenario.settling_time or not (episode := self._possible.cut_episode).any():
            return
        means, ticks = self._means, self._possible.ticks
        # A surprise counts as `MORE` events in all, but this comes in every replication.
        episode, fleet = episode * (self._replications / MORE), np.zeros(len(episode), int)
        times = {name: means[name] * (1 - means[name] / ticks) for name in _TIMES}
        counts = {name: means[name] for name in _COUNTS if name in means}
        for tallies in times | {"loss": means["loss"] * (1 - self._held)}, counts:
            for size in episode, -episode:
                yield Surprise({name: size * each for name, each in tallies.items()}, fleet)

    def one_hold(self) -> Surprise:
        """One more takeover, however many were seen."""
        return Surprise(self._holding(self._possible.hold))

    def one_asset_hold(self) -> Floats:
        """What one more takeover could add to each asset's two metrics."""
        hold = self._by_asset(self._possible.hold) * self._assets_can_fall()
        return np.column_stack([hold, hold > 0]).ravel()

    def of_assets(self, held: Floats, chance: Floats) -> Floats:
        """How far one unseen replication could lower and raise each asset's two metrics."""
        possible, hold = self._possible, self._possible.hold
        lifetime = failing = np.zeros(len(held))
        if outbreaks := possible.outbreaks:
            hold = np.where(outbreaks.is_lasting, hold, outbreaks.held_after(hold > 0))
            lifetime = self._by_asset(outbreaks.lifetime * outbreaks.is_lasting)
            failing = self._by_asset(self._failing(outbreaks))
        first, last = self._seldom(chance), self._seldom(1 - chance)
        longer = self._lacking(self._by_asset(hold), held)
        shorter = self._lacking(self._by_asset(possible.respite * possible.is_random), 1 - held)
        up = np.maximum(longer, first * np.minimum(lifetime, 1 - held)), first * (1 - chance)
        down = np.maximum(shorter, failing * last * held), last * chance
        sides = np.array([np.array(down), np.array(up) * self._assets_can_fall()])
        return (sides * self._by_asset(possible.is_random)).T.reshape(-1, 2)

    def _stretches(self) -> Iterator[Surprise]:
        """A long hold, and a long safe stretch."""
        possible, held = self._possible, self._held
        if (longer := self._lacking(possible.any_hold, held)).any():
            yield Surprise(self._holding(longer * (possible.hold > 0)))
        if (shorter := self._lacking(possible.respite, 1 - held)).any():
            yield Surprise(self._holding(-shorter * possible.is_random))

    def _first_and_last_holds(self) -> Iterator[Surprise]:
        """A replication that reaches a device that is seldom reached, and one that spares it."""
        reached, spared = self._reached, 1 - self._reached
        if spared.any():
            first = self._seldom(reached) * (self._possible.hold > 0)
            yield Surprise({"with_hold": first * spared})
        if self._takeovers.min() < _SURE:
            luck = np.exp(2 - self._takeovers.clip(min=2)) * self._possible.is_random
            yield Surprise({"with_hold": -luck * self._seldom(spared) * reached})

    def _rare_draws(self) -> Iterator[Surprise]:
        """The rarest outcome of a table or of a scan, by how often it was due."""
        possible, means, held = self._possible, self._means, self._held
        draws = dict.fromkeys(("scan_interval", "scan_duration"), means["scans"])
        draws |= dict.fromkeys(("detection", "restore_downtime"), self._takeovers)
        dues = [each * draws.get(key, means["launches"]) for key, each in possible.rarest.items()]
        rare = np.max(
            [self._scarce(due, due > 0) * (due * self._replications).clip(max=1) for due in dues], 0
        )
        for share in np.minimum(possible.rare_hold, 1 - held), -np.minimum(possible.respite, held):
            yield Surprise(self._holding(rare * share) | {"breaches": 0 * rare})

    def _moves(self) -> Iterator[Surprise]:
        """A scan, a launch and a brief breach."""
        possible, means = self._possible, self._means
        scenario, scales = self._scenario, self._scales
        unit, enough = scenario.ticks_per_unit, ENOUGH / self._replications
        if means["scans"].min() < enough:
            scans = self._scarce(means["scans"], scales.least("scan_interval", "shortest") < np.inf)
            offline = scans * scales.most("scan_downtime") * unit
            yield Surprise({"scans": scans, "ticks_offline": offline})
        if means["launches"].min() < enough:
            is_aimed_at = scenario.spreading & scenario.attacker.traits.aims & possible.can_fall
            launches = self._scarce(means["launches"], possible.is_attacked | is_aimed_at)
            yield Surprise({"launches": launches, "cycle_launches": launches})
        if self._takeovers.min() < enough:
            brief = self._scarce(self._takeovers, possible.can_fall)
            offline = brief * scales.restoring * unit
            damage = brief * scenario.fleet.breach_cost.biased_mean
            yield Surprise({"breaches": brief, "ticks_offline": offline, "damage": damage})

    def _outbreaks(self, outbreaks: Outbreaks) -> Iterator[Surprise]:
        """An outbreak from the worst start, and one that fails to come."""
        held, spared, first = self._held, 1 - self._reached, self._seldom(self._reached)
        hold = np.where(self._possible.hold > 0, self._possible.hold, 1.0)
        scarce = np.maximum(first, self._lacking(self._possible.hold, held) / hold)
        if scarce.any():
            data = self._scenario.fleet.data
            starts = outbreaks.worst_starts(scarce * (data / (data.mean() or 1) + 1e-9))
            passing = np.maximum(outbreaks.held_after(starts), self._possible.march)
            passing = scarce * np.minimum(passing, 1 - held)
            lasting = first * np.minimum(outbreaks.lifetime, 1 - held)
            share = np.where(outbreaks.is_lasting, lasting, passing)
            reached = first * spared * np.where(outbreaks.is_lasting, 1, (share / hold).clip(max=1))
            yield Surprise(self._holding(share) | {"with_hold": reached}, outbreaks.group)
        failing = self._failing(outbreaks) * self._seldom(spared)
        lost = {name: -failing * self._means.get(name, 0) for name in ("with_hold", "damage")}
        yield Surprise(self._holding(-failing * held) | lost, outbreaks.group)

    def _failing(self, outbreaks: Outbreaks) -> Floats:
        """How far each device's holds hang on hops from just a few breaches."""
        breaches = np.bincount(outbreaks.group, self._means["breaches"])[outbreaks.group]
        return np.exp(1 - breaches.clip(min=1)) * self._means["hops"].clip(max=1)

    def _lacking(self, stretch: Floats, seen: Floats) -> Floats:
        """What is left of one more such stretch, which fades to 0 as the time `seen` in them grows.

        Time counts in stretches of the longest kind, so that many brief ones vouch for no long one.
        """
        return np.maximum(np.minimum(stretch, 1 - seen) - seen * (self._replications / ENOUGH), 0)

    def _seldom(self, share: Floats) -> Floats:
        """The `scarcity` of what this share of the replications showed."""
        return scarcity(share * self._replications, self._replications)

    def _scarce(self, count: Floats, can_happen: Flags) -> Floats:
        """From 1 for an event that never came to 0, given its mean count in a replication."""
        lack = np.maximum(1 - count * self._replications / ENOUGH, 0.0)
        return lack * (can_happen & self._possible.is_random)

    def _holding(self, share: Floats) -> dict[str, Floats]:
        """The tallies that come with being held for this much more of a replication."""
        if not share.any():
            return {}
        scenario, scales, means = self._scenario, self._scales, self._means
        hold = self._possible.hold
        takeovers = np.maximum(share, 0) / np.where(hold > 0, hold, 1)
        restoring = takeovers * scales.restoring * scenario.ticks_per_unit
        return {
            "ticks_held": share * self._possible.ticks,
            "loss": share * means["cycles"],
            "margin": -2 * share * means.get("rounds", 0),
            "breaches": takeovers,
            "ticks_offline": restoring,
            "ticks_responding": restoring - takeovers * scales.isolated * scenario.ticks_per_unit,
            "damage": takeovers * scenario.fleet.breach_cost.biased_mean,
            "ticks_scanning": -share * means.get("ticks_scanning", 0) * bool(scenario.responders),
            **self._cases(takeovers, scales.responding + scales.isolated),
        }

    def _cases(self, count: Floats, wait: float) -> dict[str, Floats]:
        """The tallies of this many more cases, each of which waits so long for a responder."""
        ticks = min(wait * self._scenario.ticks_per_unit, self._possible.ticks)
        return {"responses": count, "ticks_unanswered": count * ticks}

    def _by_asset(self, column: Any) -> Floats:
        return np.array([column[asset.devices].max() for asset in self._scenario.assets], float)

    def _assets_can_fall(self) -> Flags:
        can_fall, assets = self._possible.can_fall, self._scenario.assets
        return np.array([can_fall[each.devices].sum() >= each.needs for each in assets], bool)
