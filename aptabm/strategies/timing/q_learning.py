"""`q_learning` and `q_learning_mixed`: Algorithms 1 and 2 of Xiao et al."""

import math
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules.jit import rule
from aptabm.strategies.timing.brief import Brief, Prepared
from aptabm.strategies.timing.menu import Menu, play, prepare_learner


class QLearning(NamedTuple):
    """Its state is the last y + z rounded up to a level, with one more for a clean scan."""

    menu: Menu
    learning_rate: float  # γ
    discount: float  # δ
    exploration: float  # ε
    quality: Floats  # Q, by slot, state and action
    state: Ints  # by slot

    def next_interval(self, seen: Any, draws: Any) -> float:
        slot, grid = seen.slot, self.menu.grid
        state = grid + 1
        if seen.breached or seen.attacked:
            # The allowance keeps a time that is exactly on a level from rounding past it.
            state = math.ceil(min(seen.breach_time / seen.max_interval, 1.0) * grid - 1e-9)
        if seen.cycle:  # equations (52) and (53)
            last = slot, self.state[slot], self.menu.action[slot]
            target = seen.utility + self.discount * _best(self.quality, slot, state)
            self.quality[last] += self.learning_rate * (target - self.quality[last])
        self.state[slot] = state

        action = _greedy(self.quality, slot, state, draws.random())
        actions = self.quality.shape[2]
        if draws.random() < self.exploration and actions > 1:  # equation (54)
            action = (action + 1 + int(draws.random() * (actions - 1))) % actions
        return play(self.menu, action, seen, draws)


def prepare_defender(
    brief: Brief,
    learning_rate: float = 0.7,
    discount: float = 0.7,
    exploration: float = 0.1,
    mixing: int | None = None,
) -> Prepared:
    def make(menu: Menu, count: int, actions: int) -> QLearning:
        quality = np.zeros((count, menu.grid + 2, actions))
        state = np.zeros(count, np.int64)
        return QLearning(menu, learning_rate, discount, exploration, quality, state)

    return prepare_learner(brief, mixing, lambda grid, actions: 8 * (grid + 2) * actions, make)


@rule
def _best(quality: Floats, slot: int, state: int) -> float:
    best = quality[slot, state, 0]
    for action in range(1, quality.shape[2]):
        best = max(best, quality[slot, state, action])
    return best


@rule
def _greedy(quality: Floats, slot: int, state: int, spot: float) -> int:
    """The action of highest quality; `spot`, between 0 and 1, chooses among equals."""
    best, equals, chosen = _best(quality, slot, state), 0, 0
    for action in range(quality.shape[2]):
        is_best = int(quality[slot, state, action] == best)
        equals, chosen = equals + is_best, chosen + is_best * action
    if equals == 1:
        return chosen
    skip = int(spot * equals)
    for chosen in range(quality.shape[2]):
        skip -= int(quality[slot, state, chosen] == best)
        if skip < 0:
            break
    return chosen
