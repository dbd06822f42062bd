"""Pools, calendars, scripts, assets, races and users' code together, through every study."""

import json
import random
from functools import partial

import pytest

import aptabm
from aptabm.studies.base import StudyResult
from aptabm.studies.execution import Job
from aptabm.studies.plan import trials
from aptabm.studies.sensitivity.inputs import read_input
from tests.engine.test_operations import aimed, random_keys
from tests.studies.test_workers import LOOPBACK


def count_cases(simulation):
    caught = []
    simulation.observe(lambda event: event.caught == "breach" and caught.append(event))
    simulation.record("cases", 0)
    yield simulation.timeout("6d")
    simulation.record("cases", len(caught))


def mixed(rng):
    keys = random_keys(rng) | {"replications": 3, "entry": rng.choice([None, ["a", "c"]])}
    keys["defaults"]["breach_cost"] = rng.choice([0, {"pert": {"low": 1, "mode": 2, "high": 9}}])
    if rng.random() < 0.3:
        keys = aimed(keys, "targeted", rng)
    return aptabm.Scenario(**keys)


@pytest.mark.parametrize("seed", range(6))
def test_the_studies_agree_and_reopen_whole(seed, tmp_path, request):
    if seed:
        request.getfixturevalue("undrawn")
    scenario = mixed(random.Random(seed))
    code = {"setup": count_cases} if seed % 2 else {}
    engine = {"engine": "simpy"}  # that the engines agree is tested with the pools
    result = aptabm.run(scenario, **engine, **code)
    swept = aptabm.sweep(scenario, {"seed": [scenario.seed, 100]}, **engine, **code)
    compared = aptabm.compare([scenario, scenario.replace(name="again")], **engine, **code)
    risk = result.metrics.at["data_at_risk", "mean"]
    assert swept.estimates["data_at_risk"]["mean"][0] == pytest.approx(risk)
    assert not compared.differences["mean"].fillna(0).any()
    assert result.by("type")["data_at_risk"].sum() == pytest.approx(risk)

    for study in result, swept, compared:
        assert_reopens(study, tmp_path / study.kind)
    replayed = aptabm.load_result(tmp_path / "run").replay(2, **code)
    assert replayed.outcomes.loc[2].dropna().equals(result.outcomes.loc[2].dropna())


def plainer(rng):
    """With most of what rules out `solve`, `plan` or a closed form left out."""
    keys = random_keys(rng)
    del keys["defaults"]["scan_duration"], keys["defender"]["strategy"]
    for key in "scanners", "responders", "script", "blotto", "defender", "attacker":
        if rng.random() < 0.8:
            del keys[key]
    if "script" not in keys and rng.random() < 0.8:
        del keys["network"]
    return aptabm.Scenario(**keys)


def assert_reopens(study, folder):
    again = aptabm.load_result(study.save(folder))
    assert again.to_json() == json.loads(json.dumps(study.to_json(), allow_nan=False))


