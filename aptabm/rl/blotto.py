"""A Blotto contest as a PettingZoo parallel environment."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray
from pettingzoo import ParallelEnv

from aptabm.arrays import Ints
from aptabm.engine.rounds import Rounds
from aptabm.errors import InputError
from aptabm.scenario.scenario import Source, as_scenario
from aptabm.theory.blotto.splits import proportional_split

Observation = NDArray[np.float32]
SIDES: tuple[str, ...] = ("defender", "attacker")


class _Hand:
    """Plays the split that it was last handed."""

    split: Ints

    def allocate(self, seen: Any, draws: Any) -> Ints:
        return self.split


class BlottoEnv(ParallelEnv[str, Observation, ArrayLike]):
    """Each step is a round. An action weighs the devices, and CPUs are split in proportion.

    A side observes its own last split and then the opponent's, as shares of their budgets.
    The rewards are ±R·Σ`data`: equation (2) of Min et al.

    Args:
        scenario: A `Scenario`, a path, or the name of a bundled one, with a Blotto contest.
        render_mode: None, since nothing is drawn.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "aptabm_blotto_v0", "render_modes": []}
    render_mode = None

    def __init__(self, scenario: Source, render_mode: None = None) -> None:
        if render_mode is not None:
            raise InputError(f"render_mode must be None, not {render_mode!r}: nothing is drawn.")
        self.scenario = scenario = as_scenario(scenario)
        if not scenario.blotto or scenario.blotto.mode != "contest":
            raise InputError("BlottoEnv needs a scenario with `blotto: {mode: contest}`.")
        devices = len(scenario.fleet)
        self.possible_agents = list(SIDES)
        self.agents: list[str] = []
        self.action_spaces = {side: Box(0.0, 1.0, (devices,), np.float32) for side in SIDES}
        self.observation_spaces = {side: Box(0.0, 1.0, (2, devices), np.float32) for side in SIDES}
        self._cpus = {side: getattr(scenario.blotto, side).cpus for side in SIDES}
        self._rounds = -(-scenario.ticks(scenario.horizon) // scenario.ticks(scenario.blotto.round))
        self._hands = {side: _Hand() for side in SIDES}
        self._game = Rounds(scenario, list(self._hands.values()), 0)

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Box:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, Any]]:
        """Rewards follow from the two splits alone, so there is no chance for `seed` to fix."""
        self._game, self.agents = Rounds(self.scenario, list(self._hands.values()), 0), list(SIDES)
        return self._observations(), {side: {} for side in SIDES}

    def step(self, actions: dict[str, ArrayLike]) -> tuple[Any, Any, Any, Any, Any]:
        if not self.agents:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset first.")
        for side, hand in self._hands.items():
            hand.split = self._split(side, actions.get(side))
        self._game.play()
        level, is_over = self._game.protection_level, bool(self._game.played == self._rounds)
        prize = float(level * self.scenario.fleet.data.sum())
        if is_over:
            self.agents = []
        return (
            self._observations(),
            {"defender": prize, "attacker": -prize},
            dict.fromkeys(SIDES, False),
            dict.fromkeys(SIDES, is_over),
            {
                side: {"split": hand.split, "protection_level": level}
                for side, hand in self._hands.items()
            },
        )

    def render(self) -> None:
        """Draws nothing, as a `render_mode` of None asks."""

    def _split(self, side: str, action: ArrayLike | None) -> Ints:
        weights, devices = np.asarray(action), len(self.scenario.fleet)
        is_numeric = weights.shape == (devices,) and weights.dtype.kind in "biuf"
        if not (is_numeric and np.isfinite(weights).all() and weights.min() >= 0):
            wanted = f"{devices} finite weights that are not negative"
            raise InputError(f"The {side}'s action must be {wanted}, not {action!r:.60}.")
        weights = weights.astype(float) / weights.max() if weights.any() else np.ones(devices)
        return proportional_split(self._cpus[side], weights)

    def _observations(self) -> dict[str, Observation]:
        budgets = np.maximum([[cpus] for cpus in self._cpus.values()], 1)
        shares = (np.array(self._game.splits) / budgets).astype(np.float32)
        return {"defender": shares, "attacker": shares[::-1].copy()}
