"""`plan`, as a function and a command."""

import json
import math
from dataclasses import replace
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import aptabm
from aptabm import InputError, Scenario
from aptabm.cli import app
from aptabm.studies.execution import Job
from aptabm.studies.plan import trials
from aptabm.studies.plan.budget import Budget
from aptabm.studies.plan.figures import OUT_OF_STEP
from aptabm.studies.plan.proposals import Method, Proposer
from aptabm.studies.plan.variants import with_cuts
from aptabm.theory.planning.exposure import Exposure
from aptabm.theory.planning.meanfield import MeanField
from aptabm.theory.renewal import obstacles

FLEET = Scenario(
    devices=[
        {"id": "big", "data": 50},
        {"id": "007", "data": 10, "attack_duration": 2, "detection": 0.7},
        {"id": "<b>$tiny$", "data": 0.01},
    ],
    defaults={"attack_duration": {"exponential": {"mean": 3}}},
)


@pytest.fixture(scope="module", autouse=True)
def less_effort():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trials, "_ROUND_EVENTS", 4e6)
        patch.setattr(trials, "_MOST", 1024)
        yield


@pytest.fixture(scope="module")
def plan():
    return aptabm.plan(FLEET, "14/week")


@pytest.fixture(scope="module")
def spread():
    return aptabm.plan("lateral-spread", "8/week")


def rerun(scenario, replications=1000):
    """`data_at_risk` on a seed that the plan never saw."""
    changed = scenario.replace(seed=scenario.seed + 1, replications=replications)
    return aptabm.run(changed).estimates["data_at_risk"]


def test_advice_is_not_given_where_the_plan_did_as_well_without_it(spread):
    words = " ".join(replace(spread, risks=spread.risks | {OUT_OF_STEP: spread.risk}).details)
    assert "did as well out of step" in words and "must" not in words


def test_a_sliver_of_the_budget_is_not_reported_as_unspent(plan):
    larger = plan.budget._replace(scans=1.002 * plan.budget.scans)
    assert "uses only" not in " ".join(replace(plan, budget=larger).details)


def test_the_plan_spends_the_budget_and_beats_an_even_spread(plan):
    assert sum(1 / interval for interval in plan.intervals.values()) == pytest.approx(2)
    assert plan.intervals["<b>$tiny$"] == math.inf
    assert plan.lower_bound <= plan.data_at_risk < plan.baseline_data_at_risk
    assert plan.gap <= 1e-7
    assert plan.table["data_at_risk"].sum() == pytest.approx(plan.data_at_risk)
    assert "1 device, with 0.017% of the data, would never be scanned" in plan.finding
    assert plan.current_data_at_risk == pytest.approx(aptabm.run(FLEET).metrics.theory.data_at_risk)


@pytest.mark.parametrize(
    "scanner",
    [
        {},
        {"detection": 0.5, "early_detection": 1, "scan_downtime": 0.1},
        {"early_detection": 0.2, "restore_downtime": 1},
    ],
)
def test_simulation_confirms_both_closed_forms(scanner):
    scenario = FLEET.with_settings({f"defaults.{key}": value for key, value in scanner.items()})
    found = aptabm.plan(scenario, 2, "30d")
    for row in found.confirmation.itertuples():
        assert row.mean == pytest.approx(row.theory, abs=4 * row.stderr + row.theory / 100)
    assert max(found.intervals.values()) == 30


def test_its_scenario_gives_the_simulated_figure(plan, spread):
    for found in plan, spread:
        mean = aptabm.run(found.scenario).estimates["data_at_risk"].mean
        assert mean == found.to_json()["simulated"]["mean"]


def test_the_other_speeds_are_those_of_changed_scenarios(plan):
    faster = {
        "defaults.attack_duration": {"exponential": {"mean": 1}},
        "devices.007.attack_duration": 2 / 3,
    }
    row, remade = plan.sensitivity.iloc[0], aptabm.plan(FLEET.with_settings(faster), 2)
    kept = aptabm.run(plan.scenario.with_settings(faster)).estimates["data_at_risk"]
    assert row["plan"] == pytest.approx(kept.mean, abs=4 * kept.stderr)
    assert row["even"] == pytest.approx(remade.baseline_data_at_risk)
    assert row["replanned"] == pytest.approx(remade.data_at_risk, abs=1e-4)