@pytest.fixture
def undrawn(monkeypatch):
    """Pictures take most of the time."""
    monkeypatch.setattr(StudyResult, "drawings", lambda _: {})


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    threaded = {"n_workers": 2, "threads_per_worker": 1, "processes": False, "protocol": "tcp"}
    with (
        distributed.LocalCluster(**threaded, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_changes_no_study(seed, cluster):
    scenario = mixed(random.Random(seed))
    how = {"engine": "simpy"} | ({"setup": count_cases} if seed % 2 else {})
    for study in (
        partial(aptabm.run, scenario),
        partial(aptabm.sweep, scenario, {"seed": [1, 2]}),
        partial(aptabm.compare, [scenario, scenario.replace(entry=["b"])]),
    ):
        assert study(**how, cluster=cluster).to_json() == study(**how).to_json()


@pytest.mark.parametrize("seed", range(2))
def test_sensitivity_runs_the_points_that_it_reports(seed, tmp_path, undrawn):
    scenario = mixed(random.Random(seed)).replace(replications=2, horizon=6)
    vary = {"defaults.attack_duration": (0, 1)}
    found = aptabm.sensitivity(scenario, vary, "simpy", points=32)
    first = found.table.iloc[0]
    alone = aptabm.run(scenario.with_settings(first[list(vary)].to_dict()), "simpy")
    assert first["mean"] == alone.estimates["data_at_risk"].mean
    assert_reopens(found, tmp_path)


@pytest.mark.parametrize("seed", range(8))
def test_solve_and_validate_answer_or_say_why_not(seed, tmp_path, undrawn):
    scenario = plainer(random.Random(seed))
    validation = aptabm.validate(scenario, "simpy", effort=0.01)
    assert validation.agrees or (validation.checks.empty and not validation.skipped.empty)
    assert_reopens(validation, tmp_path / "validate")
    try:
        solution = aptabm.solve(scenario)
    except aptabm.InputError as error:
        key = str(error).split(":")[0].split(".")[0]
        assert key in scenario.written
    else:
        assert_reopens(solution, tmp_path / "solve")


@pytest.mark.parametrize("seed", range(2))
def test_a_plan_is_the_scenario_that_it_hands_back(seed, tmp_path, undrawn, monkeypatch):
    monkeypatch.setattr(trials, "_ROUND_EVENTS", 1e4)
    monkeypatch.setattr(trials, "_MOST", 16)
    monkeypatch.setattr(trials, "Job", lambda each, *_, **__: Job(each, "simpy"))  # no compiling
    plan = aptabm.plan(plainer(random.Random(seed)).replace(blotto=None), "4/week")
    risk = aptabm.run(plan.scenario, "simpy").estimates["data_at_risk"].mean
    assert plan.to_json()["simulated"]["mean"] == risk
    assert_reopens(plan, tmp_path)


def one_device(**keys):
    defaults = {"attack_duration": {"exponential": {"mean": 2}}, "restore_downtime": "1d"}
    return aptabm.Scenario(**{"devices": 1, "defaults": defaults, "replications": 20} | keys)


def test_waits_in_which_no_device_is_held_widen_no_interval():
    team = {"count": 1, "hours": "Mon-Fri 08:00-18:00", "isolate": True}
    scenario = one_device(devices=30, responders=team, horizon=30)
    rare = scenario.with_settings({"defaults.attack_wait": {"exponential": {"mean": 100}}})
    risk = aptabm.run(rare, "simpy").metrics.loc["data_at_risk"]
    assert risk["ci_high"] < 3 * risk["mean"]


def test_the_long_run_allows_for_a_scripted_calendar():
    by_calendar, by_interval = (
        one_device(script=[{"at": 7, "set": change}])
        for change in ({"scan_at": "Sun 02:00"}, {"scan_interval": "1w"})
    )
    assert by_calendar.horizon == pytest.approx(by_interval.horizon, rel=0.05)


def test_a_calendar_reads_as_it_is_written():
    device = aptabm.FleetModel(one_device(), **{"defaults.scan_at": "Sun 2:00"}).devices[0]
    assert device.scan_at == "Sun 02:00"
    device.scan_at = "fri,mon 03:00"
    assert device.scan_at == "Mon,Fri 03:00"


def test_a_sweep_owns_up_to_a_difference_within_its_noise():
    def finding(*intervals):
        vary = {"defaults.scan_interval": intervals}
        return aptabm.sweep(one_device(horizon=30), vary, "simpy").finding

    assert "may be chance" in finding(1, 1.01) and "may be chance" not in finding(1, 5)


def test_solve_finds_no_attack_where_there_is_no_way_in():
    types = {"gateway": {"attack_duration": 0.5}}
    devices = [{"type": "gateway"}, {"id": "store", "count": 3}]
    scenario = aptabm.Scenario(devices=devices, types=types, entry={"type": "gateway"})
    assert "no attack from outside that can succeed on 3 devices" in aptabm.solve(scenario).finding


def test_the_interval_of_a_few_cases_allows_for_a_long_wait():
    team = {"count": 1, "hours": "Fri 08:00-12:00"}
    rare = one_device(responders=team, horizon=60).with_settings(
        {"defaults.attack_wait": {"exponential": {"mean": 50}}}
    )
    truth = aptabm.run(rare.replace(replications=5000)).estimates["response_delay"].mean
    seen = [
        aptabm.run(rare.replace(replications=10, seed=seed)).estimates["response_delay"]
        for seed in range(1, 61)
    ]
    held = [each.ci_low <= truth <= each.ci_high for each in seen if each.ci_low is not None]
    assert len(held) > 20 and sum(held) >= 0.9 * len(held)


def test_rates_can_be_varied_as_they_are_written():
    scenario = one_device(devices=2, network={"generator": "path"}, horizon=1, time_unit="1h")
    swept = aptabm.sweep(scenario, {"network.hop_rate": "12/day:1/hour:2"}, "simpy")
    assert list(swept.vary["network.hop_rate"]) == [0.5, 1]
    law = read_input("network.hop_rate", "{pert: {low: 0, mode: 12/day, high: 1/hour}}", 3600)
    assert law.values == (0, 0.5, 1)


@pytest.mark.parametrize(
    ("field", "metric"), [("breach_cost", "damage"), ("restore_downtime", "time_offline")]
)
def test_an_infinite_mean_has_no_closed_form(field, metric):
    def result(shape):
        law = {"pareto": {"shape": shape, "minimum": 1}}
        return aptabm.run(one_device(horizon=2).with_settings({f"defaults.{field}": law}), "simpy")

    assert result(3).estimates[metric].theory > 0 and result(0.9).estimates[metric].theory is None
    assert any("without a mean" in note for note in result(0.9).notes) == (metric == "damage")
