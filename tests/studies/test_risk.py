"""Entry points, assets, damage, and what single replications show."""

import numpy as np
import pandas as pd
import pytest

import aptabm
from analysis.coverage import HARD
from aptabm import InputError, Scenario, run

FRAME = pd.DataFrame(
    {
        "Host": ["gw", "a", "b", "c"],
        "Role": ["edge", "store", "store", "store"],
        "Crown Jewel": ["", "TRUE", "yes", "no"],
        "Rack": ["1", "2.0", "2", "007"],
    }
)
SITE = Scenario(
    devices={"frame": FRAME, "columns": {"id": "Host", "type": "Role"}},
    types={"edge": {"attack_duration": {"exponential": {"mean": 3}}}},
    defaults={"breach_cost": {"uniform": {"low": 1, "high": 9}}, "scan_interval": 2},
    entry={"type": "edge"},
    network={"generator": "complete", "hop_rate": 0.3},
    assets=[{"id": "=two", "type": "store", "needs": 2}],
    horizon=10,
    replications=30,
)
RARE = Scenario(
    **HARD["rare outbreak"],
    replications=200,
    assets=[{"id": "all", "devices": "store", "needs": "all"}],
)


@pytest.mark.parametrize(
    ("selection", "ids"),
    [
        ({"where": {"crown_jewel": True}}, ["a", "b"]),
        ({"where": {"Crown Jewel": "no"}}, ["gw", "c"]),
        ({"where": {"Rack": 2}}, ["a", "b"]),
        ({"where": {"Rack": [1, "007"], "Role": "STORE"}}, ["c"]),
        ({"type": "store", "where": {"Host": ["gw", "a"]}}, ["a"]),
        ({"devices": "b"}, ["b"]),
    ],
)
def test_devices_are_selected_in_one_way_everywhere_and_after_saving(selection, ids, tmp_path):
    scenario = SITE.with_settings({"defaults.attack_duration": 1}).replace(
        entry=selection,
        assets=[{"id": "x", **selection}],
        script=[{"at": 1, "do": "scan", **selection}],
    )
    for each in scenario, aptabm.load(scenario.save(tmp_path)):
        for rows in each.fleet.is_entry, each.assets[0].devices, each.script[0].devices:
            assert each.fleet.id[rows].tolist() == ids


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"entry": {}}, "entry: needs `devices`, `type` or `where`"),
        ({"entry": {"where": {"Rak": 1}}}, "unknown column. Did you mean 'Rack'"),
        ({"entry": {"where": {"Rack": 7}}}, "no device has '7'"),
        ({"entry": {"type": "edge", "where": {"Rack": 2}}}, "all of these conditions"),
        ({"entry": ["a"]}, "attack_duration: is required, and device 'a' has none"),
        ({"assets": [{"id": "x", "devices": []}]}, "names no device"),
        ({"assets": [{"id": "x"}]}, "assets.0: needs `devices`"),
        ({"assets": [{"id": "x", "type": "store", "needs": 4}]}, "is 4, but it has 3 devices"),
        ({"assets": [{"id": "x", "type": "store"}] * 2}, "used twice"),
    ],
)
def test_a_bad_selection_is_explained(keys, message):
    with pytest.raises(InputError, match=message):
        SITE.replace(**keys)


@pytest.mark.parametrize("attacker", ["scheduled", "subjective"])
def test_only_entry_points_are_attacked_whatever_the_script_or_strategy(attacker):
    script = [{"at": 1, "set": {"attack_wait": 0, "attack_duration": 0.1}}]
    devices = run(SITE.replace(script=script, attacker=attacker)).devices
    assert (devices["launches"] > 0).tolist() == [True, False, False, False]


def test_assets_and_damage_follow_from_the_timeline():
    scenario = SITE.with_settings(
        {
            "warmup": 3,
            "defaults.detection": 0.5,
            "defaults.scan_downtime": 0.3,
            "defaults.breach_cost": 7,
        }
    )
    result = run(scenario)
    assert result.outcomes.equals(run(scenario, "simpy").outcomes)
    for number in range(8):
        replayed, row = result.replay(number), result.outcomes.loc[number]
        held = replayed.intervals.query("holder == 'attacker' and end > 3")
        stores = held[held.device != "gw"]
        edges = np.unique([3, 10, *stores.start.clip(3), *stores.end])
        counts = np.array(
            [((stores.start <= time) & (time < stores.end)).sum() for time in edges[:-1]]
        )
        assert row["=two.time_held"] == pytest.approx(np.diff(edges)[counts >= 2].sum() / 7)
        first = edges[:-1][counts >= 2][:1].tolist() or [np.nan]
        assert [row["=two.first_held"]] == pytest.approx(first, nan_ok=True)
        assert row["data_reached"] == held.device.nunique() / 4
        assert row["damage"] == 7 * (replayed.counts["breaches"] + replayed.counts["hops"])


def test_outcomes_give_the_means_and_percentiles_and_reopen(tmp_path):
    result = run(SITE, out=tmp_path)
    values, row = result.outcomes["damage"], result.metrics.loc["damage"]
    assert row[["mean", "p50", "p95"]].tolist() == pytest.approx(
        [values.mean(), *values.quantile([0.5, 0.95])]
    )
    again = aptabm.load_result(tmp_path)
    assert again.outcomes.equals(result.outcomes) and again.percentiles.equals(result.percentiles)
    assert again.replay(29).outcomes.equals(result.outcomes.loc[[29]])
    with pytest.raises(InputError, match="from 0 to 29"):
        result.replay(30)


