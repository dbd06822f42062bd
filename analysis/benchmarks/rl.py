"""Steps a second of the Gymnasium environments, with random actions and their resets."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

import aptabm.rl
from analysis.benchmarks.measure import Row, timed

COPIES = 1024
_GAMES = {"Defender": "learning-defender", "Attacker": "flipit"}


def rows() -> Iterator[Row]:
    for side, scenario in _GAMES.items():
        name = f"aptabm/{side}-v0"
        ours, theirs = (
            _vector_rate(gymnasium.make_vec(each, COPIES, "vector_entry_point", **keys))
            for each, keys in ((name, {"scenario": scenario}), ("CartPole-v1", {}))
        )
        yield _row(f"{COPIES:,} copies of `{name}` on `{scenario}`", ours, theirs)
        ours = _single_rate(getattr(aptabm.rl, f"{side}Env")(scenario))
        theirs = _single_rate(gymnasium.make("CartPole-v1").unwrapped)
        yield _row(f"One `{side}Env` on `{scenario}`", ours, theirs)


def _row(work: str, ours: float, theirs: float) -> Row:
    return Row(work, f"{ours:,.0f}/s", f"CartPole, {theirs:,.0f}/s", ours / theirs)


def _vector_rate(envs: Any, steps: int = 6000) -> float:
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=(steps, COPIES))
    envs.reset(seed=0)

    def play() -> None:
        for each in actions:
            envs.step(each)

    return actions.size / timed(play)[0]


def _single_rate(env: Any, steps: int = 50_000) -> float:
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()
    env.reset(seed=0)

    def play() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return steps / timed(play)[0]
