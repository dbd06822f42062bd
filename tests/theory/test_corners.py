"""Corners in which a closed form is easily wrong, and must be exact or withheld."""

import numpy as np
import pytest

from aptabm import Scenario
from aptabm.errors import InputError
from aptabm.theory import batching
from aptabm.theory.blotto.scenarios import game_of
from aptabm.theory.game import replies
from aptabm.theory.predict import predict
from aptabm.theory.renewal.obstacles import Obstacle
from aptabm.theory.renewal.race import race_kinds, race_tables

ANY_TIME = {"uniform": {"low": 0, "high": 1}}
OFTEN_ZERO = {"discrete": {"values": [0, 1], "probs": [0.5, 0.5]}}
RACE = {"mode": "race", "defender": {"cpus": 2}, "attacker": {"cpus": 10}}


def one(top=None, **device):
    return predict(Scenario(devices=1, defaults=device, **(top or {})))


def share_and_dwell(**device):
    fleet = one(**device).fleet
    return fleet["time_compromised"], fleet["dwell_time"]


def by_summing(breach, weight, early):
    """The share and the dwell time at x = 1 and d = 1, from weighted times of the breach."""
    scans = np.floor(breach) + 1
    lasts = (1 - early) ** (scans - 1)
    cycles = (1 - (1 - early) ** scans) / early if early else scans
    held = (weight * lasts * (scans - breach)).sum()
    return held / (weight * cycles).sum(), held / (weight * lasts).sum()


@pytest.mark.parametrize("early", [0, 0.2, 0.9])
@pytest.mark.parametrize("durations", [[1.5], [1.1], [3.55], [0.3, 1.25, 2, 7.9]])
def test_a_continuous_wait_before_an_attack_that_outlasts_scans(early, durations):
    waits = (np.arange(1000) + 0.5) / 1000  # exact, as the sums are linear between the jumps
    expected = by_summing(np.add.outer(waits, durations), 1, early)
    device = {"attack_wait": ANY_TIME, "attack_duration": {"samples": durations}}
    assert share_and_dwell(**device, early_detection=early) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("sigma", [0.2, 0.02, 1e-4])
def test_a_narrow_duration_that_outlasts_scans(sigma):
    duration = {"lognormal": {"median": 1.5, "sigma": sigma}}
    found = share_and_dwell(attack_wait=ANY_TIME, attack_duration=duration, early_detection=0)
    # A uniform wait spreads the breach evenly over its cycle.
    assert found == pytest.approx((0.5 / (1 + 1.5 * np.exp(sigma**2 / 2)), 0.5), abs=1e-7)


@pytest.mark.parametrize("early", [0, 0.0005])
@pytest.mark.parametrize("low, high", [(3000.1, 3000.2), (0.2, 2500.6), (5000.3, 7100.9)])
def test_attacks_that_last_thousands_of_cycles(early, low, high):
    edges = np.array([low, *range(int(low) + 1, int(high) + 1), high])
    expected = by_summing((edges[1:] + edges[:-1]) / 2, np.diff(edges), early)
    duration = {"uniform": {"low": low, "high": high}}
    found = share_and_dwell(attack_duration=duration, early_detection=early)
    assert found == pytest.approx(expected, rel=1e-6)


def test_times_tie_as_they_do_in_ticks():
    tick = 1 / Scenario(devices=1, defaults={"attack_duration": 1}).ticks_per_unit
    device = {"attack_duration": 1 - tick / 4, "detection": 0.5, "early_detection": 1}
    assert one(**device).fleet["time_compromised"] == 0


@pytest.mark.parametrize(
    "defender, attacker, device, obstacle",
    [
        ("zero", "random", {"attack_wait": OFTEN_ZERO}, Obstacle.LOCKSTEP),
        ("random", "zero", {"attack_wait": OFTEN_ZERO}, Obstacle.NONE),
        ("random", "random", {"attack_wait": OFTEN_ZERO}, Obstacle.NONE),
        ("zero", "random", {"attack_wait": 1}, Obstacle.NONE),
    ],
)
def test_a_share_of_no_gap_is_no_random_phase(defender, attacker, device, obstacle):
    top = {"defender": {"phase": defender}, "attacker": {"phase": attacker, "sees": "nothing"}}
    assert one(top, attack_duration=0, **device).obstacles.tolist() == [obstacle]


@pytest.mark.parametrize(
    "top, device, obstacle",
    [
        (
            {"attacker": {"phase": "random"}},
            {"attack_wait": 1, "attack_duration": 0.1, "detection": 0},
            Obstacle.STUCK,
        ),
        (
            {"defender": {"phase": "random"}, "attacker": {"sees": "evictions"}},
            {"attack_wait": 1.5, "attack_duration": 0.7, "detection": 0, "early_detection": 1},
            Obstacle.STUCK,
        ),
        (
            {},
            {
                "scan_interval": {"gamma": {"shape": 0.05, "scale": 10}},
                "attack_duration": {"weibull": {"shape": 0.2, "scale": 1}},
            },
            Obstacle.TICKS,
        ),
        (
            {"horizon": 100},
            {"scan_interval": {"lognormal": {"median": 1, "sigma": 5}}, "attack_duration": 1},
            Obstacle.TAIL,
        ),
    ],
)
def test_what_a_run_would_not_show_is_withheld(top, device, obstacle):
    prediction = one(top, **device)
    assert prediction.obstacles.tolist() == [obstacle]
    assert prediction.reason(0)
    assert set(prediction.fleet.values()) == {None}


