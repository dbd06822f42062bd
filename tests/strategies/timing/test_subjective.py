"""The subjective attacker's replies, as they show in its launches."""

import pytest

import aptabm


def launches(device, horizon=6, **keys):
    keys = {"attacker": {"alpha": 1}, "replications": 1, **keys}
    result = aptabm.run(aptabm.Scenario(devices=1, defaults=device, horizon=horizon, **keys))
    return result.events.query("event == 'launch'")["time"].tolist()


@pytest.mark.parametrize(("cost", "count"), [(0.69, 6), (0.7, 0)])
def test_it_attacks_only_where_that_strictly_pays(cost, count):
    assert len(launches({"attack_duration": 0.3, "attack_cost": cost})) == count


@pytest.mark.parametrize(("alpha", "count"), [(0.426, 0), (0.4261, 6)])
def test_weighting_deters_it_below_the_turning_point_of_figure_2(alpha, count):
    device = {"attack_duration": {"levels": [0.46, 0.5, 0.04]}, "attack_cost": 0.62}
    assert len(launches(device, attacker={"alpha": alpha})) == count


def test_it_answers_the_last_interval_and_so_lags_a_change_by_one_cycle():
    script = [{"at": 1.5, "set": {"scan_interval": 0.5}}]
    assert launches({"attack_duration": 0.3, "attack_cost": 0.5}, script=script) == [0, 1, 2]


def test_it_knows_at_once_when_its_attacks_change():
    script = [
        {"at": 1.5, "set": {"attack_duration": 0.9}},
        {"at": 4, "set": {"attack_duration": 0}},
    ]
    assert launches({"attack_duration": 0.3, "attack_cost": 0.5}, script=script) == [0, 1, 4, 5]


def test_it_waits_out_the_short_intervals_of_a_distribution():
    intervals = {"discrete": {"values": [0.1, 1], "probs": [0.5, 0.5]}}
    device = {"scan_interval": intervals, "attack_duration": 0.3, "attack_cost": 0.5}
    scenario = aptabm.Scenario(devices=1, defaults=device, attacker={"alpha": 1}, horizon=2000)
    rate = aptabm.run(scenario).estimates["attack_rate"]
    assert rate.mean == pytest.approx(0.5 * (1 - 0.1 - 0.3), abs=4.5 * rate.stderr)


def test_it_answers_the_last_distribution_for_one_cycle_after_a_change():
    intervals = {"discrete": {"values": [1, 1.01], "probs": [0.5, 0.5]}}
    device = {"scan_interval": intervals, "attack_duration": 0.3, "attack_cost": 0.5}
    script = [{"at": 1.5, "set": {"scan_interval": {"uniform": {"low": 0.2, "high": 0.3}}}}]
    assert len(launches(device, script=script)) == 3


def race(defending, attacking):
    cpus = {"defender": defending, "attacker": attacking}
    return {"mode": "race"} | {side: {"cpus": n, "strategy": "fixed"} for side, n in cpus.items()}


@pytest.mark.parametrize(
    ("duration", "cpus", "count"),
    [(2, (1, 10), 6), (0.3, (10, 1), 0), (0, (1, 0), 0), (9, (0, 1), 1)],
)
def test_in_a_race_it_reckons_with_both_sides_cpus(duration, cpus, count):
    device = {"attack_duration": duration, "attack_cost": 0.5}
    assert len(launches(device, blotto=race(*cpus))) == count


def test_replies_worked_out_for_one_cpu_are_refused_in_a_race():
    device = {"attack_duration": 0.3, "scan_interval": {"uniform": {"low": 0, "high": 1}}}
    with pytest.raises(aptabm.InputError, match="cannot play a race"):
        launches(device, blotto=race(2, 2))
