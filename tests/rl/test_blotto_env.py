"""The PettingZoo environment."""

import math

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import aptabm
from aptabm import InputError, Scenario
from aptabm.rl import BlottoEnv

CONTEST = Scenario(
    devices=[{"id": name, "data": data} for name, data in zip("abc", (1, 2, 4), strict=True)],
    blotto={
        "round": 2,
        "defender": {"cpus": 49, "strategy": "random"},
        "attacker": {"cpus": 30, "strategy": "random"},
    },
    horizon=41,
    replications=1,
)


def test_pettingzoos_own_checks_pass():
    parallel_api_test(BlottoEnv(CONTEST), num_cycles=50)
    parallel_seed_test(lambda: BlottoEnv(CONTEST), num_cycles=50)


def test_an_episode_equals_the_same_splits_under_run():
    result, env, rewards = aptabm.run(CONTEST), BlottoEnv(CONTEST), []
    env.reset(seed=0)
    for defending, attacking in zip(result.rounds.defender, result.rounds.attacker, strict=True):
        actions = {"defender": defending / 49, "attacker": attacking}
        seen, reward, _, truncated, info = env.step(actions)
        assert info["defender"]["split"].tolist() == defending.tolist()
        assert seen["attacker"] == pytest.approx(np.array([attacking / 30, defending / 49]))
        assert seen["attacker"] in env.observation_space("attacker")
        assert reward["attacker"] == -reward["defender"]
        rewards.append(reward["defender"])
    assert all(truncated.values()) and not env.agents
    assert np.mean(rewards) == pytest.approx(result.estimates["defender_utility"].mean)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(actions)


def test_weights_of_zero_spread_the_cpus_evenly():
    env = BlottoEnv(CONTEST)
    env.reset()
    *_, info = env.step({"defender": [0, 0, 1], "attacker": [0, 0, 0]})
    assert info["attacker"]["split"].tolist() == [10, 10, 10]
    assert info["attacker"]["protection_level"] == pytest.approx(1 / 7)


@pytest.mark.parametrize("action", [None, [1, 1], [1, -1, 1], [math.nan, 1, 1], ["a", "b", "c"]])
def test_a_bad_action_is_refused(action):
    env = BlottoEnv(CONTEST)
    env.reset()
    with pytest.raises(InputError, match="attacker's action must be 3 finite weights"):
        env.step({"defender": [1, 1, 1], "attacker": action})


@pytest.mark.parametrize("scenario", ["quickstart", "blotto-race"])
def test_only_a_contest_is_taken(scenario):
    with pytest.raises(InputError, match="mode: contest"):
        BlottoEnv(scenario)


def test_the_only_render_mode_is_none():
    assert BlottoEnv(CONTEST, render_mode=None).render() is None
    with pytest.raises(InputError, match="render_mode must be None"):
        BlottoEnv(CONTEST, render_mode="human")
