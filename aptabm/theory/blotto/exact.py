"""Equilibria with exact budgets, from the tree program over as few levels as will do."""

import time
from collections.abc import Iterator

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.theory.blotto.game import BlottoGame
from aptabm.theory.blotto.interior import central_path
from aptabm.theory.blotto.splits import mean_cpus
from aptabm.theory.blotto.tree_program import TreeProgram
from aptabm.theory.blotto.trees import SplitTree, TreeForm, huffman_forks
from aptabm.threads import one_blas_thread

# These keep a step of the interior-point method to a few seconds and 2 GB.
_MOST_ENTRIES = 8e7
_MOST_DEVICES = 1000


class ExactSolver:
    """Starts from the levels that the relaxed marginals use, and adds more if a best reply does.

    `reach` is the most CPUs that either side may now put on each device.
    """

    def __init__(self, game: BlottoGame, own: Floats, opposed: Floats) -> None:
        self._views = game, game.swapped
        tops = _top_levels(own, opposed)
        self.reach: Ints = tops + tops // 20 + tops.max() // 50 + 3
        self._means: Floats | None = mean_cpus(own)  # while the forks are kept near them

    def scale_up(self, own: Floats, opposed: Floats, scale: float) -> None:
        """Take the reach from the equilibrium of a game whose CPUs each stand for `scale`."""
        self.reach = (scale * (_top_levels(own, opposed) + 1.5)).astype(np.int64)

    def attempts(
        self, both_exact: bool, tolerance: float, deadline: float
    ) -> Iterator[tuple[TreeForm, TreeForm | Floats]]:
        """Both sides' strategies from each program, until one lacks no reply or is too large.

        Unless `both_exact`, the opponent gets marginals that spend its budget only on average.
        """
        if both_exact:
            self._means = None
        while time.monotonic() < deadline and (program := self._program(both_exact)):
            # Most blocks are small, and BLAS threads would spend longer waiting than working.
            with one_blas_thread():
                for chances, gap in central_path(program):
                    own, opposed = (program.marginals(chances, side) for side in (0, 1))
                    reply = self._unforeseen_reply(own, opposed, max(gap, tolerance / 4))
                    if reply is not None or gap < tolerance or time.monotonic() > deadline:
                        break
            yield (
                program.strategy(chances, 0),
                program.strategy(chances, 1) if both_exact else opposed,
            )
            if reply is None:
                break
            self._means = None
            if (passed := reply > self.reach).any():
                wider = np.where(passed, np.maximum(reply, 1.3 * self.reach), 1.1 * self.reach)
                self.reach = wider.astype(np.int64) + 1

    def _program(self, both_exact: bool) -> TreeProgram | None:
        game, opponent = self._views
        if game.devices > _MOST_DEVICES:
            return None
        caps, opposed_caps = np.minimum(self.reach, game.cap), np.minimum(self.reach, opponent.cap)
        forks = huffman_forks(caps + opposed_caps)
        own = SplitTree(forks, caps, game.cpus, self._means)
        opposed = SplitTree(forks, opposed_caps, opponent.cpus)
        sizes = own.sizes + both_exact * opposed.sizes
        entries = sum(sizes[[fork, *children]].sum() ** 2.0 for fork, children in own.forks.items())
        entries += ((own.sizes + np.maximum(sizes, opposed.sizes))[: game.devices] ** 2.0).sum()
        return TreeProgram(game, [own, opposed], both_exact) if entries <= _MOST_ENTRIES else None

    def _unforeseen_reply(self, own: Floats, opposed: Floats, gap: float) -> Ints | None:
        """A best reply that gains far more than the duality gap allows, so the program lacks it."""
        if gap > 0.01:  # the marginals do not yet keep to the constraints
            return None
        value = self._views[0].expected(own, opposed)
        for view, facing, earned in zip(self._views, (opposed, own), (value, -value), strict=True):
            payoff, reply = view.best_reply(view.gains(facing))
            may_lack = self._means is not None or (reply > self.reach).any()
            if may_lack and payoff > earned + 2 * gap:
                return reply
        return None


def _top_levels(*sides: Floats) -> Ints:
    """The most CPUs that any side puts on each device."""
    return np.max([((side > 1e-5) * np.arange(side.shape[1])).max(axis=1) for side in sides], 0)
