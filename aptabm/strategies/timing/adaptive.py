"""`adaptive`: a learner whose state is its own last action, which is what the attacker answers."""

import math
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules.jit import rule
from aptabm.strategies.timing.actions import TIE, Actions, hindsight, play, prepare_learner
from aptabm.strategies.timing.bandit import BYTES_PER_ACTION, Bandit, new_bandit, next_action
from aptabm.strategies.timing.context import Prepared, TimingContext


class Adaptive(NamedTuple):
    actions: Actions
    discount: float
    exploration: float  # the chance in the first cycle
    fade: float  # cycles over which that chance falls by a factor of e
    mean: Floats  # utility, by slot, last action and action
    tries: Ints  # likewise
    value: Floats  # by slot and last action
    tick: float  # in time units
    bandit: Bandit  # takes over wherever scans can miss

    def next_interval(self, seen: Any, draws: Any) -> float:
        if seen.detection < 1:
            return play(self.actions, next_action(self.bandit, seen), seen, draws)
        slot = seen.slot
        state = self.actions.action[slot]
        if seen.cycle:
            _learn(self, seen, self.actions.revealed[slot] + 0, state + 0)
        action, self.value[slot, state] = _best_action(self, slot, state)
        if draws.random() < self.exploration * math.exp(-seen.cycle / self.fade):
            action = int(draws.random() * self.value.shape[1])
        return play(self.actions, action, seen, draws)


def prepare_defender(
    context: TimingContext, discount: float, exploration: float, fade: float, mixing: int | None
) -> Prepared:
    def make(actions: Actions, count: int, choices: int) -> Adaptive:
        shape = count, choices, choices
        tables = np.zeros(shape), np.zeros(shape, np.int64), np.zeros((count, choices))
        tick = 1 / context.scenario.ticks_per_unit
        bandit = new_bandit(actions, count, choices, exploration)
        return Adaptive(actions, discount, exploration, fade, *tables, tick, bandit)

    def table_bytes(_: int, choices: int) -> int:
        return choices * (16 * (choices + 1) + BYTES_PER_ACTION)

    return prepare_learner(context, mixing, table_bytes, make)


@rule
def _learn(learner: Adaptive, seen: Any, state: int, action: int) -> None:
    """Score the action taken and, where the scan shows how they would have done, the others.

    Going by its own few tries alone, an action that was unlucky is never taken again.
    """
    slot, actions = seen.slot, learner.actions
    rounding = 2 * seen.cpus * learner.tick + TIE * seen.interval
    if len(actions.cumulative) or abs(seen.elapsed * seen.cpus - seen.interval) > rounding:
        _average_in(learner, (slot, state, action), seen.utility)
        return
    # A clean scan says nothing of later ones. Once one has left them out in this state, scoring
    # them from the other cycles alone would be unfair to them.
    is_unbiased = learner.tries[slot, state, actions.grid - 1] == learner.tries[slot, state, 0]
    known = actions.grid if (seen.breached or seen.attacked) and is_unbiased else action + 1
    for level in range(known):
        utility = hindsight(seen, actions.levels[level] * seen.max_interval)
        _average_in(learner, (slot, state, level), utility)


@rule
def _average_in(learner: Adaptive, cell: tuple[int, int, int], utility: float) -> None:
    learner.tries[cell] += 1
    learner.mean[cell] += (utility - learner.mean[cell]) / learner.tries[cell]


@rule
def _best_action(learner: Adaptive, slot: int, state: int) -> tuple[int, float]:
    best, best_value = 0, -math.inf
    for action in range(learner.value.shape[1]):
        value = learner.mean[slot, state, action] + learner.discount * learner.value[slot, action]
        if value >= best_value:
            best, best_value = action, value
    return best, best_value
