"""The Gymnasium environments, singly and as vectors."""

from copy import deepcopy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import aptabm
from aptabm import InputError, Scenario, StrategyError
from aptabm.rl import AttackerEnv, DefenderEnv
from aptabm.strategies.own import OwnStrategy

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
SIGHTS = ("every_scan", "evictions", "last_scan", "nothing")
LEARNER = BUSY.replace(defender="q_learning", attacker={"sees": "every_scan"})
PRICED = BUSY.with_settings({"defaults.scan_price": 0.2, "defaults.launch_price": 0.3})
PRICED = PRICED.replace(overrides={"a": {"data": 3}}, entry=["alone", "a"])
REWIRED = BUSY.replace(script=[{"at": 5, "links": [["a", "b"]], "set": {"hop_rate": 0}}])
ENVS = {"defender": DefenderEnv, "attacker": AttackerEnv}


class Cautious:
    """An opponent with a memory."""

    def __init__(self):
        self.moves = 0

    def next_wait(self, seen, draws):
        self.moves += 1
        return draws.random() / (150 - self.moves) * 100


STAFFED = BUSY.with_settings({"defaults.scan_duration": 0.1, "defaults.restore_downtime": 0.2})
STAFFED = STAFFED.replace(scanners={"count": 1}, responders={"count": 1}, attacker=Cautious)


def seeing(sight, scenario=BUSY):
    return scenario.with_settings({"defaults.attack_wait": 0.5}).replace(attacker={"sees": sight})


def make_vec(side, scenario, count=3, mode="vector_entry_point"):
    return gymnasium.make_vec(f"aptabm/{side.title()}-v0", count, mode, scenario=scenario)


def policy(breached, cycle):
    return 2 if breached else 9 - cycle % 4


class SamePolicy:
    def next_interval(self, seen, draws):
        return (policy(seen.breached, seen.cycle) + 1) / 10 * seen.max_interval


class SameWaits:
    def __init__(self, least):
        self.least = least

    def next_wait(self, seen, draws):
        return (policy(seen.held_for > 0, int(seen.now)) + self.least) / 10 * seen.max_interval


def play(env, seed=None):
    observation, info = env.reset(seed=seed)
    steps, truncated = [], False
    while not truncated:
        if "cycle" in info:
            action = policy(observation[2], info["cycle"])
        else:
            action = policy(observation[4], int(info["now"]))
        observation, reward, terminated, truncated, info = env.step(action)
        assert observation in env.observation_space and not terminated
        steps.append((observation.tolist(), reward))
    return steps


@pytest.mark.parametrize(
    ("side", "scenario"),
    [("Defender", PAPER), ("Defender", BUSY), ("Attacker", BUSY), ("Attacker", "flipit")],
)
def test_gymnasiums_own_check_passes(side, scenario):
    check_env(gymnasium.make(f"aptabm/{side}-v0", scenario=scenario).unwrapped)


@pytest.mark.parametrize("scenario", [PAPER, BUSY, RACE, STAFFED, REWIRED])
@pytest.mark.parametrize("seed", [1, 2])
def test_an_episode_equals_the_same_strategy_under_run(scenario, seed):
    env = DefenderEnv(scenario)
    steps = play(env, seed)
    expected = aptabm.run(scenario.replace(seed=seed, defender=SamePolicy))
    assert_same(env.result(), expected, steps)


@pytest.mark.parametrize(
    ("scenario", "sight"),
    [
        *((BUSY, sight) for sight in SIGHTS),
        (LEARNER, "every_scan"),
        (RACE, "last_scan"),
        (REWIRED, "evictions"),
    ],
)
def test_an_attackers_episode_equals_the_same_strategy_under_run(scenario, sight):
    env = AttackerEnv(seeing(sight, scenario))
    steps = play(env, 1)
    attacker = {"strategy": SameWaits(int(sight in SIGHTS[2:])), "sees": sight}
    expected = aptabm.run(env.scenario.replace(attacker=attacker))
    assert_same(env.result(), expected, steps)


def assert_same(result, expected, steps):
    assert len(steps) > 20
    assert result.events.equals(expected.events)
    assert result.metrics["mean"].equals(expected.metrics["mean"])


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
    with pytest.raises(TypeError, match="cannot be copied"):
        deepcopy(env)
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


