import json
from dataclasses import dataclass
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import aptabm
from aptabm import InputError, Scenario, StrategyError, compare
from aptabm.results.accumulator import Accumulator
from aptabm.results.metrics import METRICS
from aptabm.studies.compare.pairings import Pairings
from aptabm.studies.execution import Job
from aptabm.studies.storage import redraw

DEFAULTS = {"attack_duration": {"exponential": {"mean": 0.5}}}
BASE = Scenario(devices=2, horizon=20, replications=12, defaults=DEFAULTS)
SIDES = {
    "defender": {"cpus": 6, "strategy": "random"},
    "attacker": {"cpus": 4, "strategy": "random"},
}


@dataclass
class Every:
    gap: float = 1.0

    def next_interval(self, seen, draws):
        return self.gap


class Late:
    def next_wait(self, seen, draws):
        return 2.0


def by_replication(scenario):
    job = Job(scenario)
    run = Accumulator(job.possible)
    values = np.concatenate([run.add(outcome) for outcome in job.outcomes()], axis=2)
    return values[list(METRICS).index("data_at_risk"), 0]


def test_pairings_are_runs_and_differences_are_paired_t_intervals(monkeypatch):
    monkeypatch.setattr(import_module("aptabm.studies.simulate"), "_BLOCK", 5)
    result = compare(BASE, ["scheduled", "greedy"], "scheduled")
    for row in result.to_json()["rows"]:
        assert row["metrics"] == aptabm.run(BASE.replace(**row["settings"])).to_json()["metrics"]
    test = stats.ttest_rel(by_replication(BASE.replace(defender="greedy")), by_replication(BASE))
    [gap] = result.differences.query("metric == 'data_at_risk'").itertuples()
    assert (gap.strategy, gap.baseline, gap.opponent) == ("greedy", "scheduled", "scheduled")
    assert (gap.ci_low, gap.ci_high) == pytest.approx(test.confidence_interval())
    assert gap.significant == (test.pvalue < 0.05)


def test_rivals_meet_the_same_attacks():
    result = compare(BASE, ["scheduled", Every(), Every(0.99)], metric="attack_rate")
    same, close, _ = result.differences.query("metric == 'attack_rate'").itertuples()
    assert (same.mean, same.stderr, same.significant) == (0, 0, False)
    alone = result.table.query("metric == 'attack_rate'")["stderr"].min()
    assert close.significant and close.stderr < alone / 10
    assert "Every(gap=0.99) has the lowest attack_rate" in result.finding


def test_rates_of_moves_are_per_device_and_time_unit():
    result = compare(
        BASE.replace(warmup=4, attacker={"sees": "every_scan"}),
        [Every(0.5), Every(4)],
        ["scheduled", Late],
    )
    rates = [(row["scan_rate"], row["launch_rate"]) for row in result.to_json()["rows"]]
    assert rates == [(2, 2), (2, 0), (0.25, 0.25), (0.25, 0.25)]
    sides = result.differences.query("metric == 'attack_rate'")["side"].tolist()
    assert sides == ["defender", "defender", "attacker", "attacker"]


def test_parameters_carry_over_only_to_strategies_that_take_them():
    written = {"strategy": "q_learning", "learning_rate": 0.2, "discount": 0.3, "grid": 4}
    defenders = [
        "greedy",
        "adaptive",
        {"discount": 0.9},
        {"strategy": Every, "gap": 2, "label": "x"},
    ]
    pairings = Pairings(BASE.replace(defender=written), defenders, None)
    players = {pair[0]: each.defender for pair, each in pairings.scenarios.items()}
    assert {name: player.parameters for name, player in players.items()} == {
        "greedy": {},
        "adaptive": {"discount": 0.3},
        "q_learning(discount=0.9)": {"learning_rate": 0.2, "discount": 0.9},
        "x": {"gap": 2},
    }
    assert players["greedy"].grid == 4
    assert not pairings.notes()
    assert len(Pairings(BASE.replace(defender=written), "greedy", None).notes()) == 2


def test_a_contest_keeps_its_cpus_and_a_race_takes_both_kinds_of_strategy():
    sides = SIDES | {"defender": {"cpus": 6, "allocation": {"device-1": 6}, "strategy": "fixed"}}
    contest = Scenario(devices=2, horizon=5, replications=2, blotto=sides)
    result = compare(contest, "fixed,proportional", "fixed")
    assert result.table.query("metric == 'protection_level'")["mean"].tolist() == [0, 1]
    assert result.to_json()["rows"][0]["scan_rate"] is None
    assert "proportional has the highest protection_level" in result.finding

    race = BASE.replace(blotto=SIDES | {"mode": "race"})
    played = Pairings(race, ["greedy", "q_learning"], None).scenarios.values()
    assert [(each.defender.strategy, each.blotto.defender.strategy) for each in played] == [
        ("scheduled", "greedy"),
        ("q_learning", "random"),
    ]


@pytest.mark.parametrize(
    ("defenders", "message"),
    [
        (None, "Name the strategies"),
        ([], "is empty"),
        ("greedy,greedy", "twice"),
        ("scheduled,gredy", "Did you mean 'greedy'"),
        ([{"strategy": "greedy", "discount": 0.5}], "takes no such parameter"),
        ([{"strategy": "scheduled", "grid": 5}], "can change nothing"),
        ([Late], "has no method next_interval"),
        ([Every(gap) for gap in range(1, 99)], "at most 30"),
    ],
)
def test_bad_contenders_are_refused_before_any_work(defenders, message, monkeypatch):
    monkeypatch.delattr(Job, "outcomes")
    with pytest.raises(InputError, match=message):
        compare(BASE, defenders)


def test_a_failing_pairing_is_named():
    with pytest.raises(StrategyError, match=r"Every\(gap=-1\) against scheduled"):
        compare(BASE, ["scheduled", Every(-1)])


def test_precision_holds_for_every_pairing():
    rows = compare(BASE, "scheduled,greedy", precision=0.004).table.query(
        "metric == 'data_at_risk'"
    )
    assert 0.002 < (rows["ci_high"] - rows["mean"]).max() <= 0.004


@pytest.mark.parametrize(
    "attackers", [[Late], ["scheduled", {"strategy": Late, "label": "$_$<i>"}]]
)
def test_a_folder_reopens_whole(tmp_path, attackers):
    result = compare(BASE.replace(replications=2), attackers=attackers, out=tmp_path)
    reopened = aptabm.load_result(tmp_path)
    assert json.dumps(reopened.to_json(), allow_nan=False) == json.dumps(result.to_json())
    pd.testing.assert_frame_equal(reopened.differences, result.differences)
    assert "_$<i>" not in redraw(tmp_path).read_text(encoding="utf-8") + result._repr_html_()


def test_pictures_show_the_tables():
    result = compare(BASE, "scheduled,greedy")
    for plot, table in ((result.plot, result.table), (result.plot_differences, result.differences)):
        dots = plot(Figure().add_subplot(), "dwell_time").collections[1].get_offsets()
        assert dots[:, 0].tolist() == table.query("metric == 'dwell_time'")["mean"].tolist()
