"""Closed forms against exact reference values and independent quadrature."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, stats

from aptabm import Scenario
from aptabm.errors import InputError
from aptabm.theory import deterring_intervals, equilibrium_play, subjective_waits
from aptabm.theory.predict import predict
from aptabm.theory.renewal.race import race_kinds, race_tables

CASES = json.loads((Path(__file__).parents[1] / "reference/timing.json").read_text())["cases"]
# Their expected values hold for one short horizon, not in the long run.
SHORT = {"horizon_cuts_a_cycle", "last_scan_already_passed", "downtime_stops_the_wait"}
LAWS = {
    "exponential": ({"exponential": {"mean": 0.7}}, stats.expon(scale=0.7)),
    "uniform": ({"uniform": {"low": 0.3, "high": 0.9}}, stats.uniform(0.3, 0.6)),
    "gamma": ({"gamma": {"shape": 0.6, "scale": 1}}, stats.gamma(0.6)),
    "narrow": ({"gamma": {"shape": 400, "scale": 0.001}}, stats.gamma(400, scale=0.001)),
    "weibull": ({"weibull": {"shape": 2, "scale": 0.8}}, stats.weibull_min(2, scale=0.8)),
    "lognormal": ({"lognormal": {"median": 0.5, "sigma": 1.5}}, stats.lognorm(1.5, scale=0.5)),
}
EXPONENTIAL = {"exponential": {"mean": 1}}


def one(top=None, **device):
    return Scenario(devices=[{"id": "d", **device}], **(top or {}))


def share(top=None, **device):
    return predict(one(top, **device)).fleet["time_compromised"]


@pytest.mark.parametrize(
    "case", [case for case in CASES if case["name"] not in SHORT], ids=lambda case: case["name"]
)
def test_reference_values(case):
    fleet = predict(Scenario(**case["scenario"])).fleet
    assert {name: fleet[name] for name in case["expect"]} == pytest.approx(case["expect"], abs=1e-8)


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize("other", ["exponential", "uniform", "narrow"])
def test_random_intervals_and_waits_match_quadrature(name, other):
    (spec, law), (other_spec, other_law) = LAWS[name], LAWS[other]
    breaks = [0.3, 0.4, 0.9]

    def area(function, *edges):
        pieces = zip([0, *edges[:-1]], edges, strict=True)
        return sum(integrate.quad(function, *piece, epsabs=1e-11)[0] for piece in pieces)

    held = area(lambda t: law.sf(t) * other_law.cdf(t), *breaks, np.inf) / law.mean()
    for wait, duration in (0, other_spec), (other_spec, 0):
        top = {"attacker": {"sees": "every_scan"}}
        found = share(top, scan_interval=spec, attack_wait=wait, attack_duration=duration)
        assert found == pytest.approx(held, abs=1e-8)
    held = area(lambda t: other_law.cdf(t) * law.cdf(1 - t), 0.1, *breaks, 0.7, 1)
    assert share(top, attack_wait=spec, attack_duration=other_spec) == pytest.approx(held, abs=1e-8)


def test_three_exponentials():
    means = {"scan_interval": 2, "attack_wait": 0.5, "attack_duration": 3}
    found = share(**{field: {"exponential": {"mean": mean}} for field, mean in means.items()})
    assert found == pytest.approx(2 / 2.5 * 2 / 5, abs=1e-9)


@pytest.mark.parametrize("early", [0, 0.001, 0.3])
@pytest.mark.parametrize("mean", [0.5, 3000])
def test_surviving_attacks_match_the_geometric_series(early, mean):
    stay = np.exp(-1 / mean)
    cycles = 1 / (1 - stay * (1 - early))
    duration = {"exponential": {"mean": mean}}
    found = predict(one(attack_duration=duration, early_detection=early, detection=0.5)).fleet
    breaches = (1 - stay) * cycles
    expected = 1 - mean * breaches / (cycles + breaches)
    assert found["time_compromised"] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("early", [0, 0.4])
def test_surviving_attacks_under_exponential_scans_match_a_two_state_chain(early):
    fields = {"scan_interval": EXPONENTIAL, "attack_duration": {"exponential": {"mean": 2}}}
    assert share(**fields, detection=0.8, early_detection=early) == pytest.approx(0.5 / 1.3)


def test_twelve_linked_devices_match_the_birth_and_death_chain():
    edges = [[f"device-{a}", f"device-{b}"] for a in range(1, 13) for b in range(1, a)]
    fields = {"scan_interval": EXPONENTIAL, "attack_wait": {"exponential": {"mean": 50}}}
    scenario = Scenario(
        devices=12,
        defaults={**fields, "attack_duration": 0},
        network={"edges": edges, "hop_rate": 0.15},
    )
    held = np.arange(12)
    odds = np.cumprod([1, *((12 - held) * (0.02 + 0.15 * held) / (held + 1))])
    expected = odds @ np.arange(13) / odds.sum() / 12
    assert predict(scenario).devices["time_compromised"] == pytest.approx([expected] * 12)


@pytest.mark.parametrize(
    "top, device, word",
    [
        ({"defender": {"strategy": "greedy"}}, {}, "players"),
        ({"script": [{"at": 5, "do": "scan"}]}, {}, "script"),
        (
            {},
            {"scan_interval": LAWS["uniform"][0], "attack_duration": 1, "detection": 0.5},
            "survive",
        ),
        ({}, {"detection": 0}, "for good"),
        ({"attacker": {"sees": "last_scan"}}, {"attack_wait": 0.3}, "misses"),
        (
            {"attacker": {"sees": "nothing", "phase": "zero"}, "defender": {"phase": "zero"}},
            {"attack_wait": 2},
            "lockstep",
        ),
    ],
)
def test_a_missing_closed_form_has_a_reason(top, device, word):
    prediction = predict(one(top, **{"attack_duration": 0, **device}))
    assert set(prediction.fleet.values()) == {None}
    assert word in prediction.reason(0)


def test_replies_of_the_subjective_attacker():
    mixed = {"discrete": {"values": [0.2, 1], "probs": [0.8, 0.2]}}
    intervals = [0.75, 0.7501, mixed, {"uniform": {"low": 0.9, "high": 1}}]
    scenario = Scenario(
        devices=[{"id": str(n), "scan_interval": x} for n, x in enumerate(intervals)],
        defaults={"attack_duration": 0.3, "attack_cost": 0.6},
        overrides={"2": {"attack_cost": 0.3}},
    )
    fleet, attacker = scenario.fleet, scenario.attacker
    assert deterring_intervals(fleet, attacker) == pytest.approx([0.75, 0.75, 0.3 / 0.7, 0.75])
    # A tie deters. Against the mixture it pays to let the short cycles pass first.
    assert subjective_waits(fleet, attacker, fleet.scan_interval).tolist() == [np.inf, 0, 0.2, 0]


def test_equilibrium_play_prefers_attacks_then_truces():
    devices = [
        {"id": "attack", "attack_cost": 0.62},
        {"id": "truce", "attack_cost": 0.9},
        {"id": "mixed", "attack_cost": 0.3, "attack_duration": {"levels": [0.1, 0.7, 0.2]}},
    ]
    defaults = {"attack_duration": {"levels": [0.46, 0.5, 0.04]}, "interval_gain": 0.6}
    scenario = Scenario(devices=devices, defaults=defaults, attacker={"alpha": 0.8})
    intervals, waits = equilibrium_play(scenario.fleet, scenario.defender, scenario.attacker)
    assert [(intervals[row].first, waits[row].first) for row in (0, 1)] == [(1, 0), (1, 1)]
    assert len(intervals[2].values) > 1


def test_race_shares():
    blotto = {"mode": "race", "defender": {"cpus": 2}, "attacker": {"cpus": 3}}
    scenario = Scenario(devices=2, defaults={"attack_duration": 0.6}, blotto=blotto)
    rows, kinds = race_kinds(scenario)
    expected = [[0, 1, 1, 1], [0, 0.4, 0.7, 0.8], [0, 0, 0.4, 0.6]]
    assert kinds.tolist() == [0, 0]
    assert race_tables(scenario, rows, 2, 3)[0] == pytest.approx(np.array(expected))
    split = np.array([1, 1]), np.array([3, 0])
    assert predict(scenario, split).devices["time_compromised"] == pytest.approx([0.8, 0])
    with pytest.raises(InputError, match="closed form"):
        race_kinds(scenario.replace(defender={"strategy": "greedy"}))