def test_the_curve_is_that_of_plans_on_other_budgets(plan):
    curve = plan.curve.set_index("scans")
    assert curve["plan"].is_monotonic_decreasing and (curve["plan"] <= curve["even"]).all()
    assert curve.loc[4.0, "plan"] == pytest.approx(aptabm.plan(FLEET, 4).data_at_risk, abs=1e-4)


@pytest.mark.parametrize("scans", [2, "2", "4/2", "2/d", "1/12h", "14 per week", "60 / month"])
def test_one_budget_in_any_words_gives_one_plan(plan, scans):
    assert aptabm.plan(FLEET, scans).intervals == pytest.approx(plan.intervals)


def test_the_time_unit_changes_only_the_numbers():
    in_days = Scenario(devices=2, defaults={"attack_duration": "12h"})
    for scenario, interval in (in_days, 2), (in_days.replace(time_unit="1h"), 48):
        found = aptabm.plan(scenario, "7/week", "2d")
        assert list(found.intervals.values()) == [interval] * 2
        assert found.data_at_risk == pytest.approx(0.75)


def test_under_hops_it_scans_the_way_in_and_in_step(spread):
    assert spread.intervals["gateway"] <= 7 and spread.in_step and spread.gap is None
    assert sum(1 / interval for interval in spread.intervals.values()) <= 8 / 7 + 1e-9
    today, planned = rerun(aptabm.load("lateral-spread")), rerun(spread.scenario)
    assert planned.ci_high < today.ci_low / 8
    assert spread.current_data_at_risk == pytest.approx(today.mean, abs=5 * today.stderr)
    assert spread.data_at_risk == pytest.approx(planned.mean, abs=5 * planned.stderr)
    assert "Out of step, the same intervals leave" in " ".join(spread.details)


def test_each_figure_is_the_same_wherever_it_shows(spread):
    at_budget = spread.curve.set_index("scans").loc[spread.budget.rate]
    assumed = spread.sensitivity.set_index("attacks").loc["as assumed"]
    assert at_budget["plan"] == assumed["plan"] == spread.risk.mean == spread.data_at_risk
    assert at_budget["even"] == assumed["even"] == spread.baseline_data_at_risk
    assert assumed["current"] == spread.to_json()["current_data_at_risk"]
    totals = spread.table[["data_at_risk", "current_data_at_risk"]].sum().tolist()
    assert totals == pytest.approx([spread.data_at_risk, spread.current_data_at_risk])
    assert spread.difference.mean == pytest.approx(totals[0] - totals[1])


def test_simulated_speeds_are_those_of_changed_scenarios(spread):
    faster = {"defaults.attack_duration": {"exponential": {"mean": 10 / 3}}}
    count = spread.side_replications
    changed = spread.scenario.with_settings(faster | {"replications": count})
    risk, row = aptabm.run(changed).estimates["data_at_risk"], spread.sensitivity.iloc[0]
    assert (row["plan"], row["plan_high"]) == pytest.approx((risk.mean, risk.ci_high))


def test_the_search_and_the_report_share_no_replication(monkeypatch):
    searched, outcomes = [], Job.outcomes

    def spy(job, replications, *others):
        searched.append(replications)
        return outcomes(job, replications, *others)

    scenario = aptabm.load("lateral-spread")
    monkeypatch.setattr(Job, "outcomes", spy)
    rivals = [scenario, scenario.replace(defender={"phase": "zero"})]
    assert trials.Trials("auto", 1, None).best_of(rivals, favours_first=True) == 1
    assert min(each.start for each in searched) > 10**6


