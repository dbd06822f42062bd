"""What the built-in allocation strategies share. Each sees the game from its own side."""

from abc import ABC, abstractmethod

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules.rounds import RoundObservation
from aptabm.theory.blotto.splits import MixedStrategy


class Stationary:
    """Draws from the same plan in every round, as `equilibrium` and `theorem` do."""

    def __init__(self, plan: MixedStrategy) -> None:
        self._plan = plan

    def allocate(self, seen: RoundObservation, draws: np.random.Generator) -> Ints:
        return self._plan.sample(draws)

    def marginals(self, seen: RoundObservation) -> Floats:
        """The chances of 0, 1, 2, … CPUs on each device in this round."""
        return self._plan.marginals


class Adapting(ABC):
    """Makes a new plan once a round, whichever of its two methods is called first."""

    _round = -1
    _plan: MixedStrategy

    @abstractmethod
    def replan(self, seen: RoundObservation) -> MixedStrategy:
        """Take in the last round, and plan this one."""

    def allocate(self, seen: RoundObservation, draws: np.random.Generator) -> Ints:
        return self._plan_for(seen).sample(draws)

    def marginals(self, seen: RoundObservation) -> Floats:
        """The chances of 0, 1, 2, … CPUs on each device in this round."""
        return self._plan_for(seen).marginals

    def _plan_for(self, seen: RoundObservation) -> MixedStrategy:
        if seen.round != self._round:
            self._plan, self._round = self.replan(seen), seen.round
        return self._plan
