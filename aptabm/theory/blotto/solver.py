"""Equilibria whose value is bounded from both sides by exact best replies."""

import math
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.theory.blotto.game import BlottoGame, Side, require_memory
from aptabm.theory.blotto.mixture import Mixture
from aptabm.theory.blotto.oracle import DoubleOracle, StrategySet, gap
from aptabm.theory.blotto.product import ProductForm
from aptabm.theory.blotto.relaxation import relaxed_marginals

TOLERANCE = 1e-6
_FEW_STRATEGIES = 1000  # beyond these, the double oracle is slower than a flow over splits
_TABLES_HELD = 10  # of devices × CPUs numbers a side, at the solver's peak


@dataclass(frozen=True)
class BlottoEquilibrium:
    """`defender` earns at least `lower` on average, and `attacker` concedes at most `upper`."""

    lower: float
    upper: float
    defender: Mixture
    attacker: Mixture

    @property
    def value(self) -> float:
        """The middle of the bounds."""
        return (self.lower + self.upper) / 2

    @property
    def certified(self) -> bool:
        """Whether the bounds met. They stay true if the solver stopped before that."""
        return self.upper - self.lower <= TOLERANCE

    @property
    def notes(self) -> tuple[str, ...]:
        """What a user must be told."""
        stopped = (
            "The Blotto solver stopped before its bounds met: the game's value lies between "
            f"{self.lower:.6f} and {self.upper:.6f}. A longer blotto.time_limit may narrow them."
        )
        return () if self.certified else (stopped,)


def solve_game(game: BlottoGame, time_limit: float = 60.0) -> BlottoEquilibrium:
    """Solve a game given from the defender's side, taking about `time_limit` seconds at most."""
    levels = game.cpus + game.opponent_cpus + 2
    require_memory(_TABLES_HELD * game.devices * levels, "the Blotto solver")
    search = _Search(game, time.monotonic() + time_limit)
    search.run()
    defender, attacker = search.best
    lower, upper = sorted(
        [defender.guarantee + 0.0, 0.0 - attacker.guarantee]
    )  # rounding can cross them
    return BlottoEquilibrium(lower, upper, defender.strategy(), attacker.strategy())


class _Search:
    """Tries ever slower ways to close the gap, and keeps each side's best strategy."""

    def __init__(self, game: BlottoGame, deadline: float) -> None:
        self._views, self._deadline = (game, game.swapped), deadline
        self._oracles = [DoubleOracle(StrategySet(game), StrategySet(game.swapped))]

    @property
    def best(self) -> list[StrategySet]:
        sides = zip(*(oracle.pools for oracle in self._oracles), strict=True)
        return [max(pools, key=lambda pool: pool.guarantee) for pools in sides]

    @property
    def _is_open(self) -> bool:
        return gap(*self.best) > TOLERANCE and time.monotonic() < self._deadline

    def run(self) -> None:
        game, opponent = self._views
        if self._is_open:
            self._start_from(relaxed_marginals(game, self._after(0.6)) or game.rough_marginals())
        if self._is_open:
            self._oracles[-1].run(TOLERANCE, self._after(0.2), _FEW_STRATEGIES)
        if self._is_open:
            # It is the smaller budget that cannot keep to its relaxed marginals.
            if game.cpus <= opponent.cpus:
                self._start_from(relaxed_marginals(game, self._after(0.8), exact=True))
            elif found := relaxed_marginals(opponent, self._after(0.8), exact=True):
                self._start_from(found[::-1])
        if self._is_open:
            min(self._oracles, key=lambda oracle: gap(*oracle.pools)).run(TOLERANCE, self._deadline)

    def _after(self, share: float) -> float:
        """When that share of the remaining time will have passed."""
        return share * self._deadline + (1 - share) * time.monotonic()

    def _start_from(self, marginals: tuple[Floats, Floats] | None) -> None:
        if marginals:
            own, opposed = (
                StrategySet(view, _fit(view, wanted, self._after(share)))
                for view, wanted, share in zip(self._views, marginals, (0.4, 0.7), strict=True)
            )
            self._oracles.append(DoubleOracle(own, opposed))


def _fit(game: BlottoGame, marginals: Floats, deadline: float) -> ProductForm | None:
    """A strategy that always spends the budget, with about these marginals per group."""
    played = np.where(marginals > 1e-11, marginals, 0.0)
    played = played[:, : np.flatnonzero(played.any(axis=0))[-1] + 1]
    form = ProductForm.fitted(np.ascontiguousarray(played[game.groups.of]), game.cpus, deadline)
    usable = form.log_weight > -math.inf and np.isfinite(form.marginals).all()
    return form if usable else None


def exploitability(
    game: BlottoGame,
    strategy: ArrayLike,
    side: Side = "defender",
    value: float | None = None,
) -> float:
    """How far below the game's value a strategy falls against the best reply to it.

    `strategy` is one split, or marginals with a row per device. The game is solved unless its
    `value` is given.
    """
    if side not in ("defender", "attacker"):
        raise InputError(f"side must be 'defender' or 'attacker', not {side!r}.")
    view, sign = (game, 1) if side == "defender" else (game.swapped, -1)
    marginals = view.marginals_of(strategy)
    value = solve_game(game).value if value is None else value
    return max(0.0, sign * value - view.guarantee(marginals))
