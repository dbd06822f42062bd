"""How a subjective player distorts chances: equation (1) of Xiao et al. (2017)."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from aptabm.arrays import Flags, Floats, Ints
from aptabm.errors import InputError, Invalid
from aptabm.scenario.distributions import Distribution, Distributions, Kind
from aptabm.scenario.resolved import DEFAULT_GRID, Player, Weighting
from aptabm.scenario.syntax.weighting import check_alpha, is_function, on_arrays
from aptabm.theory.batching import batches
from aptabm.theory.distributions.laws import Law, limits_allowed
from aptabm.theory.distributions.quadrature import FROM_START, WEIGHTS

RESIDUE = 1e-15  # what rounding leaves of 1 − 0.7 − 0.3, which w would magnify


class Curve(ABC):
    """A weighting function w. It maps −ln p to −ln w, which keeps both tails precise."""

    by_outcome = False  # a table's outcomes each get w(p), and not a step of w(F)
    pieces = 1  # into which an integral of w(F) is cut

    @abstractmethod
    def bend(self, surprisal: Floats) -> Floats:
        """−ln w, given −ln p."""

    def unbend(self, bent: Floats) -> Floats:
        """The inverse of `bend`, by bisection on the logarithm."""
        low = np.full(bent.shape, -700.0)
        for step in 700 / 2.0 ** np.arange(60):
            low += step * (self.bend(np.exp(low + step)) < bent)
        return np.where((bent > 0) & (bent < np.inf), np.exp(low), bent)

    @limits_allowed
    def __call__(self, chance: Floats) -> Floats:
        if not (np.abs(chance - 0.5) <= 0.5 + 1e-9).all():
            raise InputError("A probability must lie between 0 and 1.")
        chance = np.where(chance < RESIDUE, 0.0, np.where(chance > 1 - RESIDUE, 1.0, chance))
        return np.exp(-self.bend(-np.log(chance)))

    def steps(self, chances: ArrayLike) -> Floats:
        """The steps of w(F) along the last axis, F being the running sum of `chances`."""
        running = np.cumsum(chances, axis=-1)
        return np.diff(self(running / running[..., -1:]), prepend=0.0)


@dataclass(frozen=True)
class Prelec(Curve):
    alpha: float | Floats
    by_outcome: bool = False

    def __post_init__(self) -> None:
        if not np.all((self.alpha > 0) & (self.alpha < np.inf)):
            raise InputError("alpha must be a positive number.")

    def bend(self, surprisal: Floats) -> Floats:
        return surprisal**self.alpha

    def unbend(self, bent: Floats) -> Floats:
        return bent ** (1 / self.alpha)


@dataclass(frozen=True)
class TverskyKahneman(Curve):
    """w(p) = p^α / (p^α + (1 − p)^α)^(1/α)."""

    alpha: float

    def bend(self, surprisal: Floats) -> Floats:
        own, rest = self.alpha * surprisal, self.alpha * np.log(-np.expm1(-surprisal))
        return own + np.logaddexp(-own, rest) / self.alpha


@dataclass(frozen=True, eq=False)
class OwnCurve(Curve):
    function: Callable[[Floats], Floats]
    pieces = 16  # it may have corners, as one drawn through measured points does

    def bend(self, surprisal: Floats) -> Floats:
        weight = np.array(np.exp(-surprisal))
        if (inside := (weight > 0) & (weight < 1)).any():
            weight[inside] = np.clip(self.function(weight[inside]), 0, 1)
        return -np.log(weight)


UNBENT = Prelec(1.0)


def prelec(chance: ArrayLike, alpha: ArrayLike) -> Floats:
    """Prelec's weight w(p) = exp(−(−ln p)^α).

    Args:
        chance: Any array of p. One within rounding of 0 or 1 counts as exactly that.
        alpha: α, which broadcasts against it.

    Example:
        >>> prelec([0.04, 0.5], alpha=0.8)
    """
    return Prelec(np.asarray(alpha, float))(np.asarray(chance, float))


@dataclass(frozen=True)
class View:
    """How one player judges the game.

    Args:
        alpha: The weighting's parameter; 1 is objective.
        weighting: "outcome", "cumulative", "tversky_kahneman", or a function w(p).
        grid: The player's number of levels, M or N.
    """

    alpha: float = 1.0
    weighting: Weighting | Callable[[float], float] = "outcome"
    grid: int = DEFAULT_GRID
    curve: Curve = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not 0 < self.alpha < np.inf:
            raise InputError(f"alpha must be a positive number, not {self.alpha}.")
        if self.grid < 1:
            raise InputError(f"grid must be at least 1, not {self.grid}.")
        try:
            object.__setattr__(self, "curve", self._curve())
        except Invalid as problem:
            raise InputError(f"weighting: {problem.cause}") from None

    def _curve(self) -> Curve:
        weighting, alpha, names = self.weighting, float(self.alpha), get_args(Weighting)
        if callable(weighting):
            return OwnCurve(on_arrays(weighting))
        if is_function(weighting):
            raise Invalid(f"the {weighting} was not saved. Pass it again, from Python.")
        if weighting not in names:
            raise Invalid(f"expected {', '.join(names)} or a function, not {weighting!r}.")
        check_alpha(weighting, alpha)
        if alpha == 1:
            return UNBENT
        if weighting == "tversky_kahneman":
            return TverskyKahneman(alpha)
        return Prelec(alpha, by_outcome=weighting == "outcome")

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
        if self.curve == UNBENT:
            return chances
        if self.curve.by_outcome and not measured:
            return self.curve(chances)
        step = -1 if longest_first else 1
        return self.curve.steps(chances[..., ::step])[..., ::step]

    def weigh_tables(self, column: Distributions, longest_first: bool = False) -> Law:
        def weigh(table: Distribution) -> Floats:
            return self.weigh(table.probs, longest_first, measured=table.kind == Kind.SAMPLES)

        return Law.of(column, weigh)

    def belief(self, durations: Distributions) -> Belief:
        return Belief(self.weigh_tables(durations), self.curve)


@dataclass(frozen=True, eq=False)
class Belief:
    """Attack durations as one player weighs them, one per row."""

    law: Law  # its tables are weighted already
    curve: Curve

    def take(self, rows: Ints | Flags) -> Belief:
        return Belief(self.law.take(rows), self.curve)

    @limits_allowed
    def finished(self, time: Floats, slack: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """The weight of an attack finishing within `time`, and the weighted time then left."""
        bent = self.law.continuous & (self.curve != UNBENT) & (time > 0) & (time < np.inf)
        weight, moment = self.law.fixed_where(bent, np.inf).below(time, slack)
        held = np.where(weight > 0, np.maximum(time * weight - moment, 0), 0.0)
        rows = np.flatnonzero(bent)
        for batch in batches(np.full(len(rows), 4 * len(WEIGHTS) * self.curve.pieces)):
            part = rows[batch]
            weight[part], held[part] = self.take(part)._integrate(time[part])
        return weight, held

    @limits_allowed
    def loss(self, interval: Floats, wait: Floats | float = 0.0) -> Floats:
        """The weighted share of a cycle that the attacker holds: g(x) when it does not wait."""
        weight, held = self.finished(np.where(wait < interval, interval - wait, 0.0))
        return np.where(interval < np.inf, held / interval, weight)

    def _weighted(self, times: Floats) -> Floats:
        return np.exp(-self.curve.bend(self.law.surprisal(times)))

    def _integrate(self, time: Floats) -> tuple[Floats, Floats]:
        """w(F(time)) and the integral of w(F) up to there, for continuous durations."""
        law, pieces = self.law, self.curve.pieces
        nodes = (np.arange(pieces)[:, None] + FROM_START).ravel() / pieces
        weights = np.tile(WEIGHTS, pieces) / pieces
        chances = np.tile([0, 0.5, 1], (len(law), 1))
        start, median, end = law.quantile(chances, 1 - chances).T
        is_gamma_like = (law.kind == Kind.GAMMA.value) | (law.kind == Kind.WEIBULL.value)
        middle = np.where(is_gamma_like, law.mean, median)
        span = np.maximum(np.minimum(time, middle) - start, 0)
        held = span * (self._weighted(start[:, None] + span[:, None] * nodes) @ weights)
        # Past the middle the integral runs over log time, since it may span many magnitudes.
        late = np.flatnonzero(time > middle)
        growth = np.log(np.minimum(time, end)[late] / middle[late])
        times = middle[late, None] * np.exp(growth[:, None] * nodes)
        held[late] += growth * ((self.take(late)._weighted(times) * times) @ weights)
        return self._weighted(time[:, None])[:, 0], held + np.maximum(time - end, 0)
