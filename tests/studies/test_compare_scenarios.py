import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import aptabm
from aptabm import InputError, compare, run
from aptabm.studies.execution import Job
from aptabm.studies.storage import redraw
from tests.studies.test_compare import BASE, SIDES, by_replication

SLOW = BASE.with_settings({"name": "slow", "defaults.scan_interval": 2})


def test_each_is_its_own_run_and_is_paired_with_the_first():
    larger = BASE.replace(name="larger", devices=3)
    result = compare([BASE, SLOW, larger])
    for row, scenario in zip(result.to_json()["rows"], (BASE, SLOW, larger), strict=True):
        assert row["settings"] == {"scenario": scenario.name}
        assert row["metrics"] == run(scenario).to_json()["metrics"]
    changes = result.differences.query("metric == 'data_at_risk'").itertuples()
    for change, scenario in zip(changes, (SLOW, larger), strict=True):
        test = stats.ttest_rel(by_replication(scenario), by_replication(BASE))
        assert (change.scenario, change.baseline) == (scenario.name, BASE.name)
        # What was not seen widens it a little.
        expected = pytest.approx([*test.confidence_interval()], abs=1e-4)
        assert [change.ci_low, change.ci_high] == expected
        assert change.significant == (test.pvalue < 0.05)


def test_seeds_and_replications_are_shared_but_a_generated_network_stays():
    first = BASE.replace(devices=8, network={"generator": "erdos_renyi", "p": 0.4, "hop_rate": 0})
    other = first.replace(seed=5, replications=15)
    result = compare({"a": first, "b": other})
    assert result.replications == 15 and not result.differences["mean"].any()
    assert result.scenarios["b"].graph.edges == other.graph.edges != first.graph.edges
    assert sum("To pair them" in note for note in result.notes) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([[BASE, SLOW.replace(time_unit="1h")]], r"'slow' differ in `time_unit`"),
        ([[BASE, SLOW, BASE.replace(horizon=30)]], r"`horizon` \(20 days and 30 days\)"),
        ([[BASE.replace(horizon=None), SLOW]], r"`horizon` \(none and 20 days\)"),
        ([[BASE, SLOW.replace(warmup=3)]], "`warmup`"),
        ([[BASE, BASE.replace(defaults=None, blotto=SIDES)]], "no contest and a contest"),
        ([[BASE, SLOW], "greedy"], "not both"),
        ([[BASE]], "from 2 to 30"),
        ([[BASE, 3]], "Expected a Scenario"),
    ],
)
def test_what_cannot_be_compared_is_refused_before_any_work(arguments, message, monkeypatch):
    monkeypatch.delattr(Job, "outcomes")
    with pytest.raises(InputError, match=message):
        compare(*arguments)


def test_totals_are_compared_over_runs_of_one_length():
    def days_measured(simulation):
        scenario = simulation.model.description
        simulation.record("days", scenario.horizon - scenario.warmup)

    given = [each.replace(horizon=None, devices=1, replications=2) for each in (BASE, SLOW)]
    short, long = (each.horizon - each.warmup for each in compare(given).scenarios.values())
    days = compare(given, setup=days_measured).table.query("metric == 'days'")["mean"]
    assert short < long and days.tolist() == [long, long]


def test_only_the_metrics_of_both_have_differences():
    vault = {"id": "vault", "devices": ["device-1"]}
    pair = [
        each.replace(assets=[vault, vault | {"id": f"only-{n}"}])
        for n, each in enumerate((BASE, SLOW))
    ]
    result = compare(pair, metric="only-1.time_held")
    paired = set(result.differences.metric)
    assert "vault.time_held" in paired and not any(name.startswith("only") for name in paired)
    assert result.finding == f"slow and {BASE.name} never both have a value of only-1.time_held."


def test_the_finding_claims_no_more_than_is_known():
    def finding(other, **keys):
        return compare({"a": BASE.replace(**keys), "b": other.replace(**keys)}).finding

    assert re.search(r": a change of \+[\d.]+ percentage points", finding(SLOW))
    assert finding(SLOW, replications=1).endswith("one replication cannot tell that from noise.")
    assert finding(BASE).endswith("no change.")
    assert "no clear change" in finding(
        BASE.replace(devices=["x", "y"])
    )  # other luck, but no other odds


def test_a_loss_that_no_replication_saw_is_not_given_as_impossible():
    exposed = BASE.replace(assets=[{"id": "vault", "devices": ["device-1"]}], replications=20)
    safer = exposed.with_settings({"defaults.attack_duration": {"exponential": {"mean": 1e9}}})
    finding = compare({"a": exposed, "b": safer}, metric="vault.chance_held").finding
    assert f"is 0% (perhaps up to {1 - 0.025 ** (1 / 20):.1%}) in b, against 100.0% in a" in finding


def test_a_smaller_share_of_a_larger_fleet_is_also_given_as_an_amount():
    small = BASE.replace(devices=[{"id": "a", "data": 10}], defaults={"attack_duration": 0.5})
    vault = {"id": "vault", "data": 90, "attack_duration": 0.9}
    finding = compare([small, small.replace(devices=[{"id": "a", "data": 10}, vault])]).finding
    assert "a change of -36 percentage points" in finding
    assert finding.endswith("14 of 100 on 2 devices, against 5 of 10 on 1 device.")


def test_all_scenarios_are_saved_and_reopen(tmp_path):
    network = {"generator": "cycle", "hop_rate": 1}
    given = {
        label: BASE.replace(devices=pd.DataFrame({"id": list(ids)}), network=network)
        for label, ids in {"=<b>$_$": "abc", "../b": "abde"}.items()
    }
    result = compare(given, out=tmp_path)
    assert "<b>$" not in redraw(tmp_path).read_text(encoding="utf-8")
    again = aptabm.load_result(tmp_path)
    assert again.to_json() == result.to_json() and again.differences.equals(result.differences)
    assert compare(again.scenarios).table.equals(result.table)
    assert np.array_equal(again.scenarios["../b"].fleet.id, list("abde"))
    with pytest.raises(InputError, match="different results"):
        compare(dict(reversed(given.items())), out=tmp_path)
