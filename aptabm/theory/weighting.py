"""How a subjective player distorts chances: equation (1) of Xiao et al. (2017)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aptabm.arrays import Flags, Floats, Ints
from aptabm.errors import InputError
from aptabm.scenario.distributions import Distribution, Distributions, Kind
from aptabm.scenario.parts import DEFAULT_GRID, Player, Weighting
from aptabm.theory.batching import batches
from aptabm.theory.laws import Law, limits_allowed
from aptabm.theory.quadrature import FROM_START, WEIGHTS

RESIDUE = 1e-15  # what rounding leaves of 1 − 0.7 − 0.3, which w would magnify


@limits_allowed
def prelec(chance: ArrayLike, alpha: ArrayLike) -> Floats:
    """w(p) = exp(−(−ln p)^α). A chance within rounding of 0 or 1 counts as exactly that."""
    chance, alpha = np.asarray(chance, float), np.asarray(alpha, float)
    if not (np.abs(chance - 0.5) <= 0.5 + 1e-9).all():
        raise InputError("A probability must lie between 0 and 1.")
    if not ((alpha > 0) & (alpha < np.inf)).all():
        raise InputError("alpha must be a positive number.")
    chance = np.where(chance < RESIDUE, 0.0, np.where(chance > 1 - RESIDUE, 1.0, chance))
    return np.exp(-((-np.log(chance)) ** alpha))


def cumulative_weights(chances: ArrayLike, alpha: float) -> Floats:
    """The steps of w(F) along the last axis, F being the running sum of `chances`."""
    running = np.cumsum(chances, axis=-1)
    return np.diff(prelec(running / running[..., -1:], alpha), prepend=0.0)


@dataclass(frozen=True)
class View:
    """How one player judges the game: Prelec's α, how it is applied, and M or N levels."""

    alpha: float = 1.0
    weighting: Weighting = "outcome"
    grid: int = DEFAULT_GRID

    def __post_init__(self) -> None:
        if not 0 < self.alpha < np.inf:
            raise InputError(f"alpha must be a positive number, not {self.alpha}.")
        if self.weighting not in ("outcome", "cumulative"):
            raise InputError(f"weighting is 'outcome' or 'cumulative', not {self.weighting!r}.")
        if self.grid < 1:
            raise InputError(f"grid must be at least 1, not {self.grid}.")

    @classmethod
    def of(cls, player: Player | View) -> View:
        return cls(player.alpha, player.weighting, player.grid or DEFAULT_GRID)

    def weigh(
        self, chances: ArrayLike, longest_first: bool = False, measured: bool = False
    ) -> Floats:
        """The weights of ascending outcomes, along the last axis.

        Cumulative weights start from the attacker's best outcome, which is the shortest duration
        or wait but the longest scan interval. `measured` outcomes are always weighted that way.
        """
        chances = np.asarray(chances, float)
        if self.alpha == 1:
            return chances
        if self.weighting == "outcome" and not measured:
            return prelec(chances, self.alpha)
        step = -1 if longest_first else 1
        return cumulative_weights(chances[..., ::step], self.alpha)[..., ::step]

    def weigh_tables(self, column: Distributions, longest_first: bool = False) -> Law:
        def weigh(table: Distribution) -> Floats:
            return self.weigh(table.probs, longest_first, measured=table.kind == Kind.SAMPLES)

        return Law.of(column, weigh)

    def belief(self, durations: Distributions) -> Belief:
        return Belief(self.weigh_tables(durations), self.alpha)


@dataclass(frozen=True, eq=False)
class Belief:
    """Attack durations as one player weighs them, one per row."""

    law: Law  # its tables are weighted already
    alpha: float

    def take(self, rows: Ints | Flags) -> Belief:
        return Belief(self.law.take(rows), self.alpha)

    @limits_allowed
    def finished(self, time: Floats, slack: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """The weight of an attack finishing within `time`, and the weighted time then left."""
        bent = self.law.continuous & (self.alpha != 1) & (time > 0) & (time < np.inf)
        weight, moment = self.law.fixed_where(bent, np.inf).below(time, slack)
        held = np.where(weight > 0, np.maximum(time * weight - moment, 0), 0.0)
        rows = np.flatnonzero(bent)
        for batch in batches(np.full(len(rows), 4 * len(WEIGHTS))):
            part = rows[batch]
            weight[part], held[part] = self.take(part)._integrate(time[part])
        return weight, held

    @limits_allowed
    def loss(self, interval: Floats, wait: Floats | float = 0.0) -> Floats:
        """The weighted share of a cycle that the attacker holds: g(x) when it does not wait."""
        weight, held = self.finished(np.where(wait < interval, interval - wait, 0.0))
        return np.where(interval < np.inf, held / interval, weight)

    def _weighted(self, times: Floats) -> Floats:
        return np.exp(-(self.law.surprisal(times) ** self.alpha))

    def _integrate(self, time: Floats) -> tuple[Floats, Floats]:
        """w(F(time)) and the integral of w(F) up to there, for continuous durations."""
        law = self.law
        start, end = law.exceeded(1), law.exceeded(0)
        is_gamma_like = (law.kind == Kind.GAMMA) | (law.kind == Kind.WEIBULL)
        middle = np.where(is_gamma_like, law.mean, law.exceeded(0.5))
        span = np.maximum(np.minimum(time, middle) - start, 0)
        held = span * (self._weighted(start[:, None] + span[:, None] * FROM_START) @ WEIGHTS)
        # Past the middle the integral runs over log time, since it may span many magnitudes.
        late = np.flatnonzero(time > middle)
        growth = np.log(np.minimum(time, end)[late] / middle[late])
        times = middle[late, None] * np.exp(growth[:, None] * FROM_START)
        held[late] += growth * ((self.take(late)._weighted(times) * times) @ WEIGHTS)
        return self._weighted(time[:, None])[:, 0], held + np.maximum(time - end, 0)