def test_a_replay_that_lacks_the_users_code_is_refused(tmp_path):
    def setup(simulation):
        simulation.breach("c")

    result = run(SITE, setup=setup, out=tmp_path)
    assert result.replay(2).outcomes.equals(result.outcomes.loc[[2]])
    with pytest.raises(InputError, match="comes out differently"):
        aptabm.load_result(tmp_path).replay(2)


def test_outcomes_past_the_limit_are_left_out_with_a_note(monkeypatch):
    monkeypatch.setattr("aptabm.results.outcomes.MAX_ROWS", 12)
    result = run(SITE, workers=2)
    assert len(result.outcomes) == 12 and "first 12 of the 30" in result.notes[-1]
    assert result.replay(20).replications == 1


def test_intervals_of_chances_and_percentiles_cover():
    scenario = SITE.with_settings({"types.edge.attack_duration.exponential.mean": 30})
    truth = run(scenario.replace(replications=50_000, seed=10**6)).metrics
    held = []
    for seed in range(60):
        result = run(scenario.replace(seed=seed, replications=20))
        rows = result.metrics.loc[["=two.chance_held", "=two.time_held", "data_reached", "damage"]]
        true = truth.loc[rows.index, "mean"]
        tails = result.percentiles.query("metric == 'damage'").set_index("percentile")
        tail = truth.loc["damage", tails.index]
        held.append(
            [*true.between(rows.ci_low, rows.ci_high), *tail.between(tails.ci_low, tails.ci_high)]
        )
    assert np.mean(held, axis=0).min() >= 0.8  # nine in ten, less 2.6 standard errors


def test_bad_runs_lead_the_finding_and_the_pictures(tmp_path):
    result = run(RARE, out=tmp_path)
    chance = (result.outcomes["data_reached"] > 0.9).mean()
    assert (
        f"there is a {chance:.1%} (" in result.finding
        and "of the data is reached" in result.finding
    )
    assert result.outcomes.at[result.bad_run, "data_reached"] > 0.9
    assert {"bad-run.png", "exceedance.png", "outcomes.csv"} <= {
        each.name for each in tmp_path.iterdir()
    }
    assert (
        aptabm.load_result(tmp_path)
        .stored_runs["bad"]
        .event_frame()
        .equals(result.replay(result.bad_run).events)
    )
    assert run("quickstart").bad_run is None


def test_the_finding_names_the_devices_that_carry_the_risk():
    assert "orders and billing carry" in run("quickstart").finding.replace(
        "billing and orders", "orders and billing"
    )


def test_totals_by_any_column_add_up():
    result = run(SITE)
    table = result.by("Role")
    assert table["devices"].to_dict() == {"store": 3, "edge": 1}
    assert table[["data_at_risk", "damage"]].sum().tolist() == pytest.approx(
        result.metrics.loc[["data_at_risk", "damage"], "mean"].tolist()
    )
    with pytest.raises(InputError, match="Did you mean 'Rack'"):
        result.by("rak")


def test_validate_checks_the_assets_that_have_a_closed_form():
    fields = {"attack_duration": {"exponential": {"mean": 1}}}
    assets = [{"id": "pair", "devices": "device", "needs": 2}]
    staggered = Scenario(devices=3, defaults=fields, assets=assets, defender={"phase": "random"})
    result = aptabm.validate(staggered, effort=0.05)
    [check] = result.checks.query("device == 'pair'").itertuples()
    held = np.exp(-1)
    assert result.agrees and check.theory == pytest.approx(3 * held**2 - 2 * held**3)
    in_step = aptabm.validate(staggered.replace(defender=None), effort=0.01)
    assert in_step.skipped["device"].tolist() == ["pair"]


def test_a_mild_run_does_not_pass_for_the_bad_one():
    stores = {"id": "store", "count": 20, "scan_interval": "30d"}
    gateway = {"id": "gateway", "attack_wait": {"exponential": {"mean": 100}}, "data": 0.01}
    scenario = Scenario(
        devices=[gateway, stores],
        defaults={"attack_duration": 0.9},
        entry=["gateway"],
        network={"generator": "complete", "hop_rate": 0.005},
        horizon=100,
        replications=20,
    )
    results = [run(scenario.replace(seed=seed)) for seed in range(10)]
    mild = [each for each in results if 0 < each.outcomes["data_reached"].max() < 0.01]
    assert mild
    for result in mild:
        assert result.bad_run is None and "carries" not in result.finding
        assert f"may be {result.metrics.at['data_at_risk', 'ci_high']:.1%}" in result.finding


def test_a_study_with_too_many_rows_for_its_assets_is_refused():
    assets = [{"id": f"a{number}", "devices": "a"} for number in range(1000)]
    scenario = Scenario(devices=["a"], defaults={"attack_duration": 1}, assets=assets, horizon=9)
    with pytest.raises(InputError, match="past the limit of 20,000,000 rows"):
        aptabm.sweep(scenario, {"seed": range(100), "defaults.detection": "0.1:1:100"})
    defenders, attackers = (
        [{key: days, "label": str(days)} for days in range(1, count)]
        for key, count in [("scan_interval", 31), ("attack_wait", 4)]
    )
    with pytest.raises(InputError, match=r"1,395 pairs of rivals .* 2,000,000 differences"):
        aptabm.compare(scenario, defenders, attackers)
