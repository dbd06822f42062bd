"""`validate` raises few false alarms, sees small errors, and never mistakes a gap for agreement.

Run this file with a number of scenarios, such as 400, for the full calibration.
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import aptabm
from aptabm import InputError, Scenario
from aptabm.studies.validate import study

EXPONENTIAL = {"exponential": {"mean": 1}}
BLIND = {"sees": "nothing"}


def random_time(rng, mean, fixed=0.3):
    mean = round(float(mean), 1) or 0.1
    if rng.random() < fixed:
        return mean
    shape, chance = float(rng.uniform(0.5, 5)), float(rng.choice([0.5, 0.1, 1e-4, 1e-6]))
    return [
        {"exponential": {"mean": mean}},
        {"uniform": {"low": mean * float(rng.choice([0.1, 0.99])), "high": mean * 1.01}},
        {"gamma": {"shape": shape, "scale": mean / shape}},
        {"weibull": {"shape": shape + 0.2, "scale": mean}},
        {"lognormal": {"median": mean, "sigma": shape / 4}},
        {"discrete": {"values": [mean / 2, mean * 2], "probs": [chance, 1 - chance]}},
        {"samples": (rng.integers(1, 20, 6) * mean / 10).round(4).tolist()},
        {"pert": {"low": mean / 4, "mode": mean, "high": mean * 3}},
        {"pareto": {"shape": shape + 2, "minimum": mean / 2}},
    ][rng.integers(9)]


def random_cost(rng):
    """Mostly with a heavy tail, or with a rare outcome that makes up much of the mean."""
    chance = float(rng.choice([0.1, 1e-4, 1e-7]))
    return [
        random_time(rng, 100),
        {"lognormal": {"median": 100, "sigma": rng.uniform(1, 4)}},
        {"pareto": {"shape": rng.uniform(0.8, 3), "minimum": 100}},
        {"discrete": {"values": [100, 100 / chance], "probs": [1 - chance, chance]}},
    ][rng.integers(4)]


def random_scenario(seed):
    """Any of the settings with a closed form, on a short horizon and with many replications."""
    rng = np.random.default_rng(seed)
    setting = rng.choice(
        ["watch", "survive", "evict", "evict", "flipit", "hops", "subjective", "equal", "staff"]
    )
    devices = []
    for number in range(rng.integers(2, 5)):
        pace = 10 ** rng.uniform(-0.5, 1)
        device = {
            "id": f"d{number}",
            "scan_interval": random_time(rng, pace, 1 if setting in ("survive", "evict") else 0.3),
            "attack_wait": random_time(rng, pace * rng.random(), 0.6),
            "attack_duration": random_time(rng, pace * rng.choice([0.1, 0.5, 1, 8])),
            "detection": float(rng.choice([1, 0.9, 0.3])),
            "early_detection": float(rng.choice([0, 0.2, 0.9])) if setting == "survive" else 1,
        }
        fields = "interval_gain attack_cost scan_price launch_price scan_downtime restore_downtime"
        device |= {key: round(rng.random(), 2) for key in fields.split() if rng.random() < 0.4}
        if rng.random() < 0.6:
            device["breach_cost"] = random_cost(rng)
        if "restore_downtime" in device:
            device["restore_downtime"] = random_time(rng, device["restore_downtime"], 0.5)
        if setting == "staff" and rng.random() < 0.5:
            device |= {"scan_interval": round(pace, 1), "scan_duration": random_time(rng, 0.3, 0.8)}
        elif setting == "staff":
            del device["scan_interval"]
            device |= {"scan_at": "Sun 02:00", "scan_downtime": 0, "restore_downtime": 0}
        elif setting == "evict":
            wait = random_time(rng, pace * rng.uniform(0, 5))
            if rng.random() < 0.2:
                wait = {"discrete": {"values": [round(pace, 1), "never"], "probs": [0.3, 0.7]}}
            device |= {"attack_wait": wait, "early_detection": float(rng.choice([1, 0.5]))}
            if rng.random() < 0.4:
                device["scan_interval"] = {"exponential": {"mean": pace}}
        elif setting == "survive" and rng.random() < 0.3:
            device["scan_interval"] = {"exponential": {"mean": pace}}
        elif setting == "flipit":
            device |= {"attack_duration": 0, "detection": 1}
            device["attack_wait"] = random_time(rng, pace * rng.uniform(0.3, 3), 0.5)
        elif setting == "hops":
            device |= {"attack_duration": 0, "scan_downtime": 0, "restore_downtime": 0}
            device["scan_interval"] = {"exponential": {"mean": pace}}
            device["attack_wait"] = {"exponential": {"mean": 10 ** rng.uniform(0, 4)}}
        elif setting == "watch" and rng.random() < 0.2:
            device["scan_interval"] = "never"
        devices.append(device)
    edges = [[f"d{n}", f"d{rng.integers(n)}", rng.uniform(0.1, 2)] for n in range(1, len(devices))]
    player = {"strategy": "equilibrium", "alpha": rng.uniform(0.3, 1)}
    extra = {
        "evict": {"attacker": {"sees": "evictions"}},
        "flipit": {"attacker": BLIND | {"phase": str(rng.choice(["zero", "random"]))}},
        "hops": {"network": {"edges": edges, "directed": bool(rng.integers(2))}},
        "subjective": {"attacker": {"alpha": rng.uniform(0.3, 1)}},
        "equal": {"defender": player, "attacker": player},
    }.get(setting, {"attacker": {"sees": "every_scan"}})
    ids = [device["id"] for device in devices]
    if rng.random() < 0.4:
        extra["assets"] = [{"id": "pair", "devices": ids[:2], "needs": int(rng.integers(1, 3))}]
    if rng.random() < 0.15:
        extra["entry"] = {"devices": ids[1:]}
    # Closed forms must then be withheld, or still hold.
    if setting in ("watch", "staff") and rng.random() < 0.2:
        extra[str(rng.choice(["scanners", "responders"]))] = 1
    if setting == "hops" and rng.random() < 0.2:
        extra["attacker"] = "targeted"
    replications = int(rng.choice([2, 20, 5000]))
    return Scenario(devices=devices, horizon=3.3, replications=replications, seed=seed, **extra)


def calibrate(seeds, effort):
    results = []
    for seed in seeds:
        try:
            results.append(aptabm.validate(random_scenario(seed), effort=effort))
        except InputError as error:  # an equilibrium can scan too often for any run
            assert "the limit is" in str(error)
    return results


def test_correct_scenarios_raise_no_alarm():
    results = calibrate(range(20), effort=0.02)
    assert [result.agrees for result in results].count(True) >= 16
    assert False not in [result.agrees for result in results]


@pytest.mark.parametrize(
    "device, top",
    [
        ({"attack_duration": 0.3}, {}),
        ({"attack_duration": EXPONENTIAL, "detection": 0.7}, {"horizon": 2, "replications": 999}),
        ({"attack_duration": 0.2, "scan_interval": EXPONENTIAL}, {}),
        ({"attack_duration": 0, "attack_wait": 1}, {"attacker": BLIND}),
        ({"attack_duration": EXPONENTIAL, "scan_interval": "never"}, {"horizon": 3}),
    ],
)
def test_an_error_of_a_hundredth_is_caught(device, top, monkeypatch):
    scenario = Scenario(devices=[{"id": "d", **device}], **top)
    honest = aptabm.validate(scenario)
    assert honest.agrees
    assert honest.detectable < 0.01

    right = study.predict(scenario)
    shifted = right.devices | {"time_compromised": right.devices["time_compromised"] + 0.01}
    monkeypatch.setattr(study, "predict", lambda *_: replace(right, devices=shifted))
    checks = aptabm.validate(scenario).checks
    assert checks.loc[~checks["agrees"], "metric"].tolist() == ["time_compromised"]


@pytest.mark.parametrize("interval", [1, EXPONENTIAL, "never"])
def test_damage_is_checked_for_the_scenarios_own_length(interval, monkeypatch):
    cost = {"pert": {"low": 100, "mode": 200, "high": 900}}
    device = {"attack_duration": EXPONENTIAL, "scan_interval": interval, "breach_cost": cost}
    scenario = Scenario(
        devices=[{"id": "d", **device}, {"id": "free", "attack_duration": 1}], horizon=10
    )
    (check,) = aptabm.validate(scenario).checks.query("metric == 'damage'").itertuples()
    breaches = {"1": 10 * (1 - np.exp(-1)), "never": 1 - np.exp(-10)}.get(str(interval), 5)
    assert check.agrees and check.theory == pytest.approx(300 * breaches)

    right = study.predict(scenario)
    wrong = replace(right, devices=right.devices | {"damage": right.devices["damage"] * 1.03})
    monkeypatch.setattr(study, "predict", lambda *_: wrong)
    checks = aptabm.validate(scenario).checks
    assert checks.loc[~checks["agrees"], "metric"].tolist() == ["damage"]


def test_a_cost_too_rare_to_come_up_raises_no_alarm():
    cost = {"discrete": {"values": [1, 1e9], "probs": [1 - 1e-9, 1e-9]}}
    result = aptabm.validate(
        Scenario(devices=1, defaults={"attack_duration": 0.5, "breach_cost": cost})
    )
    (check,) = result.checks.query("metric == 'damage'").itertuples()
    assert check.agrees and check.theory == pytest.approx(2 * check.simulated, rel=0.01)


def test_an_asset_that_is_skipped_is_not_counted_as_a_device():
    scenario = Scenario(
        devices=2,
        defaults={"attack_duration": 0.5},
        defender={"phase": "zero"},
        assets=[{"id": "both", "devices": ["device-1", "device-2"]}],
    )
    assert aptabm.validate(scenario).finding.endswith("on 2 devices. 1 asset could not be checked.")


def test_a_device_without_a_closed_form_is_skipped_with_its_reason():
    script = [{"at": 1, "devices": ["device-2"], "do": "scan"}]
    scenario = Scenario(devices=2, defaults={"attack_duration": 0.5}, script=script)
    result = aptabm.validate(scenario)
    assert set(result.checks["device"]) == {"device-1"}
    assert result.skipped["device"].tolist() == ["device-2"]
    assert "script" in result.skipped["reason"][0]
    assert aptabm.validate(scenario.replace(defender={"strategy": "greedy"})).agrees is None


def test_a_fleet_beyond_the_effort_is_checked_in_part():
    devices = [{"id": "copy", "count": 5000}, {"id": "odd", "scan_interval": 2}]
    result = aptabm.validate(
        Scenario(devices=devices, defaults={"attack_duration": 0.5}), effort=0.01
    )
    assert result.agrees
    assert "odd" in set(result.checks["device"])
    assert result.checks["device"].nunique() + len(result.skipped) == 5001
    assert "effort" in result.skipped["reason"][0]


@pytest.mark.parametrize("mode", ["contest", "race"])
def test_blotto(mode):
    sides = {
        "defender": {"cpus": 5, "strategy": "fixed"},
        "attacker": {"cpus": 2, "strategy": "fixed"},
    }
    defaults = {"attack_duration": EXPONENTIAL} if mode == "race" else {}
    scenario = Scenario(devices=3, defaults=defaults, blotto={"mode": mode, **sides})
    result = aptabm.validate(scenario)
    assert result.agrees
    assert not result.skipped_rows


def test_the_engines_can_both_be_validated():
    scenario = Scenario(devices=1, defaults={"attack_duration": EXPONENTIAL})
    assert aptabm.validate(scenario, "simpy", effort=0.01).agrees


def test_names_stay_text_and_effort_is_checked():
    scenario = Scenario(devices=[{"id": "<b>", "attack_duration": 0.5}])
    assert "&lt;b&gt;" in aptabm.validate(scenario)._repr_html_()
    with pytest.raises(InputError, match="effort"):
        aptabm.validate(scenario, effort=0)


if __name__ == "__main__":
    found = calibrate(range(1000, 1000 + int(sys.argv[1])), effort=0.05)
    verdicts = [result.agrees for result in found]
    print(
        f"{verdicts.count(False)} false alarms, {verdicts.count(True)} agreements, "
        f"{verdicts.count(None)} unchecked; {sum(len(r.check_rows) for r in found)} checks"
    )
    print(Counter(check.metric for result in found for check in result.check_rows))
    for result in found:
        for check in (check for check in result.check_rows if not check.agrees):
            print(f"Seed {result.scenario.seed}: {check}")
    found = calibrate(range(5000, 5020), effort=1)
    checks = [c for result in found for c in result.check_rows if c.metric == "time_compromised"]
    caught = sum(0.01 - abs(c.simulated - c.theory) > c.tolerance for c in checks)
    sizes = [result.detectable for result in found if result.agrees]
    print(f"{[result.agrees for result in found].count(False)} false alarms at the full effort")
    print(
        f"An error of 0.01 either way fails {caught} of {len(checks)} checks. In {len(sizes)} "
        f"agreements, detectable is at most {max(sizes):.4f}, with median {np.median(sizes):.4f}"
    )
