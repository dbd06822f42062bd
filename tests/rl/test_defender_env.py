"""The Gymnasium environment."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import aptabm
from aptabm import InputError, Scenario
from aptabm.rl import DefenderEnv

PAPER = aptabm.load("learning-defender").replace(horizon=30, replications=1, defender=None)
BUSY = Scenario(
    devices=[{"id": "alone"}, {"id": "a", "scan_downtime": 0.25, "max_interval": 2}, "b"],
    defaults={"attack_duration": {"exponential": {"mean": 0.5}}, "detection": 0.8},
    network={"edges": [["a", "b"]], "hop_rate": 1},
    script=[{"at": at / 5, "do": "scan"} for at in (0, 20, 21, 22)] + [{"at": 9, "do": "breach"}],
    horizon=30,
    replications=1,
)
RACE = BUSY.replace(
    blotto={
        "mode": "race",
        "defender": {"cpus": 4, "strategy": "random"},
        "attacker": {"cpus": 3, "strategy": "random"},
    }
)


def policy(breached, cycle):
    return 2 if breached else 9 - cycle % 4


class SamePolicy:
    def next_interval(self, seen, draws):
        return (policy(seen.breached, seen.cycle) + 1) / 10 * seen.max_interval


def play(env, seed=None):
    observation, info = env.reset(seed=seed)
    steps, truncated = [], False
    while not truncated:
        action = policy(observation[2], info["cycle"])
        observation, reward, terminated, truncated, info = env.step(action)
        assert observation in env.observation_space and not terminated
        steps.append((observation.tolist(), reward))
    return steps


@pytest.mark.parametrize("scenario", [PAPER, BUSY])
def test_gymnasiums_own_check_passes(scenario):
    check_env(gymnasium.make("aptabm/Defender-v0", scenario=scenario).unwrapped)


@pytest.mark.parametrize("scenario", [PAPER, PAPER.replace(attacker="equilibrium"), BUSY, RACE])
@pytest.mark.parametrize("seed", [1, 2])
def test_an_episode_equals_the_same_strategy_under_run(scenario, seed):
    env = DefenderEnv(scenario)
    play(env, seed)
    expected = aptabm.run(scenario.replace(seed=seed, defender=SamePolicy))
    assert env.result().events.equals(expected.events)
    assert env.result().metrics["mean"].equals(expected.metrics["mean"])


def test_a_seed_fixes_every_episode_that_follows():
    env = DefenderEnv(BUSY)
    first, second = play(env, 5), play(env)
    replication = aptabm.Simulation(BUSY.replace(seed=5, defender=SamePolicy), 1).run()
    assert env.result().events.equals(replication.events)
    assert first != second
    assert play(env, 6) != first
    assert [play(env, 5), play(env)] == [first, second]


@pytest.mark.parametrize("horizon", [30, 1])
def test_rewards_add_up_to_the_defenders_utility(horizon):
    env = DefenderEnv(PAPER.replace(horizon=horizon))
    total = sum(reward for _, reward in play(env, 3))
    result = env.result()
    assert total == pytest.approx(
        result.estimates["defender_utility"].mean * result.counts["scans"]
    )


def test_misuse_is_explained():
    env = DefenderEnv(PAPER.replace(defender={"grid": 4}))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset()
    for action in (4, -1, 0.5, None):
        with pytest.raises(InputError, match="from 0 to 3"):
            env.step(action)
    with pytest.raises(InputError, match="until an episode has ended"):
        env.result()
    with pytest.raises(InputError, match="Use BlottoEnv"):
        DefenderEnv("blotto")
    with pytest.raises(InputError, match="render_mode must be None"):
        DefenderEnv(PAPER, render_mode="human")


@pytest.mark.parametrize(("action", "utility"), [(0, 0.899), (9, 0.687)])
def test_rewards_count_the_breaches_that_scans_miss(action, utility):
    device = {
        "detection": 0.5,
        "interval_gain": 0.3,
        "attack_duration": {"exponential": {"mean": 1}},
    }
    env = DefenderEnv(Scenario(devices=1, defaults=device, horizon=500 * (action + 1)))
    env.reset(seed=0)
    rewards, truncated = [], False
    while not truncated:
        _, reward, _, truncated, info = env.step(action)
        rewards.append(reward)
        seen = reward if info["breached"] else 1 + 0.3 * info["elapsed"]
        assert info["utility"] == pytest.approx(seen)
    assert np.mean(rewards) == pytest.approx(env.result().estimates["defender_utility"].mean)
    batches = np.reshape(rewards, (50, -1)).mean(axis=1)
    assert batches.mean() == pytest.approx(utility, abs=4.5 * batches.std() / 50**0.5)


def test_each_devices_rewards_are_its_own_true_utilities():
    scenario = BUSY.replace(script=[], defender={"phase": "zero"})
    env, rewards = DefenderEnv(scenario.replace(horizon=30.01)), {}
    env.reset(seed=0)
    while not (step := env.step(4))[3]:
        if step[4]["cycle"]:
            rewards.setdefault(step[4]["device"], []).append(step[1])
    utilities = env.result().devices["defender_utility"].to_dict()
    assert {name: np.mean(each) for name, each in rewards.items()} == pytest.approx(utilities)


def test_copies_without_a_seed_play_different_episodes():
    copies = gymnasium.make_vec("aptabm/Defender-v0", 3, scenario=BUSY, render_mode=None)
    copies.reset()
    rewards = np.array([copies.step([9, 9, 9])[1] for _ in range(200)])
    assert len(np.unique(rewards, axis=1).T) == 3
    assert copies.render() == (None, None, None)
    env = DefenderEnv(BUSY)
    play(env)
    assert env.result().counts["scans"] > 0
