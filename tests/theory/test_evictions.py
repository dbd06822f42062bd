"""Closed forms for an attacker whose wait runs on through the scans that miss it."""

import numpy as np
import pytest
from scipy import stats

import aptabm
from aptabm import Scenario
from aptabm.theory.predict import predict
from aptabm.theory.renewal.obstacles import Obstacle

EXPONENTIAL = {"exponential": {"mean": 1}}
JITTER = {"uniform": {"low": 0.5, "high": 1.5}}
HEAVY = {"lognormal": {"median": 2, "sigma": 1}}
COSTS = {"attack_cost": 0.3, "scan_downtime": 0.1, "restore_downtime": 0.4, "detection": 0.7}


def table(*values):
    return {"discrete": {"values": values, "probs": [1 / len(values)] * len(values)}}


def device(sees, interval, wait, duration=0.2, early=1, **top):
    times = {"scan_interval": interval, "attack_wait": wait, "attack_duration": duration}
    defaults = COSTS | times | {"early_detection": early}
    return Scenario(devices=1, defaults=defaults, attacker={"sees": sees}, **top)


def assert_same(first, second, tolerance):
    first, second = predict(first), predict(second)
    assert first.obstacles.tolist() == [Obstacle.NONE]
    for name, values in second.devices.items():
        assert first.devices[name] == pytest.approx(values, rel=tolerance, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize(
    ("interval", "wait"),
    [
        (JITTER, 0.4),
        (JITTER, 0.5),
        (JITTER, {"uniform": {"low": 0, "high": 0.5}}),
        (table(0.5, 2), {"uniform": {"low": 0, "high": 0.5}}),
        (table(0.5, 2), table(0.1, 0.4, "never")),
        (HEAVY, table(0, "never")),
        (1, table(0.5, "never")),
    ],
)
def test_the_sights_agree_where_no_wait_outlasts_a_scan(interval, wait):
    assert_same(device("evictions", interval, wait), device("every_scan", interval, wait), 1e-9)


@pytest.mark.parametrize(("interval", "wait"), [(table(0.5, 2), 0.5), (JITTER, 0.51), (HEAVY, 0.1)])
def test_a_wait_that_can_tie_or_outlast_other_random_intervals_has_none(interval, wait):
    assert predict(device("evictions", interval, wait)).obstacles.tolist() == [Obstacle.SIGHT]


@pytest.mark.parametrize("interval", [1, EXPONENTIAL])
@pytest.mark.parametrize("mean", [0.05, 0.7, 12, 400])
@pytest.mark.parametrize("early", [1, 0.3])
@pytest.mark.parametrize("duration", [0.2, table(0, 0.3, 1.4), {"gamma": {"shape": 2, "scale": 1}}])
def test_a_memoryless_wait_in_disguise_gives_the_same(interval, mean, duration, early):
    gamma, plain = {"gamma": {"shape": 1, "scale": mean}}, {"exponential": {"mean": mean}}
    assert_same(
        device("evictions", interval, gamma, duration, early),
        device("every_scan", interval, plain, duration, early),
        1e-5,
    )


@pytest.mark.parametrize(
    ("wait", "law"),
    [
        ({"uniform": {"low": 0.2, "high": 40.6}}, stats.uniform(0.2, 40.4)),
        ({"uniform": {"low": 900.1, "high": 900.5}}, stats.uniform(900.1, 0.4)),
        ({"gamma": {"shape": 100, "scale": 0.5}}, stats.gamma(100, scale=0.5)),
        ({"lognormal": {"median": 5, "sigma": 1.5}}, stats.lognorm(1.5, scale=5)),
    ],
)
def test_a_long_wait_matches_the_sum_over_its_cycles(wait, law):
    scans = np.arange(1, 1_000_000)
    breaches = (law.sf(scans - 1) - law.sf(scans - 0.3)).sum()
    scenario = Scenario(
        devices=1,
        defaults={"attack_wait": wait, "attack_duration": 0.3},
        attacker={"sees": "evictions"},
    )
    expected = breaches / (1 + law.sf(scans).sum())
    assert predict(scenario).rates.takeovers == pytest.approx([expected], rel=3e-5, abs=1e-7)


@pytest.mark.parametrize("early", [1, 0.3])
@pytest.mark.parametrize(
    ("interval", "wait"),
    [
        (1, HEAVY),
        (1, JITTER),
        (1, table(0.3, 1, 2.5, "never")),
        (EXPONENTIAL, 0.6),
        (EXPONENTIAL, HEAVY),
        (EXPONENTIAL, table(0, 2.5, "never")),
    ],
)
def test_simulation_agrees(interval, wait, early):
    lengths = {"horizon": 20_000, "warmup": 500, "replications": 40}
    scenario = device("evictions", interval, wait, table(0.1, 0.5, 1.2), early, **lengths)
    metrics = aptabm.run(scenario).metrics.dropna(subset="theory")
    assert "time_compromised" in metrics.index
    assert ("attack_rate" in metrics.index) == (early == 1 or interval == 1)
    assert ((metrics["mean"] - metrics["theory"]).abs() <= 4.5 * metrics["stderr"]).all()
