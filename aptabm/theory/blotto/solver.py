"""Equilibria whose value is bounded from both sides by exact best replies."""

import math
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.theory.blotto.game import Game, Side, require_memory
from aptabm.theory.blotto.mixture import Mixture
from aptabm.theory.blotto.oracle import Pool, close_gap, gap
from aptabm.theory.blotto.product import ProductForm
from aptabm.theory.blotto.relaxation import relaxed_marginals

TOLERANCE = 1e-6
_TABLES_HELD = 10  # of devices × CPUs numbers a side, at the solver's peak


@dataclass(frozen=True)
class Equilibrium:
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


def solve_game(game: Game, time_limit: float = 60.0) -> Equilibrium:
    """Solve a game given from the defender's side, taking about `time_limit` seconds at most."""
    levels = game.cpus + game.opponent_cpus + 2
    require_memory(_TABLES_HELD * game.devices * levels, "The Blotto solver")
    deadline = time.monotonic() + time_limit
    views = (game, game.swapped)
    even = pools = [Pool(view) for view in views]
    if gap(*pools) > TOLERANCE:
        # Half the time is kept for what follows, which can stop at any moment with true bounds.
        if relaxed := relaxed_marginals(game, deadline - time_limit / 2):
            fitted = (_fit(*side, deadline) for side in zip(views, relaxed, strict=True))
            pools = [Pool(*side) for side in zip(views, fitted, strict=True)]
        close_gap(pools[0], pools[1], TOLERANCE, deadline)
    defender, attacker = (
        max(side, key=lambda pool: pool.guarantee) for side in zip(pools, even, strict=True)
    )
    lower, upper = sorted(
        [defender.guarantee + 0.0, 0.0 - attacker.guarantee]
    )  # rounding can cross them
    return Equilibrium(lower, upper, defender.strategy(), attacker.strategy())


def _fit(game: Game, marginals: Floats, deadline: float) -> ProductForm | None:
    """A strategy that always spends the budget, with about these marginals per group."""
    played = np.where(marginals > 1e-11, marginals, 0.0)
    played = played[:, : np.flatnonzero(played.any(axis=0))[-1] + 1]
    form = ProductForm.fitted(np.ascontiguousarray(played[game.groups.of]), game.cpus, deadline)
    usable = form.log_weight > -math.inf and np.isfinite(form.marginals).all()
    return form if usable else None


def exploitability(
    game: Game,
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
