import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from markupsafe import escape
from matplotlib import pyplot

import aptabm
from aptabm import InputError, Scenario, load_result
from aptabm.results.store import ARRAYS, read_tables, write_tables
from aptabm.results.tables import read_table
from aptabm.scenario.migration import from_format_1
from aptabm.studies.storage import redraw
from tests.results.timelines import AWKWARD_NAMES

STORED = sorted(Path(__file__).parent.glob("format-*/*"))
FORMAT_1, FORMAT_2 = (Path(__file__).with_name(f"format-{n}") / "run" for n in (1, 2))
FRAMES = ("metrics", "devices", "intervals", "events", "learning", "allocations")
TIMING = {"horizon": 10, "replications": 2, "defaults": {"attack_duration": {"samples": [0.3, 2]}}}
SIDES = {side: {"cpus": 5, "strategy": "random"} for side in ("defender", "attacker")}
STUDIES = {
    "run": (aptabm.run, []),
    "validate": (partial(aptabm.validate, effort=1e-3), []),
    "solve": (aptabm.solve, []),
    "sweep": (aptabm.sweep, [{"defaults.detection": [0.5, 1]}]),
    "compare": (aptabm.compare, ["scheduled,greedy"]),
    "plan": (aptabm.plan, [1]),
}


class Steady:
    def next_interval(self, seen, draws):
        return 0.5


def run(max_events=1000, **keys):
    return aptabm.run(Scenario(**TIMING | {"devices": 2} | keys), "simpy", max_events=max_events)


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(aptabm.Result, "drawings", lambda result: {})


def assert_reopens(result, folder):
    again = load_result(folder)
    assert again.to_json() == result.to_json()
    for name in FRAMES:
        if (frame := getattr(result, name)) is None:
            assert getattr(again, name) is None
        else:
            pd.testing.assert_frame_equal(getattr(again, name), frame, check_exact=True)
    assert (again.timeline.held == result.timeline.held).all()
    assert again.timeline.bin_ticks == result.timeline.bin_ticks
    return again


def test_a_run_with_awkward_names_is_saved_whole_and_reopens_elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(
        name="A/B",
        devices=[{"id": name} for name in AWKWARD_NAMES],
        network={"edges": [AWKWARD_NAMES[:2]], "hop_rate": 3},
        script=[{"at": 2, "devices": ["=1+1"], "do": "breach"}],
    )
    folder = result.save()
    assert folder == Path("results", f"a-b-{result.scenario.digest[:10]}")
    assert {path.name for path in folder.iterdir()} == {
        *("summary.json", "scenario.yaml", "arrays.npz", "report.html"),
        *("devices.csv", "intervals.csv", "events.csv", "timeline.png", "graph.png"),
        *("outcomes.csv", "percentiles.csv"),
    }
    assert read_table(folder / "devices.csv", ["id"])["id"].tolist() == AWKWARD_NAMES
    assert "\n'=1+1," in (folder / "intervals.csv").read_text(encoding="utf-8")
    again = assert_reopens(result, folder.rename("moved"))
    assert again.scenario.digest == result.scenario.digest


@pytest.mark.parametrize(
    ("keys", "files"),
    [
        ({"defender": Steady()}, {"learning.csv", "learning.png"}),
        (
            {"defaults": {}, "blotto": SIDES},
            {"rounds.csv", "allocations.csv", "protection.png", "allocations.png"},
        ),
        ({"blotto": {"mode": "race", **SIDES}}, {"allocations.csv", "allocations.png"}),
        ({"max_events": 0}, {"timeline.png"}),
    ],
    ids=["learning", "contest", "race", "binned"],
)
def test_every_kind_of_run_reopens(tmp_path, keys, files):
    result = run(**keys)
    assert_reopens(result, result.save(tmp_path))
    summary = json.loads((tmp_path / "summary.json").read_bytes())
    assert files < set(summary["files"])
    assert summary["binned"] == ("max_events" in keys)


def test_an_inventory_reopens_with_its_other_columns(tmp_path, undrawn):
    inventory = pd.DataFrame({"id": ["007", "=x"], "data": [1 / 3, 2], "Site": ["-1", "@b"]})
    result = run(devices=inventory)
    assert_reopens(result, result.save(tmp_path))


def test_another_setup_function_gives_different_results(tmp_path, undrawn):
    scenario = Scenario(**TIMING, devices=1)
    for _ in range(2):
        aptabm.run(scenario, setup=lambda simulation: 1, out=tmp_path)
    with pytest.raises(InputError, match="different results"):
        aptabm.run(scenario, setup=lambda simulation: 2, out=tmp_path)


