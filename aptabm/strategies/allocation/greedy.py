"""`greedy`, Min et al.'s benchmark: the best reply to the opponent's last split."""

from functools import cached_property, partial

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules.rounds import RoundObservation
from aptabm.strategies.allocation.base import Adapting
from aptabm.strategies.allocation.context import AllocationContext, Maker
from aptabm.theory.blotto import BlottoGame
from aptabm.theory.blotto.splits import MixedStrategy, PureStrategy, UniformSplit, topped_up


def prepare(context: AllocationContext, spare: str) -> Maker:
    context.require_tables(4)
    return partial(GreedyReply, context.game, spare)


class GreedyReply(Adapting):
    """`spare` places the CPUs that the reply does not need: in the first round, all of them."""

    def __init__(self, game: BlottoGame, spare: str) -> None:
        self._game, self._spare = game, spare

    def replan(self, seen: RoundObservation) -> MixedStrategy:
        game = self._game
        needed: Ints = np.zeros(game.devices, np.int64)
        if seen.opponent_split is not None:
            _, needed = game.best_reply(game.gains_against(seen.opponent_split))
        if self._spare == "random":
            return _Scattered(needed, game.cpus)
        return PureStrategy(topped_up(needed, game.cpus))


class _Scattered:
    """Some CPUs are placed, and the rest are split at random."""

    def __init__(self, placed: Ints, cpus: int) -> None:
        self._placed, self._rest = placed, UniformSplit(cpus - int(placed.sum()), len(placed))

    @cached_property
    def marginals(self) -> Floats:
        rest = self._rest.marginals
        marginals = np.zeros((len(rest), rest.shape[1] + self._placed.max()))
        np.put_along_axis(marginals, self._placed[:, None] + np.arange(rest.shape[1]), rest, axis=1)
        return marginals

    def sample(self, draws: np.random.Generator) -> Ints:
        return self._placed + self._rest.sample(draws)
