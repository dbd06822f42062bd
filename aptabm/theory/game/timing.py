"""The timing game of Xiao et al. (2017) on one device, and on many at once."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.errors import InputError
from aptabm.scenario.distributions import Distribution, Distributions
from aptabm.scenario.resolved import Fleet, Player
from aptabm.theory.batching import distinct
from aptabm.theory.game.weighting import View

OBJECTIVE = View()


@dataclass(frozen=True)
class Game:
    """One device's game: the defender picks a scan interval x, and the attacker a wait y.

    Args:
        duration: The attack's duration z.
        max_interval: T, the longest x.
        interval_gain: G, the defender's gain per time unit of x.
        attack_cost: C, the cost of a launch in shares of a cycle.
        defender, attacker: How each player judges chances.

    Example:
        >>> Game(Distribution.fixed(0.3), interval_gain=0.6, attacker=View(alpha=0.8))
    """

    duration: Distribution
    max_interval: float = 1.0
    interval_gain: float = 0.0
    attack_cost: float = 0.0
    defender: View = OBJECTIVE
    attacker: View = OBJECTIVE

    def __post_init__(self) -> None:
        if not 0 < self.max_interval < np.inf:
            raise InputError(f"max_interval must be positive and finite, not {self.max_interval}.")
        for name in ("interval_gain", "attack_cost"):
            if not 0 <= getattr(self, name) < np.inf:
                raise InputError(f"{name} must be 0 or more, not {getattr(self, name)}.")


@dataclass(frozen=True, eq=False)
class Games:
    """Many games between the same two players, a column per field of `Game`."""

    duration: Distributions
    max_interval: Floats
    interval_gain: Floats
    attack_cost: Floats
    defender: View
    attacker: View

    @classmethod
    def of(cls, game: Game) -> Games:
        numbers = np.array([[game.max_interval], [game.interval_gain], [game.attack_cost]], float)
        longest, gain, cost = numbers
        duration = Distributions.of([game.duration])
        return cls(duration, longest, gain, cost, game.defender, game.attacker)

    @classmethod
    def distinct(
        cls, fleet: Fleet, defender: Player | View, attacker: Player | View, of: Ints | None = None
    ) -> tuple[Games, Ints]:
        """The different games in a fleet, or `of` some rows, and which of them each plays."""
        if of is not None and len(of) < len(fleet):
            fleet = fleet.take(of)
        duration = fleet.attack_duration
        numbers = fleet.max_interval, fleet.interval_gain, fleet.attack_cost
        rows, index = distinct(duration.kind, duration.first, duration.second, *numbers)
        return cls(duration, *numbers, View.of(defender), View.of(attacker)).take(rows), index

    def __len__(self) -> int:
        return len(self.max_interval)

    def __getitem__(self, row: int) -> Game:
        numbers = self.max_interval[row], self.interval_gain[row], self.attack_cost[row]
        longest, gain, cost = map(float, numbers)
        return Game(self.duration[row], longest, gain, cost, self.defender, self.attacker)

    def take(self, rows: Ints | Flags) -> Games:
        return replace(
            self,
            duration=self.duration.take(rows),
            max_interval=self.max_interval[rows],
            interval_gain=self.interval_gain[rows],
            attack_cost=self.attack_cost[rows],
        )


def distinct_games(
    fleet: Fleet, defender: Player | View, attacker: Player | View
) -> tuple[list[Game], Ints]:
    """The different games in a fleet, in order of first appearance, and each device's index."""
    games, index = Games.distinct(fleet, defender, attacker)
    return [games[row] for row in range(len(games))], index


def wait_levels(max_interval: Floats | float, grid: int) -> Floats:
    """(n/N)·T for n = 0..N, along a new last axis. Equal fractions give equal floats."""
    return np.asarray(max_interval)[..., None] * (np.arange(grid + 1) / grid)


def scan_levels(max_interval: Floats | float, grid: int) -> Floats:
    """(m/M)·T for m = 1..M, along a new last axis."""
    return wait_levels(max_interval, grid)[..., 1:]
