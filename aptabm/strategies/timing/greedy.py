"""`greedy`: the benchmark of Xiao et al., section VII."""

from typing import Any, NamedTuple

from aptabm.scenario.resolved import DEFAULT_GRID
from aptabm.strategies.timing.actions import TIE, hindsight
from aptabm.strategies.timing.context import Prepared, TimingContext


class GreedyDefender(NamedTuple):
    """Takes the level that would have done best in the last cycle, the longest among equals."""

    grid: int

    def next_interval(self, seen: Any, draws: Any) -> float:
        best, best_utility = 0.0, -1.0
        for level in range(self.grid, 0, -1):
            interval = level / self.grid * seen.max_interval
            utility = hindsight(seen, interval)
            if level == self.grid or utility > best_utility + TIE:
                best, best_utility = interval, utility
        return best


def prepare_defender(context: TimingContext) -> Prepared:
    strategy = GreedyDefender(context.scenario.defender.grid or DEFAULT_GRID)
    return Prepared(lambda _: strategy)
