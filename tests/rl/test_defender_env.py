"""The Gymnasium environment."""

import gymnasium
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