@pytest.mark.parametrize(("seed", "hop_rate"), [(1, 0.02), (3, 0.2)])
def test_on_a_random_network_no_rule_of_thumb_does_better(seed, hop_rate):
    graph = nx.barabasi_albert_graph(15, 2, seed)
    data = np.random.default_rng(seed).lognormal(0, 1.5, 15)
    wait = {"exponential": {"mean": 30}}
    scenario = Scenario(
        horizon=120,
        devices=[{"id": f"d{row}", "data": data[row]} for row in graph],
        defaults={"scan_interval": 7, "attack_wait": "never", "attack_duration": 1},
        overrides={"d0": {"attack_wait": wait}, "d14": {"attack_wait": wait}},
        network={"edges": [[f"d{a}", f"d{b}"] for a, b in graph.edges], "hop_rate": hop_rate},
    ).with_settings({"defaults.detection": 0.7})
    proposer = Proposer(scenario, Budget(15, 7, "week", max_interval=12), np.full(15, 1 / 7))
    for intervals in map(proposer.intervals, proposer.methods()):
        assert intervals.max() <= 12 and (7 / intervals).sum() == pytest.approx(15)
    planned = rerun(aptabm.plan(scenario).scenario)
    for weights in np.ones(15), np.sqrt(data), np.array([links for _, links in graph.degree]):
        intervals = 7 * weights.mean() / weights
        settings = {f"devices.d{row}.scan_interval": intervals[row] for row in graph}
        for phase in "zero", "random":
            rule = rerun(scenario.with_settings(settings | {"defender.phase": phase}))
            assert planned.ci_low < rule.ci_high


def test_an_attacker_of_ones_own_gets_as_much_simulation_if_it_compiles():
    class Plain:
        def next_wait(self, seen, draws):
            return draws.draw()

    class Wordy:
        def next_wait(self, seen, draws):
            return float(str(draws.draw()))

    scenario = aptabm.load("quickstart")
    built_in, plain, wordy = (
        trials.affordable([scenario.replace(attacker=each)]) for each in (None, Plain, Wordy)
    )
    assert plain == built_in > 50 * wordy


def test_no_closed_form_is_given_where_one_does_not_allow_for_a_field(monkeypatch):
    fleet = Scenario(devices=2, defaults={"attack_duration": 0.3, "detection": 0.8}, horizon=500)
    assert aptabm.plan(fleet).risk.theory is not None
    monkeypatch.setattr(obstacles, "_KNOWN", obstacles._KNOWN - {"detection"})
    monkeypatch.setattr(trials, "_ROUND_EVENTS", 1e5)
    found = aptabm.plan(fleet)
    assert found.risk.theory is found.gap is None


def test_a_present_schedule_that_nothing_beats_is_kept():
    scenario = aptabm.load("lateral-spread", {"defender.phase": "zero"})
    found = aptabm.plan(scenario)
    assert found.budget.words(found.budget.rate) == "8 scans per week"
    assert found.finding.startswith("Keep the present schedule")
    assert (found.method, found.data_at_risk) == (None, found.current_data_at_risk)


def test_a_search_that_errs_is_overruled_by_the_fresh_simulation(monkeypatch):
    worse = Method("scans by the root of data", "random")
    monkeypatch.setattr("aptabm.studies.plan.study._search", lambda *_: worse)
    scenario = aptabm.load("lateral-spread", {"defender.phase": "zero"})
    assert set(aptabm.plan(scenario).intervals.values()) == {7}


@pytest.mark.parametrize(
    ("limits", "words"), [(("2/week", None), "the budget"), (("9/week", "6.5d"), "--max-interval")]
)
def test_a_present_schedule_outside_the_limits_is_not_kept(limits, words):
    found = aptabm.plan(aptabm.load("lateral-spread", {"defender.phase": "zero"}), *limits)
    assert found.method and f"does not keep to {words}" in found.details[0]
    assert ("points more" in found.finding) == (found.difference.ci_low > 0) == (limits[1] is None)


TWO = {"devices": [{"id": "a"}, {"id": "b"}], "horizon": 60, "defaults": {"attack_duration": 0.5}}
SLOW = {"exponential": {"mean": 100}}