def test_another_outcome_of_the_same_scenario_needs_force(tmp_path, undrawn):
    result = run()
    result.save(tmp_path)
    result.save(tmp_path)
    live = aptabm.Simulation(result.scenario).run()
    with pytest.raises(InputError, match="different results"):
        live.save(tmp_path)
    assert_reopens(live, live.save(tmp_path, force=True))


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        *((kind, {}) for kind in STUDIES),
        ("validate", {"defaults": {}, "blotto": SIDES}),
        ("validate", {"defender": "greedy"}),
        ("solve", {"defaults": {}, "blotto": SIDES}),
        ("solve", {"blotto": {"mode": "race", **SIDES}}),
    ],
)
def test_every_study_saves_reopens_and_redraws_alike(tmp_path, kind, keys):
    study, arguments = STUDIES[kind]
    scenario = Scenario(**TIMING | {"devices": [{"id": "<b>"}, {"id": "b", "data": 2}]} | keys)
    result = study(scenario, *arguments, out=tmp_path)
    saved = {path: path.read_bytes() for path in tmp_path.iterdir()}
    again = load_result(tmp_path)
    assert (type(again), again.digest) == (type(result), result.digest)
    assert again.to_json() == result.to_json()
    for name, frame in result._tables().items():
        pd.testing.assert_frame_equal(again._tables()[name], frame, check_exact=True)
    html = again._repr_html_()
    assert str(escape(result.finding)) in html and "<b>" not in html
    assert result.finding in repr(again)

    (tmp_path / "report.html").unlink()
    assert str(escape(result.finding)) in redraw(tmp_path).read_text(encoding="utf-8")
    assert all(path.read_bytes() == saved[path] for path in tmp_path.glob("*.png"))


@pytest.mark.parametrize("kind", STUDIES)
def test_a_destination_is_refused_before_any_work(tmp_path, monkeypatch, kind):
    monkeypatch.delattr("aptabm.studies.execution.Job.outcomes")
    monkeypatch.delattr("aptabm.studies.solve.games._solve")
    (tmp_path / "mine.txt").touch()
    study, arguments = STUDIES[kind]
    with pytest.raises(InputError, match="holds other files"):
        study(Scenario(**TIMING, devices=2), *arguments, out=tmp_path)


def as_far_as(then, now):
    """Today's JSON, without the keys that have been added since."""
    if isinstance(then, dict):
        return {key: as_far_as(each, now[key]) for key, each in then.items()}
    if isinstance(then, list):
        return [as_far_as(*pair) for pair in zip(then, now, strict=True)]
    return now


@pytest.mark.parametrize("folder", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_every_kind_in_every_format_still_opens(folder):
    read = partial(json.loads, parse_float=lambda text: round(float(text), 9))
    result = load_result(folder)
    then, now = read((folder / "summary.json").read_bytes()), read(json.dumps(result.to_json()))
    assert result.kind == then["kind"]
    then = {key: then[key] for key in (then.keys() & now.keys()) - {"finding"}}
    assert as_far_as(then, now) == then
    for name, frame in result._tables().items():
        numbers = frame.select_dtypes("float").reset_index(drop=True)
        stored = read_table(folder / f"{name}.csv")
        pd.testing.assert_frame_equal(numbers, stored[numbers.columns], check_dtype=False)
        if "metric" in frame:
            assert frame["metric"].dropna().tolist() == stored["metric"].dropna().tolist()


def test_a_stored_run_is_never_passed_off_with_other_draws(tmp_path, undrawn):
    rare = {"attack_duration": {"exponential": {"mean": 50}}, "scan_interval": {"samples": [1, 2]}}
    result = run(defaults=rare, replications=12)
    quiet = int(result.outcomes["data_at_risk"].idxmin())
    assert load_result(result.save(tmp_path)).replay(quiet).counts["breaches"] == 0

    path = tmp_path / "scenario.yaml"  # another seed stands in for another version's draws
    path.write_text(path.read_text().replace("seed: 0", "seed: 1"))
    for replication in range(12):
        with pytest.raises(InputError, match="comes out differently now"):
            load_result(tmp_path).replay(replication)
    with pytest.raises(InputError, match="could not be checked"):
        load_result(FORMAT_1).replay(0)


def test_a_stored_run_is_drawn_without_simulating(monkeypatch):
    monkeypatch.delattr("aptabm.studies.execution.Job.outcomes")
    assert "bad-run-events" in load_result(FORMAT_2)._tables()
    assert "bad-run-events" not in replace(load_result(FORMAT_2), stored_runs={})._tables()


def test_a_folder_in_format_1_still_opens():
    result = load_result(FORMAT_1)
    assert result.scenario.fleet.id.tolist() == ["web", "=db"]
    for name in ("intervals", "events"):
        stored = read_table(FORMAT_1 / f"{name}.csv")
        pd.testing.assert_frame_equal(getattr(result, name), stored, check_dtype=False)
    shares = read_table(FORMAT_1 / "devices.csv")["time_compromised"]
    assert result.devices["time_compromised"].tolist() == pytest.approx(shares.tolist())
    assert result.metrics.at["time_compromised", "mean"] == pytest.approx(shares.mean())


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("arrays.npz", lambda old: old[:200], "damaged"),
        ("arrays.npz", None, "arrays.npz"),
        ("scenario.yaml", None, "scenario.yaml"),
        ("scenario.yaml", lambda old: old.replace(b"horizon: 6", b"horizon: 9"), "was changed"),
        ("summary.json", None, "not a results folder"),
        ("summary.json", lambda old: old.replace(b'"engine"', b'"x"'), "'engine' is missing"),
        ("summary.json", lambda old: old.replace(b'"files": [', b'"files": 1, "x": ['), "damaged"),
        ("summary.json", lambda old: b"[" * 100_000, "damaged"),
        ("summary.json", lambda old: old.replace(b'"metrics"', b'"metrics": 1, "x"'), "damaged"),
        ("arrays.npz", lambda old: old.replace(b"PK\1\2-", b"PK\1\2-\3\xff"), "damaged"),
    ],
)
def test_damage_is_explained(tmp_path, name, damage, words):
    path = shutil.copytree(FORMAT_1, tmp_path / "copy") / name
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    with pytest.raises(InputError, match=words):
        load_result(path.parent)


