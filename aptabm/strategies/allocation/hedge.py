"""`hedge`: exponential weights over all splits, which learn to secure the game's value."""

import math
from functools import partial

import numpy as np

from aptabm.errors import Invalid
from aptabm.rules.rounds import RoundObservation
from aptabm.strategies.allocation.base import Adapting
from aptabm.strategies.allocation.context import AllocationContext, Maker
from aptabm.theory.blotto import BlottoGame
from aptabm.theory.blotto.product import ProductForm, centred
from aptabm.theory.blotto.splits import MixedStrategy, log_split_count

_MOST_STEPS = 1e12  # a round then takes minutes
_LEAST_LOG_WEIGHT = -230.0  # below this, splits that matter could be lost to underflow


def prepare(context: AllocationContext) -> Maker:
    context.require_tables(6)
    steps = context.devices * context.cpus * context.game.cap
    if steps > _MOST_STEPS:
        cause = f"`hedge` would take {steps:.0e} steps a round, and the limit is {_MOST_STEPS:.0e}."
        raise Invalid(f"{cause} Use fewer devices or CPUs.")
    return partial(Hedge, context.game)


class Hedge(Adapting):
    """Round t multiplies each split's weight by exp(η R), R being what it would have earned.

    η = √(2 ln|Δ| / t). Payoffs add over devices, so the weights keep the product form.
    """

    def __init__(self, game: BlottoGame) -> None:
        self._game = game
        self._log_weights = np.zeros((game.devices, game.cap + 1))
        self._rounds = 0
        self._slope = 0.0

    def replan(self, seen: RoundObservation) -> MixedStrategy:
        game = self._game
        if seen.opponent_split is not None:
            self._rounds += 1
            rate = math.sqrt(2 * log_split_count(game.cpus, game.devices) / self._rounds)
            self._log_weights += rate * game.gains_against(seen.opponent_split)
        while True:
            weights, self._slope = centred(self._log_weights, game.cpus, 0.5, self._slope)
            plan = ProductForm(weights, game.cpus)
            if plan.log_weight > _LEAST_LOG_WEIGHT:
                return plan
            self._log_weights /= 2  # only after so many rounds that the chances are all but 0 or 1
