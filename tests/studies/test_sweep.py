import json
import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import aptabm
from aptabm import InputError, Scenario, StrategyError, sweep
from aptabm.results.tables import read_table
from aptabm.studies.execution import Job
from aptabm.studies.storage import redraw
from aptabm.studies.sweep.journal import Journal
from aptabm.studies.sweep.values import values_of

BASE = Scenario(devices=3, horizon=30, defaults={"attack_duration": {"exponential": {"mean": 0.5}}})
GRID = {"defaults.scan_interval": "6h:1d:3", "defaults.detection": [0.5, 1]}


class Steady:
    def __init__(self, gap=1.0):
        self.gap = gap

    def next_interval(self, seen, draws):
        return self.gap


@pytest.fixture
def simulated(monkeypatch):
    """The scenarios that get simulated."""
    scenarios, outcomes = [], Job.outcomes

    def spy(job, *arguments, **options):
        scenarios.append(job.scenario)
        return outcomes(job, *arguments, **options)

    monkeypatch.setattr(Job, "outcomes", spy)
    return scenarios


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ("0.2:1:9", [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]),
        ("30:10:3", [30, 20, 10]),
        ("-0.1:0.2:4", [-0.1, 0.0, 0.1, 0.2]),
        ("6h:2d:4", ["6h", "20h", "34h", "48h"]),
        ("0.5:36h:3", ["12h", "24h", "36h"]),
        ("1h:2d:3", ["1h", "24.5h", "48h"]),
        ("1w:3w:3", ["7d", "14d", "21d"]),
        ("10%:30%:3", [0.1, 0.2, 0.3]),
        ("500GB:1.5TB:3", ["500 GB", "1000 GB", "1500 GB"]),
        ("0.3, 1/3,never", [0.3, "1/3", "never"]),
        ("2h,{uniform: {low: 0, high: 1d}}", ["2h", {"uniform": {"low": 0, "high": "1d"}}]),
        (np.arange(2), [0, 1]),
        (0.5, [0.5]),
    ],
)
def test_values_are_read_as_meant(given, values):
    assert repr(values_of("key", given, 86_400)) == repr(values)


def test_every_point_is_the_run_of_its_settings():
    rows = sweep(BASE, GRID).to_json()["rows"]
    assert [tuple(row["settings"].values()) for row in rows] == [
        (interval, detection) for interval in ("6h", "15h", "24h") for detection in (0.5, 1)
    ]
    for row in rows:
        alone = aptabm.run(BASE.with_settings(row["settings"]))
        assert row["metrics"] == alone.to_json()["metrics"]


