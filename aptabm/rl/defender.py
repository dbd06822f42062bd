"""The timing game as a Gymnasium environment, in which the agent is the defender."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from aptabm.errors import InputError
from aptabm.rl.episode import Episode, Turn
from aptabm.scenario.parts import DEFAULT_GRID
from aptabm.scenario.scenario import Source, as_scenario
from aptabm.studies.result import Result

Observation = NDArray[np.float32]
FEATURES = ("interval", "elapsed", "breached", "attacked", "breach_time", "first", "device", "data")


class DefenderEnv(gymnasium.Env[Observation, np.int64]):
    """Each step chooses one device's next interval, and runs on until another choice is due.

    Action m scans after (m + 1)/M of the device's `max_interval`, M being the defender's `grid`.
    The reward is the true utility of the cycle that closed: equation (3) of Xiao et al. The
    observation and `info` hold only what its scan showed.

    Args:
        scenario: A `Scenario`, a path, or the name of a bundled one.
        render_mode: None, since nothing is drawn. `result()` has an episode's pictures.
    """

    def __init__(self, scenario: Source, render_mode: None = None) -> None:
        if render_mode is not None:
            raise InputError(f"render_mode must be None, not {render_mode!r}: nothing is drawn.")
        self.scenario = as_scenario(scenario)
        if self.scenario.blotto and self.scenario.blotto.mode == "contest":
            raise InputError("A Blotto contest has no scans to time. Use BlottoEnv.")
        self._grid = self.scenario.defender.grid or DEFAULT_GRID
        self._most_data = self.scenario.fleet.data.max() or 1.0
        self.action_space = Discrete(self._grid)
        self.observation_space = Box(0.0, 1.0, (len(FEATURES),), np.float32)
        self._replication: int | None = None
        self._episode: Episode | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """A seed replaces the scenario's and starts at replication 0; otherwise the next is run.

        An environment that was never seeded starts at a random replication.
        """
        super().reset(seed=seed)
        if seed is not None:
            self.scenario, self._replication = self.scenario.replace(seed=seed), 0
        elif self._replication is None:
            self._replication = int(self.np_random.integers(2**61))
        else:
            self._replication += 1
        self._episode = Episode(self.scenario, self._replication)
        return self._observation(self._episode.turn), self._episode.turn._asdict()

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        episode = self._episode
        if episode is None or episode.is_over:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset first.")
        if not self.action_space.contains(action):
            wanted = f"a whole number from 0 to {self._grid - 1}"
            raise InputError(f"An action is {wanted}, not {action!r:.60}.")
        longest = float(self.scenario.fleet.max_interval[self.scenario.row(episode.turn.device)])
        reward = episode.answer((int(action) + 1) / self._grid * longest)
        # The horizon cuts short a game that has no end of its own, so it truncates.
        return (
            self._observation(episode.turn),
            reward,
            False,
            episode.is_over,
            episode.turn._asdict(),
        )

    def result(self) -> Result:
        """The metrics and timeline of the episode that has just ended, as `run` gives them."""
        if self._episode is None or not self._episode.is_over:
            raise InputError("There is no result until an episode has ended.")
        return self._episode.run()

    def render(self) -> None:
        """Draws nothing, as a `render_mode` of None asks."""

    def _observation(self, turn: Turn) -> Observation:
        fleet, row = self.scenario.fleet, self.scenario.row(turn.device)
        longest = fleet.max_interval[row]
        features = (
            turn.interval / longest,
            turn.elapsed / longest,
            turn.breached,
            turn.attacked,
            turn.breach_time / longest,
            turn.cycle == 0,
            row / len(fleet),
            fleet.data[row] / self._most_data,
        )
        return np.minimum(features, 1.0).astype(np.float32)