@pytest.mark.parametrize("side", ENVS)
@pytest.mark.parametrize("scenario", [*(seeing(sight, PRICED) for sight in SIGHTS), RACE])
def test_with_prices_rewards_add_up_to_the_benefit(side, scenario):
    env = ENVS[side](scenario.with_settings({"defaults.launch_price": 0.3}))
    total = sum(reward for _, reward in play(env, 4))
    assert total / 30 == pytest.approx(env.result().estimates[f"{side}_benefit"].mean)


@pytest.mark.parametrize("sight", SIGHTS)
def test_rewards_add_up_to_the_attackers_utility(sight):
    scenario = seeing(sight, PAPER).replace(defender={"phase": "zero"})
    env = AttackerEnv(scenario.with_settings({"defaults.detection": 0.7}))
    total = sum(reward for _, reward in play(env, 3))
    result = env.result()
    assert total == pytest.approx(
        result.estimates["attacker_utility"].mean * result.counts["scans"]
    )


def test_the_warmup_and_a_shortened_first_cycle_are_rewarded():
    device = {"attack_duration": "never", "interval_gain": 0.5}
    scenario = Scenario(devices=1, defaults=device, horizon=9, warmup=4)
    env = DefenderEnv(scenario.replace(defender={"phase": "random"}))
    env.reset(seed=0)
    _, reward, *_, info = env.step(9)
    assert 0 < info["elapsed"] < 1
    assert reward == pytest.approx(1 + 0.5 * info["elapsed"])


@pytest.mark.parametrize(
    ("side", "sight", "written", "hidden"),
    [
        ("defender", "evictions", {"detection": 0}, {"attack_duration": "never"}),
        ("attacker", "nothing", {}, {"scan_interval": 0.33, "detection": 0.5}),
        ("attacker", "nothing", {}, {"attack_duration": "never"}),
        ("attacker", "last_scan", {"attack_duration": "never"}, {"detection": 0}),
        ("attacker", "every_scan", {"attack_duration": 5}, {"attack_duration": 7}),
    ],
)
def test_hidden_state_changes_no_observation(side, sight, written, hidden):
    def shown(device):
        device = {"attack_duration": 0.1, "max_interval": 1} | device
        env = ENVS[side](seeing(sight, Scenario(devices=2, defaults=device, horizon=50)))
        first = env.reset(seed=0)
        return [first, *(env.step(action % 10)[::4] for action in range(40))]

    assert data_equivalence(shown(written), shown(written | hidden), exact=True)
    assert not data_equivalence(shown(written), shown(written | {"max_interval": 0.9}))


def test_an_attacker_sees_its_last_move():
    device = {"attack_duration": 0, "scan_interval": 1, "max_interval": 2, "launch_price": 0.25}
    scenario = Scenario(devices=["disk"], defaults=device, defender={"phase": "zero"}, horizon=9)
    env = AttackerEnv(seeing("last_scan", scenario))
    env.reset(seed=0)
    env.step(0)  # launches at 0.2
    observation, reward, *_, info = env.step(6)  # and at 1.4, having been evicted at 1
    assert info.pop("device") == "disk"
    assert info == pytest.approx({"now": 1.4, "wait": 1.4, "last_scan": 1, "held_for": 0.8})
    assert observation == pytest.approx([0.7, 0, 0.2, 0.4, 1, 0, 0, 1])
    assert reward == pytest.approx(0.8 - 0.25)


def test_an_attacker_who_never_has_to_choose_is_paid_in_one_step():
    device = {"attack_duration": 1, "detection": 0, "launch_price": 1}
    script = [{"at": 0, "do": "breach"}]
    env = AttackerEnv(Scenario(devices=1, defaults=device, script=script, horizon=7))
    env.reset(seed=0)
    assert env.step(0)[1:4] == (pytest.approx(7), False, True)


