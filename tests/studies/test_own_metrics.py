"""`setup` and `model` in sweeps and comparisons, and the metrics that they record."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import aptabm
from aptabm import InputError, Scenario, compare, run, sweep
from aptabm.results.outcomes import Outcomes
from aptabm.results.tables import read_table

DEFAULTS = {"attack_duration": {"exponential": {"mean": 0.5}}}
BASE = Scenario(devices=2, horizon=6, replications=10, defaults=DEFAULTS)
VARY = {"defaults.scan_interval": [0.5, 1]}
STUDIES = {
    "run": run,
    "sweep": lambda scenario, **keys: sweep(scenario, VARY, **keys),
    "compare": lambda scenario, **keys: compare(scenario, "scheduled,greedy", **keys),
}


def counting(name, kind="scan"):
    def setup(simulation):
        events = []

        def on_event(event):
            events.append(event.event)
            simulation.record(name, events.count(kind))

        simulation.observe(on_event)

    return setup


class Alarm(aptabm.StorageDevice):
    def on_breach(self):
        self.model.request_scan(self.id)
        self.model.record(f"{self.id} fell", 1)


class Alarmed(aptabm.FleetModel):
    device_class = Alarm


def defined(metrics):
    return {name: each for name, each in metrics.items() if each["mean"] is not None}


def test_points_are_runs_even_where_their_metrics_differ():
    result = sweep(BASE, {"devices": [1, 2]}, model=Alarmed, metric="device-2 fell")
    for row in result.to_json()["rows"]:
        alone = run(BASE.replace(**row["settings"]), model=Alarmed)
        assert defined(row["metrics"]) == defined(alone.to_json()["metrics"])
    assert result.table.query("metric == 'device-2 fell'")["devices"].tolist() == [2]
    assert result.table["theory"].isna().all()
    assert result.finding == "device-2 fell is 1 at every point that has it."


def test_an_own_metric_is_paired_as_a_built_in_one_is():
    def setup(simulation):
        counting("breaches", "breach")(simulation)
        simulation.observe(lambda event: simulation.record("luck", luck))
        luck = simulation.rng.random()

    result = compare(BASE, "scheduled,greedy", setup=setup, metric="breaches")
    gaps = result.differences.set_index("metric")
    plain = [run(BASE.replace(defender=name)).counts["breaches"] for name in result.defenders]
    assert gaps.at["breaches", "mean"] == pytest.approx((plain[1] - plain[0]) / 10)
    assert gaps.loc["luck", ["mean", "stderr"]].tolist() == [0, 0]
    assert "the lowest breaches" in result.finding


@pytest.mark.parametrize("study", ["sweep", "compare"])
def test_precision_may_name_an_own_metric(study):
    result = STUDIES[study](BASE, setup=counting("n", "breach"), precision="n=0.4")
    rows = result.table.query("metric == 'n'")
    assert result.metric == "n" and 0.2 < (rows["ci_high"] - rows["mean"]).max() <= 0.4


@pytest.mark.parametrize(
    ("study", "name"), [("sweep", "=<b>$_$/."), ("compare", "=<b>$_$/."), ("compare", "stderr")]
)
def test_an_own_metrics_name_stays_text(tmp_path, study, name):
    result = STUDIES[study](BASE, setup=counting(name), metric=name, out=tmp_path)
    again = aptabm.load_result(tmp_path)
    assert again.to_json() == result.to_json() and again.table.equals(result.table)
    assert name in read_table(tmp_path / f"{study}.csv")["metric"].tolist()
    assert ",=" not in (tmp_path / f"{study}.csv").read_text()
    assert "<b>$" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert name.replace("$", r"\$") in again.plot(Figure().add_subplot()).get_title("left")


@pytest.mark.parametrize("study", STUDIES)
def test_other_code_gives_different_results(tmp_path, monkeypatch, study):
    monkeypatch.setattr("aptabm.studies.base.StudyResult.drawings", lambda result: {})
    for _ in range(2):
        STUDIES[study](BASE, setup=counting("n"), out=tmp_path)
    for keys in {}, {"setup": counting("n", "breach")}, {"setup": counting("n"), "model": Alarmed}:
        with pytest.raises(InputError, match="different results"):
            STUDIES[study](BASE, **keys, out=tmp_path)


def test_a_sweep_resumes_only_with_the_same_known_code(tmp_path, monkeypatch):
    monkeypatch.setattr("aptabm.studies.base.StudyResult.drawings", lambda result: {})

    def resumed(first, second):
        def stop(share):
            if share > 0.5:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            sweep(BASE, VARY, setup=first, out=tmp_path / "out", force=True, progress=stop)
        return sweep(BASE, VARY, setup=second, out=tmp_path / "out", force=True).resumed

    def reading(simulation):
        simulation.record("files", tmp_path.exists())

    assert resumed(counting("n"), counting("n")) == 1
    assert resumed(counting("n"), counting("n", "breach")) == 0
    assert resumed(reading, reading) == 0
    assert len(list(tmp_path.glob(".aptabm-sweep*"))) == 1  # only the one that could still resume


def test_own_metrics_count_towards_the_values_that_outcomes_keep():
    outcomes = Outcomes(["risk"], cells=12)
    for number in range(10):
        outcomes.add_recorded({"a": number, f"b{number}": 1})
        outcomes.add(np.zeros((1, 1)))
    assert {name: len(column) for name, column in outcomes.columns().items()} == dict.fromkeys(
        ["risk", "a", "b0", "b1"], 2
    )
