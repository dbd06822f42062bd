"""Min et al.'s contest, in which more CPUs win a device, and the shortcuts that only it allows."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.theory.blotto.game import BlottoGame


class Contest(BlottoGame):
    """Each device pays sgn(M − N), so the payoff is the protection level R of equation (1).

    Args:
        data: The amount of data on each device.
        cpus: The budget of the side that maximises R.
        opponent_cpus: The other side's budget.

    Example:
        >>> Contest([3, 1], cpus=4, opponent_cpus=3).payoff(np.array([4, 0]), np.array([2, 1]))
        0.5
    """

    rising = True

    @cached_property
    def swapped(self) -> Contest:
        return Contest(self.data, self.opponent_cpus, self.cpus)

    @property
    def cap(self) -> int:
        """One more than the opponent has always wins, but the budget must still fit somewhere."""
        return min(self.cpus, max(self.opponent_cpus + 1, -(-self.cpus // self.devices)))

    def payoffs(self, rows: Ints, own: Ints, opposed: Ints) -> Floats:
        return np.sign(np.subtract(own, opposed, dtype=float))

    def steps(self, row: int, cap: int, opposed_cap: int) -> tuple[Ints, Ints, Floats]:
        # From a loss at level 0, the payoff rises by one on drawing level and one on passing.
        levels = np.arange(opposed_cap + 1)
        lost, tied, beaten = levels[1:], levels[1 : cap + 1], levels[:cap]
        own = np.concatenate([np.zeros_like(lost), tied, beaten + 1])
        return own, np.concatenate([lost, tied, beaten]), np.where(own == 0, -1.0, 1.0)

    def step_count(self, caps: Ints, opposed_caps: Ints) -> int:
        return int(caps.sum() + 3 * opposed_caps.sum())

    def rough_marginals(self) -> tuple[Floats, Floats]:
        """The continuous game's: uniform up to twice a device's share of the larger budget."""
        larger = max(self.cpus, self.opponent_cpus)
        tops = 2 * larger * self.shares[self.groups.leaders, None] + 1e-12

        def marginals(game: BlottoGame) -> Floats:
            # Each amount is rounded up or down at random, which keeps its mean.
            ends = np.minimum(np.arange(min(game.cap, int(tops.max()) + 1) + 1), tops)
            at_least = game.cpus / larger * np.diff(ends - ends**2 / (2 * tops))
            return -np.diff(at_least, prepend=1, append=0)

        return marginals(self), marginals(self.swapped)

    def _averaged(self, marginals: Floats, rows: Ints, width: int) -> Floats:
        shared = min(width, marginals.shape[1])
        at_most = np.cumsum(marginals[:, :shared], axis=1)
        averaged = np.empty((len(rows), width))
        averaged[:, :shared] = at_most - 1
        averaged[:, 1:shared] += at_most[:, :-1]
        averaged[:, shared:] = 2 * at_most[:, -1:] - 1
        return averaged
