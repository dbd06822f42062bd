"""The learning defenders, against the exact optimum and against their definitions."""

import numpy as np
import pytest

import aptabm
from aptabm import theory
from aptabm.theory.predict import predict

CASE_1 = {"attack_duration": {"levels": [1 / 6] * 6}, "attack_cost": 0.4, "interval_gain": 0.6}
SLOWER = CASE_1 | {"attack_duration": {"levels": [0, *[0.2] * 5]}}
CASE_2 = CASE_1 | {"attack_duration": {"levels": [0.46, 0.5, 0.04]}, "attack_cost": 0.62}
FIGURE_6 = {"attack_duration": 0.3, "attack_cost": 0.6, "interval_gain": 0.25}


def game(device, defender, attacker=None, horizon=6000, replications=50):
    return aptabm.Scenario(
        devices=1,
        defaults=device,
        defender=defender,
        attacker=attacker or {"alpha": 0.8},
        horizon=horizon,
        replications=replications,
    )


def late_utility(scenario):
    return aptabm.run(scenario).learning.query("5000 < cycle <= 6000")["defender_utility"].mean()


@pytest.mark.parametrize(
    ("device", "own", "attacker", "optimum"),
    [
        (CASE_1, {}, {"alpha": 0.8}, 1.3),
        (SLOWER, {}, {"alpha": 0.8}, 1.48),
        (CASE_2, {}, {"alpha": 0.3}, 1.6),
        (FIGURE_6, {"mixing": 10}, {"alpha": 0.8, "grid": 1}, 1.2),
    ],
)
def test_adaptive_comes_within_two_percent_of_the_optimum(device, own, attacker, optimum):
    utility = late_utility(game(device, {"strategy": "adaptive", **own}, attacker))
    assert 0.98 * optimum <= utility <= 1.005 * optimum


def test_adaptive_does_so_on_random_games_too():
    rng, shares = np.random.default_rng(0), []
    for _ in range(40):
        device = {
            "attack_duration": {"levels": rng.dirichlet(np.ones(rng.integers(2, 8))).tolist()},
            "attack_cost": rng.uniform(0.05, 0.9),
            "interval_gain": rng.uniform(0.05, 1),
        }
        scenario = game(device, {"strategy": "adaptive"}, {"alpha": rng.uniform(0.2, 1)})
        (only,), _ = theory.distinct_games(scenario.fleet, scenario.defender, scenario.attacker)
        shares.append(late_utility(scenario) / theory.best_long_run_utility(only))
    # About one game in a hundred falls a little short, so a stray one is no regression.
    assert sorted(shares)[2] >= 0.98
    assert 0.99 <= np.mean(shares) <= 1.001


@pytest.mark.parametrize("strategy", ["q_learning", "q_learning_mixed"])
def test_q_learning_breaks_its_first_ties_at_random(strategy):
    scenario = game(CASE_2, {"strategy": strategy, "grid": 2}, {"alpha": 0.3}, 1, 4000)
    first = aptabm.run(scenario.with_settings({"defaults.attack_cost": 9})).learning.iloc[0]
    # Never attacked, it earns 1 + 0.6·x for x = 0.5 or 1, which are equally likely.
    assert first["defender_utility"] == pytest.approx(1.45, abs=4.5 * 0.15 / 4000**0.5)


def test_q_learning_explores_only_the_other_actions_and_as_often_as_asked():
    defender = {"strategy": "q_learning", "grid": 2, "exploration": 0.2}
    scenario = game(CASE_1 | {"attack_cost": 9}, defender, horizon=9000, replications=1)
    scans = aptabm.run(scenario).events.query("event == 'scan'")["time"]
    is_short = np.diff(scans)[1000:] == 0.5
    assert is_short.mean() == pytest.approx(0.2, abs=4.5 * 0.4 / len(is_short) ** 0.5)


def test_greedy_answers_the_last_breach_and_relaxes_after_a_clean_scan():
    device = {"attack_duration": 0.3, "attack_cost": 0.1, "interval_gain": 0.25}
    script = [{"at": 1.1, "set": {"attack_wait": "never"}}]
    scenario = game(device, {"strategy": "greedy"}, {"strategy": "scheduled"}, 3, 1)
    scans = aptabm.run(scenario.replace(script=script)).events.query("event == 'scan'")
    assert scans["time"].tolist() == [1, 1.3, 1.6, 2.6]


def test_a_learning_curve_is_bounded_and_agrees_with_the_metrics():
    result = aptabm.run(game(CASE_1, {"strategy": "greedy", "grid": 1}, None, 450_000, 2))
    assert len(result.learning) == 90_000
    for metric in ("attack_rate", "defender_utility", "attacker_utility"):
        assert result.learning[metric].mean() == pytest.approx(result.estimates[metric].mean)


