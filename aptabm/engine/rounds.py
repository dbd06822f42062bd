"""Blotto rounds: both sides split their CPUs, each unaware of the other's split."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from aptabm.arrays import Ints
from aptabm.errors import StrategyError, describe
from aptabm.rules.rounds import RoundObservation, checked_split
from aptabm.scenario.scenario import Scenario


class Rounds:
    """One replication's. `allocators` are the defender's and the attacker's."""

    def __init__(self, scenario: Scenario, allocators: Sequence[Any], replication: int) -> None:
        assert scenario.blotto is not None
        self._fleet, self._blotto = scenario.fleet, scenario.blotto
        self._links = scenario.links.pairs
        self._total_data = scenario.fleet.data.sum()
        self._draws = [np.random.default_rng([scenario.seed, replication, side]) for side in (0, 1)]
        self.allocators = list(allocators)
        self.played = 0
        self.splits: tuple[Ints, Ints] = (np.zeros(len(scenario.fleet), np.int64),) * 2
        self.protection_level = 0.0  # R of the last round: equation (1) of Min et al.

    def play(self) -> None:
        self.splits = defending, attacking = self._allocate(0), self._allocate(1)
        won = float((np.sign(defending - attacking) * self._fleet.data).sum())
        self.protection_level = won / self._total_data
        self.played += 1

    def _allocate(self, side: int) -> Ints:
        fleet, blotto, allocator = self._fleet, self._blotto, self.allocators[side]
        budgets = blotto.defender.cpus, blotto.attacker.cpus
        last = self.splits if self.played else (None, None)
        seen = RoundObservation(
            *(self.played, self.played * blotto.round, fleet.id, fleet.data),
            *(budgets[side], budgets[1 - side], last[side], last[1 - side]),
            self._links,
        )
        try:
            return checked_split(allocator.allocate(seen, self._draws[side]), seen)
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, StrategyError) else f"raised {describe(error)}"
            who = f"The {('defender', 'attacker')[side]}'s {type(allocator).__name__}"
            raise StrategyError(f"{who}, at time {seen.now:g}, {cause}.") from error