@pytest.mark.parametrize(
    "keys",
    [
        {"overrides": {"b": {"attack_wait": "never"}}},
        {"overrides": {"b": {"attack_wait": SLOW}}},
        {"overrides": {"b": {"attack_cost": 2}}, "attacker": "subjective"},
        {
            "defaults": {"attack_duration": 0.5, "attack_wait": "never", "scan_interval": 9},
            "script": [{"at": 10, "devices": ["a"], "do": "breach"}],
        },
        {
            "defaults": {"attack_duration": 0.5, "attack_wait": "never"},
            "script": [{"at": 10, "devices": ["a"], "set": {"attack_wait": 0}}],
        },
    ],
    ids=["no entry", "long waits", "deterred", "scripted breach", "scripted attacks"],
)
def test_scans_go_where_the_scenarios_own_attacker_strikes(keys):
    found = aptabm.plan(Scenario(**TWO | keys))
    assert found.intervals["b"] > 3 * found.intervals["a"]
    assert found.data_at_risk < found.current_data_at_risk / 2


def test_the_worst_case_strikes_at_once_but_only_where_attacks_come():
    duration = {"attack_duration": {"exponential": {"mean": 1}}}
    devices = [{"id": "a", "attack_wait": SLOW}, {"id": "b", "attack_wait": "never"}]
    found = aptabm.plan(Scenario(devices=devices, defaults=duration), worst_case=True)
    assert found.intervals == {"a": 0.5, "b": math.inf} and found.gap < 1e-7
    assert found.current_data_at_risk == pytest.approx(math.exp(-1) / 2)
    assert found.data_at_risk == pytest.approx((1 - 2 * (1 - math.exp(-0.5))) / 2)
    assert found.risk.mean == pytest.approx(found.data_at_risk, abs=4 * found.risk.stderr)


def test_a_short_horizon_is_the_question():
    scenario = Scenario(devices=1, horizon=3, defaults={"attack_duration": 2, "scan_interval": 10})
    found = aptabm.plan(scenario.replace(defender={"phase": "zero"}))
    assert found.current_data_at_risk == pytest.approx(1 / 3)
    assert found.confirmation.loc["present", "theory"] == pytest.approx(0.8)


@pytest.mark.parametrize(
    "settings",
    [
        {"defender": "greedy"},
        {"defaults.scan_interval": {"discrete": {"values": [1, "never"], "probs": [0.99, 0.01]}}},
    ],
)
def test_scans_without_a_known_rate_are_counted_for_the_budget(settings):
    scenario = Scenario(**TWO, replications=20).with_settings(settings)
    scans = aptabm.run(scenario).counts["scans"]
    assert aptabm.plan(scenario).budget.rate == pytest.approx(scans / 20 / 60)


def test_the_scenarios_overrides_are_kept_but_not_its_intervals(plan):
    overrides = {"big": {"data": 50, "scan_interval": 9}}
    found = aptabm.plan(
        FLEET.with_settings({"devices.big.data": 1}).replace(overrides=overrides), 2
    )
    assert found.intervals == plan.intervals


def test_a_table_that_leaves_devices_out_names_the_file():
    found = aptabm.plan(Scenario(devices=30, defaults={"attack_duration": 0.5}))
    heading, table = next(iter(found.overviews().items()))
    assert len(table) < 30 and "schedule.csv has all 30" in heading


def test_a_budget_that_is_more_than_enough_is_not_spent():
    found = aptabm.plan(
        Scenario(devices=2, defaults={"attack_duration": 7, "scan_interval": 9}), "50/week"
    )
    assert (list(found.intervals.values()), found.data_at_risk) == ([7, 7], 0)
    assert any("uses only 2 scans per week" in line for line in found.details)


@pytest.mark.parametrize(
    ("scans", "max_interval", "message"),
    [
        (0, None, "greater than 0"),
        (-1, None, "negative"),
        (math.nan, None, "scans: "),
        ("lots", None, "Write it as 100/week"),
        ("5/wek", None, "Did you mean 'week"),
        ("5/never", None, "scans: "),
        (1e20, None, "past the limits"),
        (2, 0, "max_interval: must be greater than 0"),
        (2, "1M", "max_interval: .*ambiguous"),
        ("2/week", "1w", "takes 3 scans per week, but the budget is 2.*10.5 days"),
    ],
)
def test_an_impossible_budget_is_refused(scans, max_interval, message):
    with pytest.raises(InputError, match=message):
        aptabm.plan(FLEET, scans, max_interval)


