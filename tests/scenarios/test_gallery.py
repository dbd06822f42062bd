"""What the gallery's scenarios claim in their comments, the gallery and the tutorial."""

import math

import pandas as pd
import pytest

import aptabm
from aptabm.scenario.bundled import bundled_folder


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


def test_the_ledgers_inputs_are_those_of_its_log():
    scenario, path = aptabm.load("ledger"), bundled_folder() / "ledger-incidents.csv"
    log = pd.read_csv(path, comment="#")
    assert (len(scenario.fleet), len(scenario.links), len(log)) == (231, 588, 49)
    assert (log.Status == "open").sum() == 2

    fitted = aptabm.fit(path, "Attack (hours)", open="Unfinished").distribution
    assert fitted["lognormal"] == pytest.approx({"median": 2, "sigma": 1.14}, rel=0.01)
    durations = scenario.fleet.attack_duration.mean[scenario.fleet.is_entry]
    assert durations == pytest.approx(2 * math.exp(1.14**2 / 2))
    hop_rate = log.Hops.sum() / (log["Dwell (days)"] * log.Links).sum()
    assert scenario.links.hop_rate == pytest.approx(hop_rate, rel=0.01)
    waits = scenario.fleet.attack_wait.mean[scenario.fleet.is_entry]
    assert waits == pytest.approx(9 * 5 * 365 / len(log), rel=0.02)


def test_the_chance_of_losing_the_ledger():
    today = aptabm.load("ledger")
    close_ssh = {"at": 0, "links": {"where": {"Protocol": "ssh"}}, "set": {"hop_rate": 0}}
    options = {
        "today": today,
        "no ssh": today.replace(script=[close_ssh]),
        "daily": today.with_settings({"types.database.scan_interval": "1d"}),
    }
    mean = aptabm.compare(options).table.set_index(["metric", "scenario"])["mean"]
    chance = mean["ledger.chance_held"]
    assert 0.07 < chance["today"] < 0.14 and mean["data_at_risk", "today"] < 0.01
    assert 0.3 < chance["no ssh"] / chance["today"] < 0.7
    assert chance["daily"] < 0.005


def test_the_finding_and_the_bad_run_speak_of_the_ledger():
    result = aptabm.run("ledger")
    assert "The chance that the attacker takes ledger is " in result.finding
    assert "The attacker took ledger." in result.replay(result.bad_run).finding


def test_the_ledgers_hop_rate_is_the_input_to_measure():
    median = "defaults.attack_duration.lognormal.median"
    vary = {
        "network.hop_rate": "1/month:1/week",
        "defaults.detection": "0.4:0.8",
        median: "{lognormal: {p5: 1.487d, p95: 2.643d}}",
    }
    scenario = aptabm.load("ledger").replace(replications=30)
    found = aptabm.sensitivity(scenario, vary, metric="ledger.chance_held", points=64)
    share = found.effects.set_index("key")["first_order"]
    assert share["network.hop_rate"] > 0.6 > share["defaults.detection"] > 0.05 > share[median]
    assert found.range["p5"] < 0.15 and found.range["p50"] > 0.75


def test_policies():
    today = aptabm.load("policies")
    changes = {
        "today": {},
        "scanner": {"scanners.count": 3},
        "tracing": {"defender": "tracing"},
        "responder": {"responders.count": 2},
        "isolation": {"responders.isolate": True},
    }
    result = aptabm.compare({name: today.with_settings(keys) for name, keys in changes.items()})
    change = result.differences.query("metric == 'data_at_risk'").set_index("scenario")
    assert change["mean"]["scanner"] == pytest.approx(0, abs=0.03)
    in_order = change.loc[["scanner", "tracing", "responder", "isolation"]]
    assert (in_order.ci_high.to_numpy()[1:] < in_order.ci_low.to_numpy()[:-1]).all()
    risk = result.table.query("metric == 'data_at_risk'").set_index("scenario")["mean"]
    assert risk["isolation"] < 0.01 and risk["today"] > 1 / 3
