"""Equilibria whose value is bounded from both sides by exact best replies."""

import math
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.theory.blotto.contest import Contest
from aptabm.theory.blotto.game import BlottoGame, Side, require_memory
from aptabm.theory.blotto.mixture import Mixture
from aptabm.theory.blotto.oracle import DoubleOracle, StrategySet, duality_gap
from aptabm.theory.blotto.product import ProductForm
from aptabm.theory.blotto.relaxation import relaxed_marginals
from aptabm.theory.blotto.splits import MixedStrategy, PureStrategy, even_split

TOLERANCE = 1e-6
_TREE_GAP = 0.7 * TOLERANCE  # leaves room for the errors of turning its answer into strategies
_SMALL_BUDGET = 100
_FIT_SPEED = 2e9  # devices × levels × CPUs that take a second to fit once and reply to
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
    """Find both sides' equilibrium strategies, and bounds on the game's value.

    Args:
        game: A `Contest` or `TableGame`, from the defender's side.
        time_limit: Seconds after which the best strategies so far are returned.

    Example:
        >>> round(solve_game(Contest([1, 1, 1, 1, 1], cpus=20, opponent_cpus=15)).value, 4)
        0.2444
    """
    levels = game.cpus + game.opponent_cpus + 2
    require_memory(_TABLES_HELD * game.devices * levels, "the Blotto solver")
    defender, attacker = _Search(game, time.monotonic() + time_limit).run()
    # Rounding can cross the bounds, and adding 0.0 clears a negative zero.
    lower, upper = sorted([defender.guarantee + 0.0, 0.0 - attacker.guarantee])
    return BlottoEquilibrium(lower, upper, defender.strategy(), attacker.strategy())


class _Search:
    """Tries ever slower ways to close the gap, and keeps each side's best strategy."""

    def __init__(self, game: BlottoGame, deadline: float) -> None:
        # It is nearly always the smaller budget that must be made exact, so that side goes first.
        self._order = 1 if game.cpus <= game.opponent_cpus else -1
        self._views, self._deadline = (game, game.swapped)[:: self._order], deadline
        self._best = [
            StrategySet(view, PureStrategy(even_split(view.cpus, view.devices)))
            for view in self._views
        ]
        self._oracle: DoubleOracle | None = None

    def run(self) -> list[StrategySet]:
        """The defender's and the attacker's strategies."""
        game = self._views[0]
        relaxed = relaxed_marginals(game, self._after(0.6)) if self._is_open else None
        if self._is_open and (start := relaxed or game.rough_marginals()):
            self._offer(*(marginals[game.groups.of] for marginals in start))
        if self._is_open and relaxed:
            self._make_exact(*(marginals[game.groups.of] for marginals in relaxed))
        self._add_replies(self._deadline)
        return self._best[:: self._order]

    def _make_exact(self, own: Floats, opposed: Floats) -> None:
        """Go on from the relaxed marginals, which no strategy has matched."""
        from aptabm.theory.blotto.exact import ExactSolver  # SciPy is slow to import

        game = self._views[0]
        exact, scale = ExactSolver(game, own, opposed), game.cpus / _SMALL_BUDGET
        # Best replies often suffice, so they first get a small part of the work that a tree takes.
        few = min(50 + int(exact.reach.sum()) // 8, 1000)
        both_fall_short = self._best[1].guarantee < -game.expected(own, opposed) - 1e-3
        for both_exact in (True,) if both_fall_short else (False, True):
            self._add_replies(self._after(0.2), few)
            if both_exact and self._is_open and isinstance(game, Contest) and scale > 2:
                # The relaxed levels are then far out, and a small copy of the game shows better.
                copy = Contest(game.data, _SMALL_BUDGET, round(game.opponent_cpus / scale))
                small = _Search(copy, self._after(0.1)).run()
                exact.scale_up(small[0].strategy().marginals, small[1].strategy().marginals, scale)
            attempts = exact.attempts(both_exact, _TREE_GAP, self._after(0.95))
            while self._is_open and (found := next(attempts, None)):
                self._offer(*found)

    @property
    def _is_open(self) -> bool:
        return duality_gap(*self._best) > TOLERANCE and time.monotonic() < self._deadline

    def _after(self, share: float) -> float:
        """When that share of the remaining time will have passed."""
        return share * self._deadline + (1 - share) * time.monotonic()

    def _offer(self, *offers: MixedStrategy | Floats) -> None:
        """Keep each side's strategy, or one fitted to its marginals, if it is the best so far."""
        for side, (view, offer) in enumerate(zip(self._views, offers, strict=True)):
            base = _fit(view, offer, self._after(0.5)) if isinstance(offer, np.ndarray) else offer
            if base and (new := StrategySet(view, base)).guarantee > self._best[side].guarantee:
                self._best[side], self._oracle = new, None

    def _add_replies(self, deadline: float, most_strategies: float = math.inf) -> None:
        if not self._is_open:
            return
        if self._oracle is None:
            self._best = [StrategySet(each.game, each.strategy()) for each in self._best]
            self._oracle = DoubleOracle(*self._best)
        self._oracle.run(TOLERANCE, deadline, most_strategies)


def _fit(game: BlottoGame, marginals: Floats, deadline: float) -> ProductForm | None:
    """A strategy that always spends the budget, with about these marginals; None if too slow."""
    played = np.where(marginals > 1e-11, marginals, 0.0)
    played = played[:, : np.flatnonzero(played.any(axis=0))[-1] + 1]
    if played.size * game.cpus > _FIT_SPEED * max(1, deadline - time.monotonic()):
        return None
    form = ProductForm.fitted(np.ascontiguousarray(played), game.cpus, deadline)
    usable = form.log_weight > -math.inf and np.isfinite(form.marginals).all()
    return form if usable else None


def exploitability(
    game: BlottoGame,
    strategy: ArrayLike,
    side: Side = "defender",
    value: float | None = None,
) -> float:
    """How far below the game's value a strategy falls against the best reply to it.

    Args:
        game: A `Contest` or `TableGame`, from the defender's side.
        strategy: One split, or marginals with a row per device.
        side: Who plays the strategy.
        value: The game's value. Without it the game is solved.

    Example:
        >>> round(exploitability(Contest([1] * 10, 1000, 100), [100] * 10), 2)
        0.08
    """
    if side not in ("defender", "attacker"):
        raise InputError(f"side must be 'defender' or 'attacker', not {side!r}.")
    view, sign = (game, 1) if side == "defender" else (game.swapped, -1)
    marginals = view.marginals_of(strategy)
    value = solve_game(game).value if value is None else value
    return max(0.0, sign * value - view.guarantee(marginals))
