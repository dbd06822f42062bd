"""No default depends on the unit of time, on another device, or on a threshold."""

import math
import random

import numpy as np
import pytest

import aptabm
from aptabm import Scenario, run


def random_time(rng, hours):
    def some():
        return f"{rng.choice([1, 2, 3, 6, 12, 30]) * hours:g}h"

    return rng.choice(
        [
            some(),
            {"exponential": {"mean": some()}},
            {"uniform": {"low": "1h", "high": f"{8 * hours + 2}h"}},
            {"lognormal": {"median": some(), "sigma": 0.7}},
            {"samples": [some(), some(), "5h"]},
        ]
    )


def random_keys(rng):
    """Every time has its unit written, and any field may be left to its default."""
    devices = []
    for number in range(rng.randint(1, 3)):
        fields = {
            "scan_interval": random_time(rng, 2),
            "attack_wait": random_time(rng, 1),
            "detection": rng.choice([0.5, 0.9]),
            "restore_downtime": "2h",
        }
        kept = {key: value for key, value in fields.items() if rng.random() < 0.6}
        devices.append({"id": f"d{number}", "attack_duration": random_time(rng, 1), **kept})
    return {"devices": devices, "seed": rng.randrange(99)}


@pytest.mark.parametrize("seed", range(25))
def test_the_unit_of_time_changes_nothing(seed):
    rng = random.Random(seed)
    keys = random_keys(rng) | rng.choice([{}, {"horizon": "30d"}])
    if all("detection" not in device for device in keys["devices"]):
        keys["defender"] = "greedy"
    hours, *others = (run(Scenario(**keys, time_unit=unit)) for unit in ("1h", "1d", "1w"))
    for other, length in zip(others, (24, 168), strict=True):
        assert other.replications == hours.replications
        assert other.scenario.horizon * length == pytest.approx(hours.scenario.horizon)
        risks = (each.estimates["data_at_risk"][:4] for each in (other, hours))
        assert next(risks) == pytest.approx(next(risks), rel=1e-5, abs=1e-9)


@pytest.mark.parametrize("seed", range(15))
def test_a_late_step_or_an_unlinked_device_without_data_changes_no_risk(seed):
    rng = random.Random(seed)
    keys = random_keys(rng) | {"horizon": "30d"}
    late = [{"at": "31d", "set": {"attack_wait": "90d", "scan_interval": "never", "detection": 0}}]
    idle = {"id": "idle", "data": 0, "scan_interval": "60d", "attack_duration": random_time(rng, 9)}
    plain = run(Scenario(**keys))
    for change in {"script": late}, {"devices": [*keys["devices"], idle]}:
        changed = run(Scenario(**keys | change))
        assert changed.estimates["data_at_risk"] == pytest.approx(plain.estimates["data_at_risk"])
        shares = changed.devices["time_compromised"].drop("idle", errors="ignore")
        assert shares.equals(plain.devices["time_compromised"])


@pytest.mark.parametrize(
    "key", ["defaults.attack_wait", "defaults.scan_interval", "network.hop_rate"]
)
def test_a_small_change_moves_no_default(key):
    fields = {"attack_wait": 1, "attack_duration": {"exponential": {"mean": 1}}}
    base = Scenario(devices=2, defaults=fields, network={"generator": "path", "hop_rate": 0})
    middle = 1e-7 if key == "network.hop_rate" else 1
    below, above = (base.with_settings({key: middle + by}) for by in (-1e-7, 1e-7))
    for name in ("sees", "defender_random_phase", "attacker_random_phase"):
        assert np.array_equal(getattr(below.conditions, name), getattr(above.conditions, name))
    assert below.fleet.max_interval == pytest.approx(above.fleet.max_interval)
    assert below.horizon == pytest.approx(above.horizon, rel=0.02)


def test_a_long_wait_ends_in_an_attack_whatever_the_interval():
    fields = {"attack_wait": "10d", "attack_duration": 0}
    for interval, held in (9, 8 / 18), (10, 10 / 20), (11, 1 / 11):
        scenario = Scenario(devices=1, defaults=fields | {"scan_interval": interval}, horizon=1980)
        assert run(scenario).estimates["data_at_risk"].mean == pytest.approx(held)


def test_a_drawn_never_lasts_only_until_the_next_scan():
    wait = {"discrete": {"values": [0, "never"], "probs": [0.2, 0.8]}}
    scenario = Scenario(
        devices=3, defaults={"attack_wait": wait, "attack_duration": 0.5}, horizon=99
    )
    assert run(scenario).events.equals(
        run(scenario.replace(attacker={"sees": "every_scan"})).events
    )


@pytest.mark.parametrize(
    ("gap", "mean"),
    [
        (3, 3),
        ({"exponential": {"mean": 3}}, 3),
        ({"uniform": {"low": 0.5, "high": 5.5}}, 3),
        ({"gamma": {"shape": 0.5, "scale": 6}}, 3),
        ({"weibull": {"shape": 0.5, "scale": 1.5}}, 3),
        ({"lognormal": {"median": 2, "sigma": 1}}, 2 * math.exp(0.5)),
        ({"samples": [0.5, 0.5, 8]}, 3),
    ],
)
def test_a_random_phase_makes_as_many_moves_in_a_short_run_as_in_the_long_run(gap, mean):
    fields = {"scan_interval": gap, "attack_wait": gap, "attack_duration": 0}
    scenario = Scenario(devices=100, defaults=fields, attacker={"sees": "nothing"}, horizon=1)
    devices = run(scenario.replace(replications=300)).devices
    for moves in (devices["scans"], devices["launches"]):
        assert abs(moves.mean() - 1 / mean) < 4 * moves.sem()
    short = scenario.replace(devices=3, replications=1, horizon=20)
    assert run(short).events.equals(run(short, "simpy").events)


@pytest.mark.parametrize(
    ("devices", "fields"),
    [
        (100, {"detection": 0.1}),
        (1, {"detection": 0.01, "early_detection": 0, "attack_duration": "150d"}),
        (200, {"scan_interval": {"exponential": {"mean": 1}}}),
        ([{"count": 300, "scan_interval": 7}, {"count": 300, "scan_interval": 30}], {}),
        (30, {"attack_wait": "25d"}),
    ],
)
def test_with_no_horizon_the_interval_holds_the_long_run(devices, fields):
    fields = {"attack_duration": {"exponential": {"mean": 1}}} | fields
    runs = [run(Scenario(devices=devices, defaults=fields, seed=seed)) for seed in range(8)]
    for metric in ("data_at_risk", "attack_rate"):
        found = [result.estimates[metric] for result in runs]
        assert sum(each.ci_low <= each.theory <= each.ci_high for each in found) >= 6


def test_a_run_for_the_long_run_opens_on_lanes():
    fields = {"attack_duration": {"exponential": {"mean": 1}}, "detection": 0.02}
    result = run(Scenario(devices=4, defaults=fields, replications=1))
    ax = result.plot_timeline()
    assert not ax.images and ax.get_xlim()[1] < result.scenario.horizon


def test_an_equilibrium_that_scans_without_end_is_refused():
    fields = {"attack_duration": {"weibull": {"shape": 2, "scale": "10h"}}}
    scenario = Scenario(devices=1000, defender="equilibrium", defaults=fields, horizon="10y")
    with pytest.raises(aptabm.InputError, match="defender: this strategy scans as often as"):
        run(scenario)
