"""What the gallery's scenarios claim in their comments."""

import math

import pytest

import aptabm


def test_tiered_storage():
    scenario = aptabm.load("tiered-storage")
    result = aptabm.run(scenario)
    devices = result.devices
    at_risk = (devices.data * devices.time_compromised).groupby(devices.type).sum()
    assert at_risk["archive"] / at_risk.sum() > 4 / 5
    assert len(devices) == 11
    assert (7 / scenario.fleet.scan_interval.mean).sum() == pytest.approx(52)
    assert result.estimates["data_at_risk"].ci_low > 1 / 2
    assert aptabm.plan(scenario, "52/week").confirmation.loc["plan", "ci_high"] < 1 / 10


def test_lateral_spread():
    scenario = aptabm.load("lateral-spread")
    result = aptabm.run(scenario)
    assert result.devices.query("breaches > 0").id.tolist() == ["gateway"]
    assert result.devices.filter(like="store", axis=0).time_compromised.mean() > 1 / 3
    together = aptabm.run(scenario.with_settings({"defender.phase": "zero"}))
    assert together.counts["scans"] == result.counts["scans"]
    ratio = together.estimates["data_at_risk"].mean / result.estimates["data_at_risk"].mean
    assert 0.07 < ratio < 0.13


def test_incident_response():
    def share_clear(scenario, *times):
        clear = dict.fromkeys(times, 0)
        for replication in range(200):
            simulation = aptabm.Simulation(scenario, replication)
            for time in times:
                simulation.advance(time)
                clear[time] += all(each.state != "held" for each in simulation.model.devices)
        return [count / 200 for count in clear.values()]

    scenario = aptabm.load("incident-response")
    after_sweep, after_response = share_clear(scenario, 20, 30)
    (unanswered,) = share_clear(
        scenario.replace(script=[{"at": 10, "devices": "jump-host", "do": "breach"}]), 40
    )
    assert unanswered < 0.2 and after_sweep < 0.4 and after_response > 19 / 20


@pytest.mark.parametrize(
    ("name", "shares"),
    [
        ("flipit", [1 / 4, 1 / 3, 2 * math.exp(-0.5) - 1, (1 - math.exp(-2)) / 2]),
        ("imperfect-scans", [0.25, 0.625, 0.375, 0.25]),
    ],
)
def test_the_shares_of_time_held(name, shares):
    scenario = aptabm.load(name)
    # A share lies between 0 and 1; in these runs its deviation is at most 0.15.
    reach = 4 * 0.15 / math.sqrt(scenario.replications)
    held = aptabm.run(scenario).devices.time_compromised
    assert held.tolist() == pytest.approx(shares, abs=reach)


def test_learning_defender():
    def final_utility(defender):
        result = aptabm.run(aptabm.load("learning-defender").replace(defender=defender))
        return result.learning.defender_utility.tail(500).mean()

    assert 1.28 < final_utility("adaptive") < 1.305
    assert final_utility("q_learning") < 1.2
    scenario = aptabm.load("learning-defender")
    (game,), _ = aptabm.theory.distinct_games(scenario.fleet, scenario.defender, scenario.attacker)
    assert aptabm.theory.best_long_run_utility(game) == pytest.approx(1.3)