@pytest.mark.parametrize(
    ("side", "scenario"),
    [
        ("defender", PAPER),
        ("defender", STAFFED),
        ("defender", PRICED),
        ("attacker", LEARNER),
        ("attacker", seeing({"nothing": ["a"], "last_scan": ["alone"]}, PRICED)),
    ],
)
def test_copies_play_the_episodes_of_single_environments(side, scenario):
    copies, singles = (make_vec(side, scenario, 3, mode) for mode in ("vector_entry_point", "sync"))
    actions, ends = np.random.default_rng(0).integers(10, size=(450, 3)), 0
    for seed in (7, None, [3, 1, 2]):
        pairs = [(copies.reset(seed=seed), singles.reset(seed=seed))]
        pairs += [(copies.step(each), singles.step(each)) for each in actions]
        for (*ours, infos), (*theirs, expected) in pairs:
            assert ours[0] in copies.observation_space
            assert data_equivalence(ours, theirs, exact=True)
            shown = {key for key in infos if key[0] != "_" and infos[f"_{key}"].any()}
            assert shown == {key for key in expected if key[0] != "_"}
            for key in shown:
                has = expected[f"_{key}"]
                assert infos[f"_{key}"].tolist() == has.tolist()
                assert infos[key][has].tolist() == expected[key][has].tolist()
            ends += sum(ours[-1]) if len(ours) > 1 else 0
    assert ends >= 9


def test_a_copy_plays_alike_among_few_and_many():
    few, many = (make_vec("attacker", "flipit", count) for count in (2, 21))
    few.reset(seed=19)
    many.reset(seed=0)
    for actions in np.random.default_rng(0).integers(11, size=(300, 21)):
        last = [each[-2:] for each in many.step(actions)[:4]]
        assert data_equivalence(last, list(few.step(actions[-2:])[:4]), exact=True)


def test_copies_follow_scripted_settings_and_feed_gymnasiums_wrappers():
    script = [{"at": 5, "set": {"attack_duration": "never"}}]
    copies = make_vec("defender", PAPER.replace(script=script, horizon=10))
    copies = gymnasium.wrappers.vector.RecordEpisodeStatistics(copies)
    copies.reset(seed=0)
    steps = [copies.step([9, 9, 9]) for _ in range(10)]
    rewards = np.array([step[1] for step in steps])
    assert rewards[:5].min() < 1.6 and rewards[5:] == pytest.approx(1.6)
    assert steps[-1][4]["episode"]["r"] == pytest.approx(rewards.sum(axis=0))


def test_an_opponent_that_fails_is_named():
    copies = make_vec("defender", STAFFED.replace(horizon=1000))
    copies.reset(seed=0)
    with pytest.raises(StrategyError, match="Cautious"):
        for _ in range(3000):
            copies.step([9, 9, 9])


def test_a_compiled_opponent_that_differs_from_python_is_refused(monkeypatch):
    monkeypatch.setattr(OwnStrategy, "next_wait", lambda *_: 0.123)
    with pytest.raises(StrategyError, match="differed from Python's"):
        make_vec("defender", STAFFED)


class Printing:
    def next_wait(self, seen, draws):
        return float(len(repr(seen)))


@pytest.mark.parametrize(
    ("scenario", "count", "cause"),
    [
        (RACE, 2, "race"),
        (REWIRED, 2, "changes links"),
        (BUSY.replace(attacker=Printing), 2, "Printing cannot be compiled"),
        (BUSY.replace(network={"generator": "random_tree", "hop_rate": 1}), 2, "its own `seed`"),
        (BUSY, 0, "num_envs"),
        (BUSY, 10**9, "past the limit"),
    ],
)
def test_what_copies_cannot_play_is_refused(scenario, count, cause):
    with pytest.raises(InputError, match=cause):
        make_vec("defender", scenario, count)


def test_misuse_of_copies_is_explained():
    copies = make_vec("defender", PAPER, 2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        copies.step([0, 0])
    for seed in (-1, [1], 0.5, "ab"):
        with pytest.raises(InputError, match="seed must be"):
            copies.reset(seed=seed)
    with pytest.raises(InputError, match="reset_mask"):
        copies.reset(options={"reset_mask": np.ones(2, bool)})
    copies.reset()
    for actions in ([0, 10], [-1, 0], [0.5, 1], [None, 1]):
        with pytest.raises(InputError, match="from 0 to 9"):
            copies.step(actions)
    with pytest.raises(InputError, match="Give 2 actions"):
        copies.step(1)


def test_the_manuals_learner_reaches_the_optimum():
    page = (Path(__file__).parents[2] / "docs" / "rl.md").read_text()
    code = page.partition("## Many copies")[2].split("```")[1].removeprefix("python")
    exec(code, names := {})
    assert np.mean(names["earned"][-400:]) == pytest.approx(1.3, abs=0.005)