def test_what_cannot_be_planned_is_refused():
    with pytest.raises(InputError, match="not CPUs"):
        aptabm.plan("blotto-race", 2)
    with pytest.raises(InputError, match="scans nothing"):
        aptabm.plan(FLEET.with_settings({"defaults.scan_interval": "never"}))
    with pytest.raises(InputError, match="0 data"):
        aptabm.plan(Scenario(devices=2, defaults={"attack_duration": 1, "data": 0}), 2)


def test_listed_intervals_give_the_best_of_all_their_combinations(tmp_path):
    found, risks = aptabm.plan(FLEET, "12/week", intervals="1d,2d,1w,never"), []
    for intervals in product([1, 2, 7, math.inf], repeat=3):
        if sum(7 / interval for interval in intervals) <= 12:
            shares = Exposure.of(FLEET.fleet).shares(1 / np.array(intervals))
            risks.append((np.average(shares, weights=FLEET.fleet.data), intervals))
    assert tuple(found.intervals.values()) == min(risks)[1] and found.gap < 1e-9
    assert aptabm.load_result(found.save(tmp_path)).budget == found.budget


def test_listed_intervals_on_a_network_keep_to_the_budget():
    scenario = aptabm.load("lateral-spread", {"defaults.scan_duration": "1h"})
    found = aptabm.plan(scenario, "12/week", "3w", intervals=["1d", 14, "4w"])
    assert set(found.intervals.values()) == {1, 14} and found.intervals["gateway"] == 1
    assert "does not keep to --intervals" in found.details[0]
    assert rerun(found.scenario).ci_high < rerun(scenario).ci_low


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"intervals": "6h,1d"}, "takes 21 scans per week, but the budget is 14"),
        ({"intervals": "1d,soon"}, "intervals: .*soon"),
        ({"intervals": "0,1w"}, "intervals: each must be at least"),
        ({"intervals": []}, "intervals is empty"),
        ({"intervals": "1w", "max_interval": "2d"}, "none is a finite time within"),
        ({"cut": 1}, "cannot close 1 link, because the scenario has 0"),
        ({"cut": -1}, "cut: "),
    ],
)
def test_impossible_intervals_and_cuts_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        aptabm.plan(FLEET, "14/week", **keys)


# No single cut keeps a breach from the vault, and the fastest link leads nowhere.
EDGES = [["door", "=side", 2], ["door", "a", 1], ["door", "b", 1], ["a", "b", 1]]
EDGES += [[way, vault, 1] for way in "ab" for vault in ("vault", "copy")]
VAULT = Scenario(
    horizon=60,
    entry={"devices": ["door"]},
    defaults={"scan_interval": 7, "attack_duration": {"exponential": {"mean": 5}}},
    overrides={"vault": {"data": 20}, "copy": {"data": 20}},
    network={"edges": EDGES},
)


def test_the_cut_is_the_best_of_all_and_stays_closed_in_the_saved_plan(tmp_path):
    scenario = VAULT.replace(script=[{"at": 30, "set": {"hop_rate": 1}}])
    found = aptabm.plan(scenario, cut=2, out=tmp_path)
    assert found.cuts == [("door", "a"), ("door", "b")] and "2 links closed" in found.finding
    assert pd.read_csv(tmp_path / "cuts.csv").values.tolist() == found.to_json()["cuts"]
    assert aptabm.load_result(tmp_path).details == found.details
    saved = aptabm.load(tmp_path / "scenario.yaml")
    assert aptabm.run(saved).estimates["data_at_risk"].mean == found.data_at_risk
    assert found.table.set_index("id").loc["vault", "time_compromised"] == 0
    risks = {}
    for cut in combinations(range(len(EDGES)), 2):
        edges = [[a, b, rate * (row not in cut)] for row, (a, b, rate) in enumerate(EDGES)]
        risks[cut] = rerun(VAULT.replace(network={"edges": edges}), 50).mean
    assert min(risks, key=risks.get) == (1, 2)


