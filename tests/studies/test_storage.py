import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot

import aptabm
from aptabm import InputError, Scenario, load_result
from aptabm.results.tables import read_table
from aptabm.studies import storage
from tests.results.timelines import AWKWARD_NAMES

FORMAT_1 = Path(__file__).with_name("format-1")
FRAMES = ("metrics", "devices", "intervals", "events", "learning", "allocations")
TIMING = {"horizon": 10, "replications": 2, "defaults": {"attack_duration": {"samples": [0.3, 2]}}}
SIDES = {side: {"cpus": 5, "strategy": "random"} for side in ("defender", "attacker")}


class Steady:
    def next_interval(self, seen, draws):
        return 0.5


def run(max_events=1000, **keys):
    return aptabm.run(Scenario(**TIMING | {"devices": 2} | keys), "simpy", max_events=max_events)


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(storage, "drawings", lambda result: {})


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


def test_another_outcome_of_the_same_scenario_needs_force(tmp_path, undrawn):
    result = run()
    result.save(tmp_path)
    result.save(tmp_path)
    live = aptabm.Simulation(result.scenario).run()
    with pytest.raises(InputError, match="different results"):
        live.save(tmp_path)
    assert_reopens(live, live.save(tmp_path, force=True))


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