def racing(strategies=None, **device):
    defaults = {"attack_duration": 2, "attack_cost": 0.5, **device}
    players = strategies or {"attacker": "subjective"}
    return Scenario(devices=1, defaults=defaults, blotto=RACE, **players)


def test_the_subjective_attacker_reckons_with_the_cpus():
    scenario, cpus = racing(), np.arange(1, 11)
    table = race_tables(scenario, np.array([0]), 2, 10)[0]
    assert table[:, 0].tolist() == [0, 0, 0]
    assert table[0, 1:].tolist() == [1] * 10
    for scanning in 1, 2:  # the deterring interval is 4, and a tie deters
        expected = np.where(cpus > 4 * scanning, 1 - 2 * scanning / cpus, 0)
        assert table[scanning, 1:] == pytest.approx(expected)
    found = predict(scenario, (np.array([1]), np.array([10]))).fleet
    assert found["time_compromised"] == pytest.approx(0.8)
    assert race_tables(racing(attack_cost=1.5), np.array([0]), 2, 10)[0, 0, 10] == 0


def test_devices_that_differ_only_in_cost_race_differently():
    scenario = racing().replace(devices=[{"id": "a"}, {"id": "b", "attack_cost": 0.9}])
    assert race_kinds(scenario)[1].tolist() == [0, 1]
    assert game_of(racing()).digest() != game_of(racing(attack_cost=0.9)).digest()


@pytest.mark.parametrize(
    "strategies, interval",
    [(None, ANY_TIME), ({"attacker": "equilibrium"}, 1), ({"defender": "equilibrium"}, 1)],
)
def test_players_that_ignore_the_cpus_have_no_closed_form_in_a_race(strategies, interval):
    scenario = racing(strategies, scan_interval=interval)
    assert predict(scenario, (np.array([1]), np.array([10]))).obstacles.tolist() == [Obstacle.RACE]
    with pytest.raises(InputError, match="closed form"):
        race_kinds(scenario)


def test_slices_change_no_result(monkeypatch):
    waits, intervals = [0.1, ANY_TIME, OFTEN_ZERO], [0.7, 1, "never", ANY_TIME, 2]
    devices = [
        {"id": str(n), "attack_wait": waits[n % 3], "scan_interval": intervals[n % 5]}
        for n in range(40)
    ]
    defaults = {"attack_duration": {"samples": [0.2, 1.4]}, "detection": 0.8}
    scenario = Scenario(devices=devices, defaults=defaults)
    whole = predict(scenario)
    monkeypatch.setattr(batching, "BATCH", 10)
    sliced = predict(scenario)
    assert sliced.obstacles.tolist() == whole.obstacles.tolist()
    for name, values in whole.devices.items():
        assert sliced.devices[name] == pytest.approx(values, nan_ok=True)


def test_breaches_too_rare_to_measure_have_no_dwell_time():
    duration = {"lognormal": {"median": 7.3, "sigma": 0.2}}
    fleet = one(scan_interval={"exponential": {"mean": 0.3}}, attack_duration=duration).fleet
    assert 0 < fleet["time_compromised"] < 1e-7
    assert fleet["dwell_time"] is None


@pytest.mark.parametrize(
    "cpus, obstacle", [(7, Obstacle.NONE), (16, Obstacle.NONE), (19, Obstacle.TICKS)]
)
def test_a_tie_that_a_race_rounds_away_is_withheld(cpus, obstacle):
    scenario = racing({"attacker": "scheduled"}, attack_duration=3, early_detection=0)
    assert predict(scenario, (np.array([cpus]), np.array([cpus]))).obstacles.tolist() == [obstacle]


def test_no_game_is_solved_for_most_of_a_network_that_has_no_closed_form(monkeypatch):
    solved, solve = [], replies.subjective_waits
    monkeypatch.setattr(
        replies, "subjective_waits", lambda f, *a: solved.append(len(f)) or solve(f, *a)
    )
    scenario = Scenario(
        devices=[{"id": "n", "count": 5000}, {"id": "alone"}],
        defaults={"attack_duration": 0.25, "attack_cost": 0.5},
        network={"edges": [[f"n-{n}", f"n-{n + 1}"] for n in range(1, 5000)], "hop_rate": 1},
        attacker="subjective",
        horizon=10,
    )
    held = predict(scenario).devices["time_compromised"]
    assert np.isnan(held[:-1]).all() and held[-1] == pytest.approx(0.75) and sum(solved) < 600
    deterred = scenario.with_settings({"defaults.attack_cost": 0.8})
    assert predict(deterred).fleet["time_compromised"] == 0
