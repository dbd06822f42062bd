"""`q_learning` and `q_learning_mixed`: Algorithms 1 and 2 of Xiao et al."""

import math
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules.jit import rule
from aptabm.strategies.timing.actions import Actions, play, prepare_learner
from aptabm.strategies.timing.context import Prepared, TimingContext


class QLearning(NamedTuple):
    """Its state is the last y + z rounded up to a level, with one more for a clean scan."""

    actions: Actions
    learning_rate: float  # γ
    discount: float  # δ
    exploration: float  # ε
    quality: Floats  # Q, by slot, state and action
    value: Floats  # V, by slot and state
    favourite: Ints  # by slot and state: the action of highest quality, or -1 if several tie
    state: Ints  # by slot

    def next_interval(self, seen: Any, draws: Any) -> float:
        slot, grid = seen.slot, self.actions.grid
        # The allowance keeps a time that is exactly on a level from rounding past it.
        level = math.ceil(min(seen.breach_time / seen.max_interval, 1.0) * grid - 1e-9)
        state = level + int(not (seen.breached or seen.attacked))
        if seen.cycle:
            _learn(self, slot, seen.utility + self.discount * self.value[slot, state])
        self.state[slot] = state

        action, choices = self.favourite[slot, state], self.quality.shape[2]
        if action < 0:
            action = _break_tie(self.quality[slot, state], self.value[slot, state], draws.random())
        if draws.random() < self.exploration and choices > 1:  # equation (54)
            action = (action + 1 + int(draws.random() * (choices - 1))) % choices
        return play(self.actions, action, seen, draws)


def prepare_defender(
    context: TimingContext, learning_rate: float, discount: float, exploration: float, mixing: Any
) -> Prepared:
    def make(actions: Actions, count: int, choices: int) -> QLearning:
        states = count, actions.grid + 2
        tables = np.zeros((*states, choices)), np.zeros(states), np.full(states, -1)
        return QLearning(
            actions, learning_rate, discount, exploration, *tables, np.zeros(count, np.uint32)
        )

    return prepare_learner(
        context, mixing, lambda grid, choices: 8 * (grid + 2) * (choices + 2), make
    )


@rule
def _learn(learner: QLearning, slot: int, target: float) -> None:
    """Equations (52) and (53), for the state and action of the cycle that has just ended."""
    state, action = learner.state[slot], learner.actions.action[slot]
    row = learner.quality[slot, state]
    row[action] += learner.learning_rate * (target - row[action])
    best, favourite, is_tied = row[0], 0, False
    for action in range(1, len(row)):
        is_better = row[action] > best
        is_tied = (is_tied & (not is_better)) | (row[action] == best)
        favourite = max(favourite, action * is_better)
        best = row[action] if is_better else best
    learner.value[slot, state] = best
    learner.favourite[slot, state] = -1 if is_tied else favourite


@rule
def _break_tie(row: Floats, best: float, spot: float) -> int:
    """One of the best actions, chosen by `spot`, which lies between 0 and 1."""
    equals = 0
    for action in range(len(row)):
        equals += int(row[action] == best)
    action, skip = -1, int(spot * equals)
    while skip >= 0:
        action += 1
        skip -= int(row[action] == best)
    return action
