"""The timing game as Gymnasium environments, in which the agent plays one side."""

import math
from collections import defaultdict
from operator import index, itemgetter
from typing import Any, ClassVar

import gymnasium
import numpy as np
from numpy.typing import NDArray

from aptabm.engine.compiled.turns import INFO, TURN
from aptabm.errors import InputError
from aptabm.rl.episodes import CompiledEpisodes, SimPyEpisode, needs_simpy
from aptabm.rl.game import bad_action, played_by, read_game, set_up
from aptabm.scenario.scenario import Source
from aptabm.studies.run.result import Result

Observation = NDArray[np.float32]
_FIELDS = TURN.names or ()
_PROGRESS = itemgetter(*map(_FIELDS.index, ("row", "gap", "reward", "is_open", "is_over")))


class Replay:
    """Makes an episode's moves again."""

    def __init__(self, moves: dict[int, list[float]]) -> None:
        self.moves = {row: gaps[::-1] for row, gaps in moves.items()}

    def next_interval(self, seen: Any, draws: Any) -> float:
        return self.moves[seen.row].pop() if self.moves.get(seen.row) else math.inf

    next_wait = next_interval


class TimingEnv(gymnasium.Env[Observation, np.int64]):
    side: ClassVar[str]

    def __init__(self, scenario: Source, render_mode: None = None) -> None:
        self.scenario, actions, self.observation_space = read_game(scenario, self.side, render_mode)
        self.action_space, self._actions = actions, int(actions.n)
        self._info = [(name, _FIELDS.index(name)) for name in INFO[self.side]]
        self._ids = self.scenario.fleet.id.tolist()
        self._episode: Any = None
        self._replication = self._row = 0
        self._is_over = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """A seed replaces the scenario's and starts at replication 0; otherwise the next is run.

        An environment that was never seeded starts at a random replication.
        """
        super().reset(seed=seed)
        if seed is not None:
            self.scenario = self.scenario.replace(seed=seed)
        if seed is None and self._episode:
            self._replication += 1
        else:
            self._replication = 0 if seed is not None else int(self.np_random.integers(2**61))
            setup, side = set_up(self.scenario, self.side), self.side
            in_python = needs_simpy(setup) or len(setup.players.own) > 1  # the opponent is a user's
            self._episode = (
                SimPyEpisode(setup, side) if in_python else CompiledEpisodes(setup, side, 1)
            )
        self._moves: dict[int, list[float]] = defaultdict(list)
        number = np.array([self._replication], np.uint64)
        self._episode.restart(np.arange(1), self._episode.setup.run_key, number)
        self._is_open = False
        observation, *_, info = self._advance()
        return observation, info

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._is_over:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset first.")
        try:
            is_valid = 0 <= index(action) < self._actions
        except TypeError:
            is_valid = False
        if not is_valid:
            raise bad_action(action, self._actions)
        self._episode.actions[0] = action
        return self._advance()

    def result(self) -> Result:
        """The metrics and timeline of the episode that has just ended, as `run` gives them."""
        from aptabm.studies.run.simulation import Simulation

        if self._episode is None or not self._is_over:
            raise InputError("There is no result until an episode has ended.")
        scenario = played_by(self.scenario, self.side, Replay(self._moves))
        return Simulation(scenario, self._replication).run()

    def render(self) -> None:
        """Draws nothing, as a `render_mode` of None asks."""

    def _advance(self) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._episode.step()
        agent, played_row, has_played = self._episode.agent, self._row, self._is_open
        turn = agent.turns.item()
        self._row, gap, reward, self._is_open, self._is_over = _PROGRESS(turn)
        if has_played:
            self._moves[played_row].append(gap)
        info = {"device": self._ids[self._row]}
        for name, place in self._info:
            if (value := turn[place]) == value:  # NaN is what the attacker cannot see
                info[name] = value
        # The horizon cuts short a game that has no end of its own, so it truncates.
        return agent.observations[0].copy(), reward, False, self._is_over, info


class DefenderEnv(TimingEnv):
    """Each step chooses one device's next interval, and runs on until another choice is due.

    Action m scans after (m + 1)/M of the device's `max_interval`, M being the defender's `grid`.
    The reward is the true utility of the cycle that closed, equation (3) of Xiao et al., or where
    moves have a price its true benefit. The observation and `info` hold only what its scan showed.

    Args:
        scenario: A `Scenario`, a path, or the name of a bundled one.
        render_mode: None, since nothing is drawn. `result()` has an episode's pictures.

    Example:
        >>> env = DefenderEnv("learning-defender")
        >>> observation, info = env.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = env.step(9)
    """

    side = "defender"


class AttackerEnv(TimingEnv):
    """Each step chooses one device's next wait, and runs on until another choice is due.

    Action m, from 0 to the attacker's `grid` M, waits m/M of the device's `max_interval`, or
    (m + 1)/M where the attacker sees `last_scan` or `nothing`. The reward is the true utility,
    equation (4) of Xiao et al., or where moves have a price the true benefit, since the device's
    last choice. The observation and `info` hold only what `sees` allows.

    Args:
        scenario: A `Scenario`, a path, or the name of a bundled one.
        render_mode: None, since nothing is drawn. `result()` has an episode's pictures.

    Example:
        >>> env = AttackerEnv("flipit")
        >>> observation, info = env.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = env.step(9)
    """

    side = "attacker"