def test_the_table_follows_equation_2():
    table = sweep(BASE.replace(replications=200), {"defaults.scan_interval": "0.5:2:4"}).table
    rows = table[table["metric"] == "attack_rate"]
    x = rows["defaults.scan_interval"]
    assert (abs(rows["mean"] - (1 - 0.5 * (1 - np.exp(-2 * x)) / x)) < 4 * rows["stderr"]).all()
    assert "protection_level" not in set(table["metric"])


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({}, "varies from 1"),
        ({"defaults.detectoin": [0.5, 1]}, "Did you mean 'detection'"),
        ({"defaults.detection": []}, "is empty"),
        ({"defaults.detection": ""}, "is empty"),
        ({"defaults.detection": "0:1:0"}, "from 2 to"),
        ({"defaults.detection": "0:1"}, "from:to:count"),
        ({"defaults.detection": "0:1:0.1"}, "from:to:count"),
        ({"defaults.detection": "1:1:3"}, "more than once"),
        ({"defaults.detection": [0.5, 1.5, 1]}, "at defaults.detection=1.5: .* between 0 and 1"),
        ({"defaults.scan_interval": "1h:2TB:3"}, "numbers, durations, sizes or rates"),
        ({"defaults.scan_interval": "{a"}, "not valid YAML"),
        ({"seed": range(10**15)}, "past the limit"),
        ({"seed": range(2000), "horizon": "1:2:2000"}, "4,000,000 points"),
        ({"seed": range(500), "replications": [10**9]}, "events, past the limit"),
        ({"defender.alpha": [0.5, 1]}, "can change nothing"),
        ({"name": ["a", "b"]}, "can change nothing"),
        ({"defender.grid": [5, 9], "defender": ["greedy"]}, "would undo"),
        ({"defender": "greedy,q_lerning,scheduled"}, "Did you mean 'q_learning'"),
        ({"defender": ["q_learning"], "defender.discount": [0, 7, 0.5]}, "discount=7: .*0 and 1"),
        ({"warmup": [0, 20, 1], "horizon": [30, 10, 40]}, "at warmup=20, horizon=10"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(vary, message, simulated):
    with pytest.raises(InputError, match=message):
        sweep(BASE, vary, workers=1)
    assert not simulated


def test_a_default_that_every_type_overrides_is_refused():
    with pytest.raises(InputError, match=r"vary types\.NAME\.scan_interval"):
        sweep("quickstart", {"defaults.scan_interval": "1:2:3"})


def test_a_key_need_matter_at_some_points_only():
    vary = {"defender": "scheduled,greedy", "defender.grid": [2, 5]}
    means = sweep(BASE, vary).table.query("metric == 'attack_rate'")["mean"].tolist()
    assert means[0] == means[1] != means[2] != means[3]


def test_a_failing_point_is_named_and_loses_no_finished_point(tmp_path, simulated):
    scenario, out = BASE.replace(defender=Steady, replications=2), tmp_path / "out"
    with pytest.raises(StrategyError, match=r"at defender\.gap=-1: Steady.* points \(2\) are kept"):
        sweep(scenario, {"defender.gap": [1, 2, -1, 3]}, out=out, workers=1)
    assert not out.exists()
    [journal] = tmp_path.iterdir()
    journal.write_text(journal.read_text() + '\n["3", [[[0.1')  # as a kill may leave it

    simulated.clear()
    mended = sweep(scenario, {"defender.gap": [1, 2, 3]}, out=out, workers=1)
    assert [each.defender.parameters["gap"] for each in simulated] == [3]
    assert mended.to_json() == sweep(scenario, {"defender.gap": [1, 2, 3]}).to_json()
    assert list(tmp_path.iterdir()) == [out]


def test_an_edited_plugin_does_not_resume_from_its_old_points(tmp_path):
    plugin, out = tmp_path / "edited.py", tmp_path / "out"
    code = "class Edited:\n def next_interval(self, seen, draws): return seen.data - {}"
    scenario, vary = BASE.replace(defender="Edited", replications=2), {"defaults.data": [3, 1]}
    plugin.write_text(code.format(2))
    aptabm.load_plugin(plugin)
    with pytest.raises(StrategyError, match="kept"):
        sweep(scenario, vary, out=out)
    plugin.write_text(code.format(0.5))
    aptabm.load_plugin(plugin)
    assert sweep(scenario, vary, out=out).resumed == 0


HELPED = """
class Config:
    base = {}

class Helped:
    def next_interval(self, seen, draws):
        return seen.data - {}
"""


@pytest.mark.parametrize("base", ["Config.base", "eval('Config.base')"])
def test_an_edited_helper_neither_resumes_nor_gives_the_same_results(tmp_path, base):
    plugin, out = tmp_path / "helped.py", tmp_path / "out"
    scenario, vary = BASE.replace(defender="Helped", replications=2), {"defaults.data": [3, 1]}
    plugin.write_text(HELPED.format(2, base))
    aptabm.load_plugin(plugin)
    with pytest.raises(StrategyError) as failure:
        sweep(scenario, vary, out=out)
    assert ("resumes" in str(failure.value)) == (base == "Config.base")
    plugin.write_text(HELPED.format(0, base))  # as long as before, and in the same second
    aptabm.load_plugin(plugin)
    before = aptabm.run(scenario)
    assert sweep(scenario, vary, out=out).resumed == 0
    plugin.write_text(HELPED.format(0.5, base))
    aptabm.load_plugin(plugin)
    assert aptabm.run(scenario).digest != before.digest
    with pytest.raises(InputError, match="different results"):
        sweep(scenario, vary, out=out)


def test_a_class_changed_between_two_sweeps_of_one_scenario_starts_afresh(tmp_path, monkeypatch):
    scenario, out = BASE.replace(defender=Steady, replications=2), tmp_path / "out"
    with pytest.raises(StrategyError, match="kept"):
        sweep(scenario, {"defender.gap": [1, -1]}, out=out)
    monkeypatch.setattr(Steady, "next_interval", lambda self, seen, draws: 2)
    assert sweep(scenario, {"defender.gap": [1, -1]}, out=out).resumed == 0


def test_a_journal_drops_damaged_points_and_follows_no_link(tmp_path):
    journal = Journal(tmp_path / "out", "digest")
    journal.add({"a": 0.25, "b": 0.5})
    journal.path.write_text(journal.path.read_text().replace("0.25", "0.26") + "\n5\n0")
    assert list(journal.read()) == [("b", 0.5)]
    journal.path.symlink_to(journal.path.rename(tmp_path / "mine"))
    for use in (lambda: journal.add({"c": 1}), lambda: Journal(tmp_path / "out", "digest")):
        with pytest.raises(InputError, match="is a link"):
            use()


def test_a_folder_reopens_whole_and_is_not_replaced_by_another_sweep(tmp_path, simulated):
    result = sweep(BASE, GRID, out=tmp_path)
    reopened = aptabm.load_result(tmp_path)
    assert json.dumps(reopened.to_json(), allow_nan=False) == json.dumps(result.to_json())
    pd.testing.assert_frame_equal(reopened.table, result.table)
    pd.testing.assert_frame_equal(read_table(tmp_path / "sweep.csv"), result.table)
    (tmp_path / "sweep.png").unlink()
    assert result.finding in redraw(tmp_path).read_text(encoding="utf-8")
    assert (tmp_path / "sweep.png").exists()

    simulated.clear()
    with pytest.raises(InputError, match="different results"):
        sweep(BASE, GRID | {"defaults.detection": [0.6, 1]}, out=tmp_path)
    assert not simulated


def test_each_point_gets_the_replications_that_its_precision_needs():
    goal = aptabm.Precision(0.002, max_replications=3000)
    result = sweep(BASE, {"horizon": [300, 30, 1]}, precision=goal)
    rows = result.table.query("metric == 'data_at_risk'")
    assert (rows["ci_high"] - rows["mean"] <= 0.002).tolist() == [True, True, False]
    assert result.replications[0] < result.replications[1] < result.replications[2] == 3000
    assert "For horizon=1: `data_at_risk` is still known" in result.notes[-1]


def test_the_leading_metric_is_one_that_the_keys_move():
    result = sweep(BASE, {"defaults.attack_cost": [0, 1]})
    assert result.metric == "attacker_utility"
    assert "at defaults.attack_cost=1" in result._repr_html_()


def test_pictures_show_the_table():
    result = sweep(BASE, GRID | {"seed": [1, 2]})
    rows = result.table.query("metric == 'dwell_time' and seed == 2")
    means = rows["mean"].to_numpy().reshape(3, 2)
    heat = result.plot(Figure().add_subplot(), "dwell_time", at={"seed": 2})
    assert np.array_equal(heat.collections[0].get_array(), means.T)
    line = result.plot(Figure().add_subplot(), "dwell_time", {"seed": 2, "defaults.detection": 1})
    assert np.array_equal(line.lines[0].get_xydata(), np.c_[[0.25, 0.625, 1], means[:, 1]])
    with pytest.raises(InputError, match="undefined"):
        result.plot(metric="protection_level")


def test_awkward_values_are_saved_and_drawn(tmp_path):
    vary = {"defaults.attack_wait": [0, math.inf, {"exponential": {"mean": "2h"}}]}
    result = sweep(BASE.replace(replications=1), vary, metric="dwell_time", out=tmp_path)
    assert result.vary == {"defaults.attack_wait": [0, "never", "{exponential: {mean: 2h}}"]}
    assert result.to_json()["rows"][1]["metrics"]["dwell_time"]["mean"] is None


def test_a_large_grid_is_refused_for_one_bad_value_or_a_bad_corner(simulated):
    many = "0.01:0.6:60"
    with pytest.raises(InputError, match=r"defaults\.detection=7"):
        sweep(
            BASE,
            {
                "defaults.attack_wait": many,
                "defaults.detection": [*[n / 20 for n in range(20)], 7, 1],
            },
        )
    with pytest.raises(InputError, match="warmup"):
        sweep(BASE, {"horizon": "50:109:60", "warmup": "0:50:26"})
    assert not simulated


def test_a_risk_that_was_too_rare_to_see_is_not_given_as_none():
    found = sweep(BASE, {"defaults.attack_duration.exponential.mean": [0.5, 1e9]})
    assert "from 0% (perhaps up to " in found.finding and found.finding.count("perhaps") == 1


def test_a_key_that_only_a_setup_reads_can_be_varied():
    def setup(simulation):
        simulation.record("longest", simulation.model.devices[0].max_interval)

    found = sweep(BASE.replace(replications=2), {"defaults.max_interval": [2, 3]}, setup=setup)
    assert found.estimates["longest"]["mean"].tolist() == [2, 3]
    assert not any("had no effect" in note for note in found.notes)
