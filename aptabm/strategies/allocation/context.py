"""One side of a scenario's Blotto rounds, as its strategy is being set up."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from aptabm.scenario.resolved import Allocator
from aptabm.scenario.scenario import Scenario
from aptabm.theory.blotto import BlottoEquilibrium, BlottoGame
from aptabm.theory.blotto.game import Side, require_memory
from aptabm.theory.blotto.scenarios import equilibrium_of, game_of, rounds_of

SIDES: tuple[Side, Side] = ("defender", "attacker")
Maker = Callable[..., Any]  # picklable; makes one replication's strategy


class Match:
    """The work that both sides share. A race is only turned into a game if a strategy asks."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.blotto = scenario, rounds_of(scenario)
        self.equilibrium: BlottoEquilibrium | None = None

    @cached_property
    def game(self) -> BlottoGame:
        return game_of(self.scenario)

    def solve(self) -> BlottoEquilibrium:
        self.equilibrium = self.equilibrium or equilibrium_of(self.game, self.blotto.time_limit)
        return self.equilibrium


class AllocationContext:
    def __init__(self, match: Match, side: str) -> None:
        self.match, self.side, self.scenario = match, side, match.scenario
        self.written: Allocator = getattr(match.blotto, side)
        self.cpus, self.devices = self.written.cpus, len(self.scenario.fleet)

    @property
    def game(self) -> BlottoGame:
        """As this side sees it."""
        return self.match.game if self.side == "defender" else self.match.game.swapped

    def require_tables(self, count: int) -> None:
        """Refuse a strategy whose tables of devices × CPUs would not fit."""
        levels = self.match.blotto.defender.cpus + self.match.blotto.attacker.cpus + 2
        require_memory(count * self.devices * levels, f"`{self.written.strategy}`")
