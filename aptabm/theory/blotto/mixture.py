"""The strategies that the solver returns."""

from functools import cached_property

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.theory.blotto.game import Groups
from aptabm.theory.blotto.splits import MixedStrategy


class Mixture:
    """Plays `splits[k]` with `chances[k]`, and otherwise draws from `base`.

    Equal devices then swap their CPUs at random. Every sample spends the whole budget.
    """

    def __init__(self, groups: Groups, base: MixedStrategy, splits: Ints, chances: Floats) -> None:
        self._groups, self._base = groups, base
        self._splits, self._chances = splits[chances > 0], chances[chances > 0]
        self._thresholds = np.cumsum(self._chances)

    @cached_property
    def marginals(self) -> Floats:
        """The chances of 0, 1, 2, … CPUs on each device, up to the most that any device gets."""
        groups = self._groups
        drawn = groups.average(self._base.marginals)
        width = max(drawn.shape[1], self._splits.max(initial=0) + 1)
        marginals = groups.tally(self._splits, self._chances, width)
        marginals[:, : drawn.shape[1]] += max(0.0, 1 - self._chances.sum()) * drawn
        return marginals[groups.of]

    def sample(self, draws: np.random.Generator) -> Ints:
        """One split, drawn with the NumPy generator `draws`."""
        place = np.searchsorted(self._thresholds, draws.random(), side="right")
        split = self._splits[place] if place < len(self._splits) else self._base.sample(draws)
        return self._groups.shuffle(split, draws)
