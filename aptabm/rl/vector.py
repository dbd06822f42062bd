"""Many copies of `DefenderEnv` or `AttackerEnv`, stepped by one call of a kernel."""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from aptabm.engine.compiled.turns import HIDEABLE, INFO, TURN
from aptabm.engine.setup import keys_of
from aptabm.errors import InputError, StrategyError
from aptabm.rl.episodes import CompiledEpisodes, compare_engines, needs_simpy
from aptabm.rl.game import bad_action, read_game, set_up
from aptabm.rules.state import DEVICE
from aptabm.scenario.scenario import Source
from aptabm.strategies.compiler.values import Fault
from aptabm.strategies.timing.context import MAX_TABLE_BYTES


class TimingVectorEnv(VectorEnv[Any, Any, Any]):
    """Plays as Gymnasium's `SyncVectorEnv` of single environments would.

    Args:
        num_envs: How many copies.
        scenario: A `Scenario`, a path, or the name of a bundled one.
        render_mode: None, since nothing is drawn.

    Example:
        >>> envs = gymnasium.make_vec("aptabm/Defender-v0", 256, scenario="learning-defender")
    """

    side: ClassVar[str]
    metadata = {"render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, num_envs: int, scenario: Source, render_mode: None = None) -> None:
        if not isinstance(num_envs, int | np.integer) or num_envs < 1:
            raise InputError(f"num_envs must be a whole number from 1, not {num_envs!r}.")
        self.scenario, actions, observations = read_game(scenario, self.side, render_mode)
        setup = set_up(self.scenario, self.side)
        players = setup.players
        if self.scenario.links_follow_seed:
            raise InputError("Copies share one network, so its generator needs its own `seed`.")
        if obstacle := needs_simpy(setup) or players.refusal:
            raise InputError(f'Compiled copies cannot play {obstacle}. Use the mode "sync".')
        size = num_envs * len(setup.order) * (2 * DEVICE.itemsize + players.bytes_per_device)
        if size > MAX_TABLE_BYTES:
            limit = f"past the limit of {MAX_TABLE_BYTES / 1e9:g} GB"
            raise InputError(f"{num_envs:,} copies would need {size / 1e9:.3g} GB, {limit}.")
        if len(players.own) > 1:  # the opponent is a user's
            compare_engines(setup, self.side, int(actions.n))

        self.num_envs, self._actions = num_envs, int(actions.n)
        self.single_action_space, self.single_observation_space = actions, observations
        self.action_space = batch_space(actions, num_envs)
        self.observation_space = batch_space(observations, num_envs)
        self._episodes = CompiledEpisodes(setup, self.side, num_envs)
        self._turn_bytes = self._episodes.agent.turns.view(np.uint8).data
        hideable = HIDEABLE if self.side == "attacker" else ()
        self._info = [(name, f"_{name}", name in hideable) for name in INFO[self.side]]
        self._run_keys = np.full(num_envs, setup.run_key)
        self._replications = self.np_random.integers(2**61, size=num_envs, dtype=np.uint64)
        self._ids = self.scenario.fleet.id.astype(object)
        self._is_ready, self._ended = False, np.arange(0)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Copy i is seeded as a single environment is, with `seed + i` or `seed[i]`."""
        if options and "reset_mask" in options:
            raise InputError('Compiled copies take no `reset_mask`. Use the mode "sync".')
        self._replications += 1
        if seed is not None:
            seeds = range(seed, seed + self.num_envs) if isinstance(seed, int) else seed
            is_each = isinstance(seeds, Sequence | np.ndarray) and len(seeds) == self.num_envs
            if not (
                is_each and all(isinstance(each, int | np.integer) and each >= 0 for each in seeds)
            ):
                wanted = f"an int from 0, or {self.num_envs} of them"
                raise InputError(f"seed must be {wanted}, not {seed!r:.60}.")
            super().reset(seed=int(seeds[0]))
            self._run_keys[:], self._replications[:] = keys_of(list(map(str, seeds))), 0
        observations, *_, infos = self._advance(np.arange(self.num_envs))
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not self._is_ready:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset first.")
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs,):
            raise InputError(f"Give {self.num_envs} actions, not the shape {actions.shape}.")
        # As unsigned numbers, negative ones are too large as well.
        if actions.dtype.kind not in "iu" or actions.astype(np.uint64).max() >= self._actions:
            raise bad_action(actions, self._actions)
        self._episodes.actions[:] = actions
        self._replications[self._ended] += 1
        return self._advance(self._ended)

    def render(self) -> tuple[Any, ...]:
        return (None,) * self.num_envs

    def _advance(self, restarting: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        episodes, self._is_ready = self._episodes, False
        if len(restarting):
            episodes.restart(restarting, self._run_keys[restarting], self._replications[restarting])
        try:
            episodes.step()
        except Fault as fault:
            raise StrategyError(f"{episodes.setup.players.explain(fault)}.") from None
        # One copy of the bytes is quicker than a copy of each column.
        turns = np.frombuffer(bytearray(self._turn_bytes), TURN)
        truncated = turns["is_over"].copy()
        self._ended, self._is_ready = truncated.nonzero()[0], True
        terminated = np.zeros(self.num_envs, bool)
        everywhere = ~terminated
        infos = {"device": self._ids.take(turns["row"]), "_device": everywhere}
        for name, mask, is_hideable in self._info:
            infos[name], infos[mask] = turns[name], turns[mask] if is_hideable else everywhere
        observations = episodes.agent.observations.copy()
        return observations, turns["reward"].copy(), terminated, truncated, infos


class DefenderVectorEnv(TimingVectorEnv):
    side = "defender"


class AttackerVectorEnv(TimingVectorEnv):
    side = "attacker"