def test_cuts_are_proposed_for_rates_that_lie_on_the_models_levels():
    model = MeanField(VAULT, np.array([0, 1 / 7, 1]), 60)
    assert model.best_cuts(np.full(6, 1 / 7), 2, 0.1)[0] == (1, 2)


def test_links_without_hops_are_cut_against_an_attacker_who_aims():
    aimed = VAULT.replace(attacker="targeted", network={"edges": [edge[:2] for edge in EDGES]})
    found = aptabm.plan(aimed, cut=2, intervals="1w")
    assert found.cuts == [("door", "a"), ("door", "b")]
    vault = found.table.set_index("id").loc["vault"]
    assert vault["time_compromised"] == 0 < vault["current_time_compromised"]


def test_cuts_that_a_fresh_simulation_finds_worse_are_dropped(monkeypatch):
    def poor_cut(whole, *_):
        closed = Proposer(with_cuts(whole.scenario, (0,)), whole.budget, whole.today)
        return (0,), closed, Method("scans by the root of data", "random")

    monkeypatch.setattr("aptabm.studies.plan.study.best_cut", poor_cut)
    found = aptabm.plan(VAULT, cut=1)
    assert not found.cuts and not found.scenario.script
    assert "Closing links did not prove better." in found.details


def test_a_cut_that_gains_nothing_is_not_advised():
    """Nothing attacks the two linked devices, so closing their link changes no run."""
    defaults = {"attack_duration": {"exponential": {"mean": 2}}, "scan_interval": 7}
    network = {"edges": [["b", "c"]], "hop_rate": 1}
    devices = [{"id": name} for name in "abc"]
    fleet = Scenario(devices=devices, defaults=defaults, network=network, horizon=30)
    found = aptabm.plan(fleet.replace(entry={"devices": ["a"]}), cut=1)
    assert found.data_at_risk < found.current_data_at_risk and not found.cuts


TEAM = Scenario(
    horizon=60,
    devices=[{"id": "a", "data": 50}, {"id": "b"}, {"id": "c"}],
    defaults={"attack_duration": {"exponential": {"mean": 2}}, "scan_duration": "6h"},
    overrides={"a": {"scan_at": "Sun 02:00"}, "b": {"scan_at": "Mon,Fri 02:00"}},
)


def test_scans_that_take_time_are_counted_and_calendars_replaced():
    found = aptabm.plan(TEAM)
    assert found.budget.rate == pytest.approx(3 / 7 + 1 / 1.25)
    assert not found.scenario.fleet.scan_at.any() and found.gap is None
    assert "The plan replaces `scan_at` with an interval on 2 devices." in found.notes
    for scenario in TEAM, found.scenario:
        scans = aptabm.run(scenario.replace(horizon=700, replications=1)).counts["scans"]
        assert scans / 700 == pytest.approx(found.budget.rate, rel=0.005)


def test_a_device_gets_no_more_scans_than_fit_in_its_time():
    found = aptabm.plan(TEAM, "11/day")
    rates = [1 / (interval + 0.25) for interval in found.intervals.values()]
    assert min(found.intervals.values()) > 0 and sum(rates) == pytest.approx(11)


def test_the_scanners_limit_the_budget():
    team = TEAM.replace(scanners={"count": 1, "hours": "weekends"}, responders=1)
    with pytest.raises(InputError, match="scanners can serve at most 8 scans per week"):
        aptabm.plan(team, "9/week")
    found = aptabm.plan(team.replace(horizon=None))
    assert found.budget.rate == pytest.approx(8 / 7) == found.curve["scans"].max()
    assert any("asks for 8.6 scans per week, but the scanners" in note for note in found.notes)
    assert found.to_json()["source"] == "simulation" and found.gap is None


def test_a_plan_keeps_tracing():
    found = aptabm.plan(VAULT.replace(defender="tracing"), "3/week")
    assert found.method and found.scenario.defender.strategy == "tracing"