@pytest.mark.parametrize("name", ["summary.json", "scenario.yaml", "arrays.npz"])
def test_no_result_is_read_through_a_link(tmp_path, name):
    path = shutil.copytree(FORMAT_1, tmp_path / "copy") / name
    path.symlink_to(path.rename(tmp_path / name))
    with pytest.raises(InputError, match=f"{name} is a link"):
        load_result(path.parent)


@pytest.mark.parametrize("named", ["../mine.csv", "{}/mine.csv", "up/mine.csv", "link.csv"])
def test_a_saved_scenario_reads_nothing_outside_its_folder(tmp_path, undrawn, named):
    out = run(devices=pd.DataFrame({"id": ["a", "b"]})).save(tmp_path / "out")
    (out / "link.csv").symlink_to((out / "inventory.csv").rename(tmp_path / "mine.csv"))
    (out / "up").symlink_to("..")
    path = out / "scenario.yaml"
    path.write_text(path.read_text().replace("inventory.csv", named.format(tmp_path)))
    with pytest.raises(InputError, match=r"outside that folder|is a link"):
        redraw(out)
    assert len(aptabm.load(path).fleet) == 2


def test_a_notebook_shows_the_finding_the_metrics_and_the_timeline():
    html = load_result(FORMAT_1)._repr_html_()
    assert "Over 6 days, the attacker held" in html
    assert ">attack_rate</td>" in html and "data:image/png;base64,iVBOR" in html


def test_a_results_own_pictures_are_shown_by_pyplot():
    result = load_result(FORMAT_1)
    for plot in (result.plot_timeline, result.plot_graph):
        assert plot().figure is pyplot.gcf()
        pyplot.close()
    with pytest.raises(InputError, match="no rounds"):
        result.plot_protection()


def test_format_1_reopens_with_the_defaults_that_it_ran_under():
    assert load_result(FORMAT_1).scenario.attacker.sees == "every_scan"
    devices = [
        {"id": "stalled", "scan_interval": 0.25, "attack_wait": 0.5},
        {"id": "patient", "attack_wait": 30},
        {"id": "linked", "scan_interval": 3},
    ]
    links = {"edges": [["stalled", "patient", 0], ["patient", "linked", 1]]}
    keys = {"devices": devices, "defaults": {"attack_duration": 1}, "time_unit": "1h", "horizon": 9}
    scenario = from_format_1(Scenario(**keys, network=links))
    assert scenario.fleet.scan_interval.first.tolist() == [0.25, 1, 3]
    assert scenario.fleet.max_interval.tolist() == [1, 1, 3]
    assert scenario.attacker.sees == {"every_scan": ["stalled", "linked"], "evictions": ["patient"]}
    assert scenario.conditions.defender_random_phase.tolist() == [False, True, True]


def test_a_result_keeps_its_horizon_if_the_default_changes(tmp_path, monkeypatch):
    result = aptabm.run(Scenario(devices=1, defaults={"attack_duration": 0.5}), out=tmp_path)
    monkeypatch.setattr("aptabm.scenario.sizing.horizon._SPAN", 7)
    assert load_result(tmp_path).to_json() == result.to_json()


def test_events_reopen_by_name_whatever_their_codes_were(tmp_path, undrawn):
    result = run(network={"edges": [["device-1", "device-2"]], "hop_rate": 3})
    with (result.save(tmp_path) / ARRAYS).open("rb") as file:
        tables = read_tables(file)
    events, codes = tables["events"], tables["codes"]
    scans = codes["kind"][events["kind"]] == "scan"
    events["detail"][scans] = len(codes["state"]) - 1 - events["detail"][scans]
    for key, names in codes.items():
        events[key], codes[key] = len(names) - 1 - events[key], names[::-1]
    write_tables(tmp_path, tables)
    assert_reopens(result, tmp_path)


def test_a_column_may_have_any_name(tmp_path):
    names = [*AWKWARD_NAMES, "ledger.time_held", "../a\\b.npy", "%41", "A", "a"]
    columns = {name: place for place, name in enumerate(names)}
    write_tables(tmp_path, {"table": columns})
    with (tmp_path / ARRAYS).open("rb") as file:
        assert list(read_tables(file)["table"].items()) == list(columns.items())
