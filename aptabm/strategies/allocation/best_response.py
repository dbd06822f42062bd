"""`best_response`: the worst case for the other side, whose current chances it knows."""

from functools import partial
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError, StrategyError
from aptabm.rules.rounds import RoundObservation
from aptabm.strategies.allocation.base import Adapting, Stationary
from aptabm.strategies.allocation.context import AllocationContext, Maker
from aptabm.theory.blotto import BlottoGame
from aptabm.theory.blotto.splits import MixedStrategy, PureStrategy, even_split, topped_up


def prepare(context: AllocationContext) -> Maker:
    context.require_tables(6)
    return partial(BestResponse, context.game)


class BestResponse(Adapting):
    """Replies to the opponent's `marginals`, never to the split that it then draws.

    Against a strategy without that method it replies to the frequencies of its past splits.
    """

    def __init__(self, game: BlottoGame, opponent: Any) -> None:
        self._game, self._opponent = game, opponent
        self._counts = np.zeros((game.devices, game.opponent_cpus + 1))

    def replan(self, seen: RoundObservation) -> MixedStrategy:
        if isinstance(self._opponent, Stationary) and self._round >= 0:
            return self._plan
        _, needed = self._game.best_reply(self._game.gains(self._forecast(seen)))
        return PureStrategy(topped_up(needed, self._game.cpus))

    def _forecast(self, seen: RoundObservation) -> Floats:
        game, opponent = self._game, self._opponent
        if isinstance(opponent, Stationary | Adapting):
            return opponent.marginals(mirrored(seen))
        if hasattr(opponent, "marginals"):
            try:
                return game.swapped.marginals_of(opponent.marginals(mirrored(seen)))
            except InputError as error:
                name, cause = type(opponent).__name__, str(error).rstrip(".")
                raise StrategyError(f"cannot use {name}.marginals. {cause}") from error
        if seen.opponent_split is None:
            return PureStrategy(even_split(game.opponent_cpus, game.devices)).marginals
        self._counts[game.rows, seen.opponent_split] += 1
        return self._counts / self._counts[0].sum()


def mirrored(seen: RoundObservation) -> RoundObservation:
    """What the opponent sees in the same round."""
    return seen._replace(
        cpus=seen.opponent_cpus,
        opponent_cpus=seen.cpus,
        last_split=seen.opponent_split,
        opponent_split=seen.last_split,
    )