def test_a_plan_in_which_nothing_happens_runs_on_to_narrow_its_interval(monkeypatch):
    monkeypatch.setattr(trials, "_MOST", 128)
    slow = {"lognormal": {"median": 10, "sigma": 0.3}}
    scenario = VAULT.with_settings({"defaults.attack_duration": slow})
    found = aptabm.plan(scenario)
    assert (
        found.scenario.replications == 128 and found.risk.ci_high < found.current_data_at_risk / 5
    )
    monkeypatch.setattr(trials, "_NARROW", 0.01)
    found = aptabm.plan(scenario)
    assert (found.paired_replications, found.scenario.replications) == (128, 512)
    assert found.risk.ci_high < 4 / 512 and "the plan's own from 512" in " ".join(found.details)


KEYS = Scenario(
    devices=[{"id": "big", "data": 100}, {"id": "keys", "data": 0.01, "breach_cost": 5}],
    defaults={"attack_duration": {"exponential": {"mean": 3}}},
    assets=[{"id": "vault", "devices": ["keys"]}, {"id": "store", "devices": ["big"]}],
    replications=1,
)


@pytest.mark.parametrize("horizon", [None, 30])
def test_an_asset_that_the_plan_gives_up_is_named(horizon, tmp_path):
    found = aptabm.plan(KEYS.replace(horizon=horizon))
    effects = found.side_effects.set_index("metric")
    assert found.intervals["keys"] > 30 and effects.index[effects["worse"]].tolist() == [
        "vault.time_held"
    ]
    assert effects.loc["vault.time_held", "current"] == pytest.approx(0.1496, abs=0.015)
    assert (
        effects.loc["vault.time_held", "plan"]
        > 0.85
        > 0
        > effects.loc["store.time_held", "change_high"]
    )
    assert "The time for which vault is held rises from 1" in found.finding
    assert ("damage" in effects.index) == ("vault.chance_held" in effects.index) == bool(horizon)
    if horizon:
        assert aptabm.load_result(found.save(tmp_path)).to_json() == found.to_json()
        assert pd.read_csv(tmp_path / "side_effects.csv")["metric"].tolist() == list(effects.index)


def test_a_plan_that_harms_no_asset_gives_no_warning():
    found = aptabm.plan(KEYS, "30/week", max_interval=1)
    assert len(found.side_effects) == 2 and "worse" not in found.finding


def test_a_saved_plan_reopens_and_runs(plan, tmp_path):
    folder = plan.save(tmp_path / "plan")
    assert aptabm.load_result(folder).to_json() == plan.to_json()
    saved = aptabm.load(folder / "scenario.yaml")
    assert saved.fleet.scan_interval.first.tolist() == list(plan.intervals.values())
    schedule = pd.read_csv(folder / "schedule.csv", dtype=str)
    assert schedule["id"].tolist() == list(plan.intervals)
    assert schedule["scan_interval"].tolist()[1:] == [str(plan.intervals["007"]), "never"]
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$tiny$" in page and "<b>$tiny$" not in page + plan._repr_html_()
    with pytest.raises(InputError, match="holds different results"):
        aptabm.plan(FLEET, 3, out=folder)


def test_a_simulated_plan_reopens(spread, tmp_path):
    again = aptabm.load_result(spread.save(tmp_path))
    assert again.to_json() == spread.to_json() and again.details == spread.details
    assert again.table.equals(spread.table)


def test_the_picture_shows_the_curve_in_the_budgets_period(plan):
    ax = plan.plot(Figure().add_subplot())
    assert ax.get_xlabel() == "Scans per week"
    assert ax.lines[0].get_xydata() == pytest.approx(plan.curve[["scans", "plan"]].values * [7, 1])


def test_the_command_prints_and_writes(tmp_path, monkeypatch):
    def command(*words):
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    monkeypatch.chdir(tmp_path)
    asking = "plan", "tiered-storage", "--scans", "52/week", "--replications", "3"
    answer = json.loads(command(*asking, "--json"))
    assert answer["intervals"]["sessions"] is None and not list(tmp_path.iterdir())
    assert f"{answer['data_at_risk']:.4f}" in command(*asking)
    (picture,) = tmp_path.glob("results/*/plan.png")
    picture.unlink()
    command("report", str(picture.parent))
    assert picture.exists()
    with pytest.raises(InputError, match="can change nothing in this plan"):
        command(*asking, "--worst-case", "--set", "attacker.sees=evictions")
