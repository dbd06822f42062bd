"""`phc`: policy hill-climbing, Algorithm 1 of Min et al., on a sparse table."""

import math
from functools import partial

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules.rounds import RoundObservation
from aptabm.strategies.allocation.base import Adapting
from aptabm.strategies.allocation.context import AllocationContext, Maker
from aptabm.theory.blotto import BlottoGame
from aptabm.theory.blotto.game import require_memory
from aptabm.theory.blotto.splits import UniformSplit, log_split_count

Split = tuple[int, ...]


def prepare(
    context: AllocationContext, learning_rate: float, discount: float, step: float
) -> Maker:
    """The parameters are the paper's α, γ and δ."""
    # Each round may store a state and two splits, and the dictionaries that hold them.
    rounds = context.scenario.horizon / context.match.blotto.round
    require_memory(rounds * (3 * context.devices + 120), f"`phc` over {rounds:,.0f} rounds")
    return partial(HillClimbing, context.game, learning_rate, discount, step)


class HillClimbing(Adapting):
    """The state is the opponent's last split."""

    def __init__(
        self, game: BlottoGame, learning_rate: float, discount: float, step: float
    ) -> None:
        self._game = game
        self._learning_rate, self._discount, self._step = learning_rate, discount, step
        self._uniform = UniformSplit(game.cpus, game.devices)
        countable = log_split_count(game.cpus, game.devices) < 700
        self._actions = (
            math.comb(game.cpus + game.devices - 1, game.cpus) if countable else math.inf
        )
        self.policies: dict[Split | None, Policy] = {}

    def allocate(self, seen: RoundObservation, draws: np.random.Generator) -> Ints:
        self._draws = draws  # breaks ties when the next round's plan is made
        return super().allocate(seen, draws)

    def replan(self, seen: RoundObservation) -> "Policy":
        state = None if seen.opponent_split is None else _key(seen.opponent_split)
        if state not in self.policies:
            self.policies[state] = Policy(self._uniform, self._actions)
        if seen.last_split is not None and seen.opponent_split is not None:
            # The paper's reward is R × Σ data. Q starts at 0, so that factor changes no choice.
            reward = self._game.payoff(seen.last_split, seen.opponent_split)
            target = reward + self._discount * self.policies[state].value
            self._last.learn(_key(seen.last_split), target, self._learning_rate)
            self._last.climb(self._step, self._draws)
        self._last: Policy = self.policies[state]
        return self._last


class Policy:
    """Q and π in one state. Splits not yet touched have Q = 0 and share the chance `rest`."""

    __slots__ = ("_actions", "_uniform", "chances", "qualities", "rest")

    def __init__(self, uniform: UniformSplit, actions: float) -> None:
        self._uniform, self._actions = uniform, actions
        self.qualities: dict[Split, float] = {}
        self.chances: dict[Split, float] = {}
        self.rest = 1.0

    @property
    def untouched(self) -> float:
        return self._actions - len(self.chances)

    @property
    def value(self) -> float:
        """V, equation (21)."""
        return max([*self.qualities.values(), 0.0 if self.untouched else -math.inf])

    @property
    def marginals(self) -> Floats:
        each = self.rest / self.untouched if self.untouched else 0.0
        marginals = (self.rest + each * len(self.chances)) * self._uniform.marginals
        for split, chance in self.chances.items():
            marginals[np.arange(len(split)), split] += chance - each
        return np.maximum(marginals, 0.0)

    def sample(self, draws: np.random.Generator) -> Ints:
        left = draws.random()
        for split, chance in self.chances.items():
            left -= chance
            if left < 0:
                return np.array(split)
        return np.array(self._draw_untouched(draws) if self.untouched else split)

    def learn(self, split: Split, target: float, rate: float) -> None:
        """Equation (20)."""
        self._touch(split)
        self.qualities[split] += rate * (target - self.qualities[split])

    def climb(self, step: float, draws: np.random.Generator) -> None:
        """Equation (22), except that no split gives up more chance than it has."""
        if self._actions == 1:
            return
        best = self._best(draws)
        self._touch(best)
        each = step / (self._actions - 1)
        others = [split for split in self.chances if split != best]
        moved = min(self.rest, step - each * len(others)) if self.untouched else 0.0
        self.rest -= moved
        for split in others:
            taken = min(self.chances[split], each)
            self.chances[split] -= taken
            moved += taken
        self.chances[best] += moved

    def _best(self, draws: np.random.Generator) -> Split:
        """A split with the highest Q, ties broken at random."""
        value = self.value
        tied = [split for split, quality in self.qualities.items() if quality == value]
        place = draws.random() * (len(tied) + (self.untouched if value == 0 else 0))
        return tied[int(place)] if place < len(tied) else self._draw_untouched(draws)

    def _touch(self, split: Split) -> None:
        if split not in self.chances:
            chance = self.rest / self.untouched
            self.chances[split], self.qualities[split] = chance, 0.0
            self.rest -= chance

    def _draw_untouched(self, draws: np.random.Generator) -> Split:
        while (split := _key(self._uniform.sample(draws))) in self.chances:
            pass
        return split


def _key(split: Ints) -> Split:
    return tuple(split.tolist())
