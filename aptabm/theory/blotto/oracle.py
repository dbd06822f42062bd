"""The double oracle: solve the game on a few strategies a side, add best replies, and repeat."""

from __future__ import annotations

import highspy
import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.theory.blotto.game import BlottoGame
from aptabm.theory.blotto.mixture import Mixture
from aptabm.theory.blotto.programs import LinearProgram
from aptabm.theory.blotto.splits import MixedStrategy, even_split

_MOST_ENTRIES = 10_000_000  # of the restricted game's matrix, and of a side's splits
# Replies to the restricted game's solution alone swing wildly. Replies to blends of it with the
# best strategy so far raise the bounds in far fewer steps.
_BLENDS = (1.0, 0.3, 0.1, 0.03)


class StrategySet:
    """One side's strategies so far, and the mixture of them that guarantees the most.

    Strategy 0 is `base`, and the others are single splits.
    """

    def __init__(self, game: BlottoGame, base: MixedStrategy) -> None:
        self.game, self._base = game, base
        self._width = game.cap + 1
        self._splits = np.zeros((1, game.devices), np.int64)  # row 0 stands in for the base
        self._base_marginals = np.zeros((len(game.groups), self._width))
        self._base_marginals[:, : base.marginals.shape[1]] = game.groups.average(base.marginals)
        self._known: set[bytes] = set()
        self.guarantee, self.best = -np.inf, np.ones(1)
        self.first_reply = self.test(self.best)

    def __len__(self) -> int:
        return len(self._splits)

    def test(self, chances: Floats) -> Ints:
        """The opponent's best reply to this mixture, which is kept if it is the best so far."""
        opponent, groups = self.game.swapped, self.game.groups
        payoff, reply = opponent.best_reply(self.opposed_gains(chances), groups.of)
        if -payoff > self.guarantee:
            self.guarantee, self.best = -payoff, chances
        return _spent_under_cap(reply, opponent)

    def test_blends(self, chances: Floats) -> list[Ints]:
        """`test` some blends of this mixture with the best so far."""
        replies = []
        for share in _BLENDS:
            blended = share * chances
            blended[: len(self.best)] += (1 - share) * self.best
            replies.append(self.test(blended))
        return replies

    def add(self, split: Ints) -> bool:
        """Whether the split is new."""
        key = split[np.lexsort((split, self.game.groups.of))].tobytes()
        if key in self._known:
            return False
        self._known.add(key)
        self._splits = np.vstack([self._splits, split])
        return True

    def opposed_gains(self, chances: Floats) -> Floats:
        """The opponent's gains against a mixture of these strategies, a row per group."""
        groups = self.game.groups
        played = np.flatnonzero(chances[1:]) + 1
        marginals = groups.tally(self._splits[played], chances[played], self._width)
        return self.game.swapped.gains(
            marginals + chances[0] * self._base_marginals, groups.leaders
        )

    def payoffs_against_newest(self, opponent: StrategySet) -> Floats:
        """What each of this side's strategies earns against the opponent's latest."""
        groups = self.game.groups
        gains = opponent.opposed_gains(1.0 * (np.arange(len(opponent)) == len(opponent) - 1))
        payoffs = gains[groups.of, self._splits].sum(axis=1)
        payoffs[0] = groups.sizes @ (gains * self._base_marginals).sum(axis=1)
        return payoffs

    def strategy(self) -> Mixture:
        return Mixture(
            self.game.groups, self._base, self._splits[1 : len(self.best)], self.best[1:]
        )


def duality_gap(own: StrategySet, opposed: StrategySet) -> float:
    """How far apart the two guarantees leave the bounds on the game's value."""
    return -opposed.guarantee - own.guarantee


class DoubleOracle:
    """Improves two sets of strategies, each with the best replies to the other."""

    def __init__(self, own: StrategySet, opposed: StrategySet) -> None:
        self._sets = own, opposed
        self._matrix = _MatrixGame(own.payoffs_against_newest(opposed)[0])
        self._replies = [opposed.first_reply], [own.first_reply]
        self._unsolved = True

    def run(self, tolerance: float, deadline: float, most_strategies: float = np.inf) -> None:
        """Until the guarantees meet, or time or room runs out. It can be run again."""
        (own, opposed), matrix = self._sets, self._matrix
        while duality_gap(own, opposed) > tolerance:
            if (size := len(own) + len(opposed)) >= most_strategies:
                return
            for split in self._replies[0]:
                if own.add(split):
                    matrix.add_own(-opposed.payoffs_against_newest(own))
            for split in self._replies[1]:
                if opposed.add(split):
                    matrix.add_opposed(own.payoffs_against_newest(opposed))
            fits = size * max(size // 4, own.game.devices) < _MOST_ENTRIES
            self._unsolved |= len(own) + len(opposed) > size
            if not (self._unsolved and fits and matrix.solve_by(deadline)):
                return
            self._unsolved = False
            own_chances, opposed_chances = matrix.chances()
            self._replies = opposed.test_blends(opposed_chances), own.test_blends(own_chances)


def _spent_under_cap(split: Ints, game: BlottoGame) -> Ints:
    """Spread the CPUs that a best reply left over, without passing the cap."""
    while spare := game.cpus - split.sum():
        room = np.flatnonzero(split < game.cap)
        split[room] = np.minimum(split[room] + even_split(spare, len(room)), game.cap)
    return split


class _MatrixGame(LinearProgram):
    """A zero-sum game that grows; each solve starts from the last basis.

    Column 0 is the value and row 0 makes the chances add up to 1.
    """

    def __init__(self, payoff: float) -> None:
        super().__init__(
            solver="simplex",
            presolve="off",
            primal_feasibility_tolerance=1e-9,
            dual_feasibility_tolerance=1e-9,
        )
        self.addCol(-1.0, -highspy.kHighsInf, highspy.kHighsInf, 0, [], [])
        self.addRow(1.0, 1.0, 0, [], [])
        self.add_own(np.empty(0))
        self.add_opposed(np.array([payoff]))

    def add_own(self, payoffs: Floats) -> None:
        count = len(payoffs) + 1
        self.addCol(0.0, 0.0, highspy.kHighsInf, count, np.arange(count), np.append(1.0, payoffs))

    def add_opposed(self, payoffs: Floats) -> None:
        count = len(payoffs) + 1
        self.addRow(0.0, highspy.kHighsInf, count, np.arange(count), np.append(-1.0, payoffs))

    def chances(self) -> tuple[Floats, Floats]:
        solution = self.getSolution()
        own, opposed = np.maximum(solution.col_value[1:], 0), np.maximum(solution.row_dual[1:], 0)
        return own / own.sum(), opposed / opposed.sum()