@pytest.mark.parametrize(
    ("defender", "cause"),
    [
        ({"strategy": "q_learning", "learning_rate": 0}, "learning_rate: must be greater than 0"),
        ({"strategy": "q_learning", "discount": 1}, "discount: must be below 1"),
        ({"strategy": "adaptive", "exploration": float("nan")}, "exploration"),
        ({"strategy": "adaptive", "mixing": 2.5}, "whole number"),
        ({"strategy": "adaptive", "mixing": 10, "grid": 10}, "limit of 4 GB"),
        ({"strategy": "q_learning_mixed", "mixing": 10**9, "grid": 100}, "limit of 4 GB"),
        ({"strategy": "greedy", "discount": 0.5}, "It is for q_learning"),
        ({"strategy": "q_learning", "discont": 0.5}, "Did you mean 'discount'"),
        ({"strategy": "qlearning"}, "Did you mean 'q_learning'"),
    ],
)
def test_bad_parameters_are_named(defender, cause):
    with pytest.raises(aptabm.InputError, match=cause):
        aptabm.run(game(CASE_1, defender))


@pytest.mark.parametrize("strategy", ["greedy", "adaptive"])
def test_in_a_race_a_defender_allows_for_its_cpus(strategy):
    sides = {side: {"cpus": 2, "strategy": "fixed"} for side in ("defender", "attacker")}
    device = {"attack_duration": 0.6, "interval_gain": 0.3}
    scenario = game(device, {"strategy": strategy}, {"strategy": "scheduled"}, 3000, 1)
    result = aptabm.run(
        scenario.replace(warmup=2500, blotto={"mode": "race", "round": 500, **sides})
    )
    assert result.estimates["defender_utility"].mean == pytest.approx(1 + 0.3 * 0.3, abs=0.002)


def best_fixed_utility(device, attacker):
    levels = [{"id": f"level-{m}", "scan_interval": m / 10} for m in range(1, 11)]
    fixed = aptabm.Scenario(
        devices=levels, defaults=device | {"max_interval": 1}, attacker=attacker
    )
    return predict(fixed).devices["defender_utility"].max()


@pytest.mark.parametrize("own", [{}, {"mixing": 1, "grid": 10}])
def test_adaptive_allows_for_the_breaches_that_scans_miss(own):
    device = {
        "detection": 0.5,
        "interval_gain": 0.3,
        "attack_duration": {"exponential": {"mean": 1}},
    }
    attacker = {"strategy": "scheduled"}
    assert best_fixed_utility(device, attacker) == pytest.approx(0.899, abs=5e-4)
    assert late_utility(game(device, {"strategy": "adaptive", **own}, attacker)) > 0.95 * 0.899


def test_adaptive_nears_the_best_fixed_interval_on_random_games_with_missed_scans():
    rng, shares = np.random.default_rng(0), []
    for number in range(30):
        device = {
            "attack_duration": {"levels": rng.dirichlet(np.ones(rng.integers(2, 8))).tolist()},
            "attack_cost": rng.uniform(0.05, 0.9),
            "interval_gain": rng.uniform(0.05, 1),
            "detection": rng.uniform(0.3, 1),
        }
        attacker = {"alpha": rng.uniform(0.2, 1)} if number % 2 else {"strategy": "scheduled"}
        utility = late_utility(game(device, {"strategy": "adaptive"}, attacker))
        shares.append(utility / best_fixed_utility(device, attacker))
    assert sorted(shares)[1] >= 0.95
    assert np.mean(shares) >= 0.99


def test_a_rare_miss_does_not_stop_adaptive_from_exploiting_the_attacker():
    device = {"attack_duration": 0.3, "attack_cost": 0.1, "interval_gain": 0.5, "detection": 0.999}
    assert best_fixed_utility(device, {"alpha": 0.8}) < 1.2
    # Intervals of 0.3 and 1 in turn are never breached.
    assert late_utility(game(device, {"strategy": "adaptive"})) > 0.98 * (1 + 0.5 * 0.65)


@pytest.mark.parametrize("strategy", ["greedy", "q_learning", "q_learning_mixed", "adaptive"])
def test_a_run_says_when_its_learner_takes_a_missed_breach_for_a_safe_device(strategy):
    def says(settings):
        result = aptabm.run(scenario.with_settings(settings))
        return any(f"`{strategy}` takes a missed breach" in each for each in result.assumptions)

    scenario = game(CASE_1, {"strategy": strategy}, horizon=10, replications=1)
    blinding = {"set": {"detection": 0.9}}
    assert says({"defaults.detection": 0.9}) == (strategy != "adaptive")
    assert says({"script": [{"at": 5, **blinding}]}) == (strategy != "adaptive")
    assert not says({"script": [{"at": 11, **blinding}]})


@pytest.mark.parametrize("duration", ["5h", {"lognormal": {"median": "5h", "sigma": 1}}])
@pytest.mark.parametrize("gain", [0, 0.03])
@pytest.mark.parametrize(
    ("strategy", "detection"),
    [("greedy", 1), ("q_learning", 1), ("q_learning_mixed", 1), ("adaptive", 1), ("adaptive", 0.6)],
)
def test_a_learner_plays_the_same_in_any_unit_of_time(strategy, detection, gain, duration):
    risks = []
    for hours in 1, 24, 168:
        device = {"attack_duration": duration, "max_interval": "10h", "scan_interval": "10h"}
        device |= {"interval_gain": gain * hours, "detection": detection, "attack_cost": 0.2}
        scenario = game(device, {"strategy": strategy}, horizon="20001h", replications=3)
        result = aptabm.run(scenario.replace(time_unit=f"{hours}h"))
        risks.append(result.estimates["data_at_risk"].mean)
    assert risks == pytest.approx([risks[0]] * 3, abs=1e-7)
