"""How far one more takeover could spread along links. It sizes intervals, never a mean."""

from functools import cached_property

import numpy as np

from aptabm.arrays import Flags, Floats
from aptabm.scenario.resolved import Links

_GENERATIONS = 40  # of hops that are followed
_CRITICAL = 0.85  # takeovers that each one leads to, from which an outbreak counts as lasting
_SLIGHT = 1e-3  # of a hold: a generation that adds less than this to every device is the last


class Outbreaks:
    """Spread as a branching process, which ignores that hops onto held devices are wasted.

    Times are shares of a replication of length `span`. `mean_hold` is how long a hop holds each
    device on average, and `long_hold` how long a takeover may last. Both are 0 where none can come.
    """

    def __init__(self, links: Links, span: float, mean_hold: Floats, long_hold: Floats) -> None:
        from scipy.sparse import csr_array

        source, target, rate = links.arcs()
        rate = rate * span * (long_hold[source] > 0)
        self.group, self._long_hold = links.groups(len(long_hold)), long_hold
        # The time for which each device is held, per unit of time that a neighbour is.
        shape = len(long_hold), len(long_hold)
        self._passes = csr_array((rate * mean_hold[target], (target, source)), shape)
        self._rates = np.bincount(self.group[target], rate, len(long_hold))

    @cached_property
    def is_lasting(self) -> Flags:
        """The devices on which the generations of an outbreak need not shrink."""
        held = self._long_hold
        for _ in range(_GENERATIONS):
            held = np.minimum(self._passes @ held / _CRITICAL, 1.0)
            if not (is_lasting := (held >= self._long_hold) & (held > 0)).any():
                break
        return is_lasting

    @cached_property
    def lifetime(self) -> Floats:
        """How long an outbreak in the device's group may last. In a small one, all end by chance.

        Even if every link fired all the time, all devices would be safe for a share of at least
        exp(−load) of the time. That bounds the mean stretch between two such moments.
        """
        load = np.bincount(self.group, self._passes.sum(axis=1), len(self.group)).clip(max=50)
        stretch = np.expm1(load) / np.where(self._rates > 0, self._rates, 1.0)
        return np.minimum(self._long_hold + 2 * stretch[self.group], 1.0) * (self._long_hold > 0)

    def held_after(self, starts: Flags) -> Floats:
        """How long each device is held because these were taken once."""
        total = held = self._long_hold * starts
        for generation in range(2, _GENERATIONS):
            # However fast the hops, each step prolongs a hold only until the next scan.
            held = np.minimum(self._passes @ held, generation * self._long_hold.max())
            total = total + held
            if (held <= _SLIGHT * self._long_hold).all():
                break
        return np.minimum(total, self.lifetime)

    def worst_starts(self, weights: Floats) -> Flags:
        """In each group, the device whose takeover leads to the most weighted time held."""
        total, passes = weights, self._passes.T
        for _ in range(_GENERATIONS):
            weights = np.minimum(passes @ weights, 1e100)
            total = total + weights
            if (weights <= _SLIGHT * total).all():
                break
        ranked = np.lexsort((-total * self._long_hold, self.group))
        starts = np.zeros(len(ranked), bool)
        starts[ranked[np.diff(self.group[ranked], prepend=-1) > 0]] = True
        return starts
