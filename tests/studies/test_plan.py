"""`plan`, as a function and a command."""

import json
import math

import pandas as pd
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import aptabm
from aptabm import InputError, Scenario
from aptabm.cli import app

FLEET = Scenario(
    devices=[
        {"id": "big", "data": 50},
        {"id": "007", "data": 10, "attack_duration": 2, "detection": 0.7},
        {"id": "<b>$tiny$", "data": 0.01},
    ],
    defaults={"attack_duration": {"exponential": {"mean": 3}}},
)


@pytest.fixture(scope="module")
def plan():
    return aptabm.plan(FLEET, "14/week")


def test_the_plan_spends_the_budget_and_beats_an_even_spread(plan):
    assert sum(1 / interval for interval in plan.intervals.values()) == pytest.approx(2)
    assert plan.intervals["<b>$tiny$"] == math.inf
    assert plan.lower_bound <= plan.data_at_risk < plan.baseline_data_at_risk
    assert plan.gap <= 1e-7
    assert plan.table["data_at_risk"].sum() == pytest.approx(plan.data_at_risk)
    assert any("1 device would never be scanned" in note for note in plan.notes)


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
        assert row.mean == pytest.approx(row.theory, abs=4 * row.stderr)
    assert not any("does not confirm" in note for note in found.notes)
    assert max(found.intervals.values()) == 30


def test_its_scenario_gives_the_simulated_figure(plan):
    mean = aptabm.run(plan.scenario).estimates["data_at_risk"].mean
    assert mean == plan.to_json()["simulated"]["mean"]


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


def test_with_hops_it_leads_with_the_simulation(plan):
    found = aptabm.plan(FLEET.replace(network={"edges": [["big", "007"]], "hop_rate": 2}), 2)
    answer = found.to_json()
    assert answer["data_at_risk"] == answer["simulated"]["mean"]
    assert answer["baseline_data_at_risk"] == answer["baseline_simulated"]["mean"]
    assert answer["simulated"]["ci_low"] > plan.data_at_risk
    assert any("Hops make the closed form wrong" in note for note in found.notes)
    assert "best possible" not in " ".join([found.finding, *found.details])


def test_the_scenarios_own_players_are_set_aside_with_a_note_and_its_overrides_kept(plan):
    scenario = FLEET.with_settings({"devices.big.data": 1}).replace(
        overrides={"big": {"data": 50, "attack_wait": 1, "scan_interval": 9}},
        defender="q_learning",
        attacker={"alpha": 0.5},
        script=[{"at": 1, "set": {"detection": 0}}],
    )
    found = aptabm.plan(scenario, 2)
    assert found.confirmation.equals(plan.confirmation)
    assert any("`attack_wait`, `attacker`, `defender.strategy`, `script`" in n for n in found.notes)


def test_a_budget_that_is_more_than_enough_is_not_spent():
    found = aptabm.plan(Scenario(devices=2, defaults={"attack_duration": 7}), "50/week")
    assert (list(found.intervals.values()), found.data_at_risk) == ([7, 7], 0)
    assert any("uses only 2 scans per week" in note for note in found.notes)


@pytest.mark.parametrize(
    ("scans", "max_interval", "message"),
    [
        (0, None, "greater than 0"),
        (-1, None, "negative"),
        (math.nan, None, "scans: "),
        (None, None, "scans: "),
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
    with pytest.raises(InputError, match="0 data"):
        aptabm.plan(Scenario(devices=2, defaults={"attack_duration": 1, "data": 0}), 2)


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
    with pytest.raises(InputError, match="can change nothing in a plan"):
        command(*asking, "--set", "defaults.scan_interval=2")
