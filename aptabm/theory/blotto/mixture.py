"""The strategies that the solver returns."""

from functools import cached_property

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.theory.blotto.game import Groups
from aptabm.theory.blotto.product import ProductForm


class Mixture:
    """Plays `splits[k]` with `chances[k]`, and otherwise draws from the product form.

    Equal devices then swap their CPUs at random. Every sample spends the whole budget.
    """

    def __init__(
        self, groups: Groups, splits: Ints, chances: Floats, product: ProductForm | None = None
    ) -> None:
        self._groups, self._product = groups, product
        self._splits, self._chances = splits[chances > 0], chances[chances > 0]
        self._thresholds = np.cumsum(self._chances)

    @cached_property
    def marginals(self) -> Floats:
        """The chances of 0, 1, 2, … CPUs on each device, up to the most that any device gets."""
        groups = self._groups
        drawn = (
            groups.average(self._product.marginals) if self._product else np.empty((len(groups), 0))
        )
        width = max(drawn.shape[1], self._splits.max(initial=0) + 1)
        marginals = groups.tally(self._splits, self._chances, width)
        marginals[:, : drawn.shape[1]] += max(0.0, 1 - self._chances.sum()) * drawn
        return marginals[groups.of]

    def sample(self, draws: np.random.Generator) -> Ints:
        """One split."""
        place = int(np.searchsorted(self._thresholds, draws.random(), side="right"))
        if self._product and place == len(self._splits):
            return self._groups.shuffle(self._product.sample(draws), draws)
        return self._groups.shuffle(self._splits[min(place, len(self._splits) - 1)], draws)
