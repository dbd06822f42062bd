"""`solve`, and that simulated players get what it predicts."""

import json
from dataclasses import replace

import numpy as np
import pytest

import aptabm
from aptabm import Scenario
from aptabm.studies.solve.games import SolvedGame
from aptabm.theory.game.mixed import Unrounded

METRICS = ["attack_rate", "defender_utility", "attacker_utility"]


@pytest.mark.parametrize(
    "name, kind",
    [("pure-equilibrium", "attack"), ("truce", "truce"), ("mixed-equilibrium", "mixed")],
)
def test_simulating_an_equilibrium_gives_its_predicted_outcome(name, kind):
    scenario = aptabm.load(name).replace(horizon=5000)
    solved, result = aptabm.solve(scenario).devices, aptabm.run(scenario)
    assert set(solved["kind"]) == {kind}
    for metric, total in zip(METRICS, ["mean", "sum", "sum"], strict=True):
        estimate, predicted = result.estimates[metric], solved[metric].agg(total)
        assert estimate.mean == pytest.approx(predicted, abs=4.5 * estimate.stderr + 1e-6)
        assert estimate.theory == pytest.approx(predicted, abs=1e-9)


@pytest.mark.parametrize("strategy", ["subjective", "equilibrium"])
def test_the_simulated_attack_rate_jumps_where_figure_2_does(strategy):
    scenario = aptabm.load("subjective-attacker")
    if strategy == "equilibrium":
        scenario = scenario.replace(defender={"strategy": strategy})
    below, above = (
        aptabm.run(scenario.replace(attacker={"strategy": strategy, "alpha": alpha})).estimates
        for alpha in (0.4260, 0.4261)
    )
    assert [below[name].mean for name in METRICS[:2]] == pytest.approx([0, 1.6])
    for name, value in zip(METRICS, [0.71, 0.89], strict=False):
        assert above[name].mean == pytest.approx(value, abs=4.5 * above[name].stderr)


def test_equal_devices_are_solved_once_and_times_keep_their_unit():
    duration = {"discrete": {"values": [0, "15d", "30d"], "probs": [0.46, 0.5, 0.04]}}
    defaults = {"attack_duration": duration, "max_interval": "30d", "interval_gain": 0.6 / 30}
    devices = [{"id": "a", "count": 500, "attack_cost": 0.62}, {"id": "b", "attack_cost": 2}]
    solution = aptabm.solve(Scenario(devices=devices, defaults=defaults, attacker={"alpha": 0.8}))
    assert len(solution.games) == 2
    assert solution["a-7"].pure.attacks == [(30, 0)]
    assert solution["a-7"].pure.truces == [(0, pytest.approx(8))]
    assert solution.devices["kind"].tolist() == ["attack"] * 500 + ["truce"]
    assert solution.mixed.groupby(["id", "side"])["chance"].sum().tolist() == pytest.approx(
        [1] * 1002
    )
    last = json.loads(json.dumps(solution.to_json(), allow_nan=False))["devices"][-1]
    assert last["deterring_interval"] is None


@pytest.mark.parametrize(
    ("key", "settings"),
    [
        ("detection", {"defaults.detection": 0.9}),
        ("early_detection", {"defaults.early_detection": 0}),
        ("scan_downtime", {"defaults.scan_downtime": 0.1}),
        ("restore_downtime", {"devices.exposed.restore_downtime": 0.1}),
        ("scan_price", {"defaults.scan_price": 1}),
        ("launch_price", {"defaults.launch_price": 1}),
        ("hop_rate", {"network": {"edges": [["hardened", "exposed"]], "hop_rate": 1}}),
        ("script", {"script": [{"at": 1, "do": "breach"}]}),
        ("attacker.sees", {"attacker": {"sees": "evictions"}}),
    ],
)
def test_the_finding_names_each_key_that_was_set_aside(key, settings):
    solution = aptabm.solve(aptabm.load("truce", settings))
    assert solution.to_json()["set_aside"] == [key]
    assert f"sets aside `{key}`" in solution.finding


def test_keys_that_leave_the_game_as_it_is_are_not_set_aside():
    settings = {"defaults.detection": 1, "network": {"edges": [["hardened", "exposed"]]}}
    solution = aptabm.solve(aptabm.load("truce", settings))
    assert not solution.set_aside and not solution.notes


def test_moves_that_the_equilibrium_replaces_are_named():
    notes = aptabm.solve("subjective-attacker").notes
    assert "in place of `scan_interval`, `attacker.strategy`" in notes[0]


@pytest.mark.parametrize(
    ("sees", "fields", "message"),
    [
        ("nothing", {}, "attacker.sees: FlipIt.*both sides move for free"),
        ("last_scan", {}, "attacker.sees: .*FlipIt"),
        ("every_scan", {"scan_price": 1, "attack_cost": 1}, "`scan_price`.*`interval_gain`"),
        ("every_scan", {"launch_price": 1}, "`launch_price`.*`attack_cost`"),
    ],
)
def test_another_game_is_refused(sees, fields, message):
    defaults = {"attack_duration": 0, "scan_interval": 3, "attack_wait": 4.5} | fields
    scenario = Scenario(devices=1, horizon=2000, attacker={"sees": sees}, defaults=defaults)
    with pytest.raises(aptabm.InputError, match=message):
        aptabm.solve(scenario)


def test_a_race_with_flipits_prices_is_solved_without_its_timing_game():
    priced = aptabm.solve(aptabm.load("blotto-race", {"defaults.scan_price": 1}))
    assert priced.blotto.value == aptabm.solve("blotto-race").blotto.value
    assert not priced.games and any("`scan_price`" in note for note in priced.notes)


def test_a_contest_has_a_value_and_no_timing_game(tmp_path):
    blotto = {"defender": {"cpus": 20}, "attacker": {"cpus": 15}}
    solution = aptabm.solve(Scenario(devices=5, blotto=blotto))
    answer = json.loads((solution.save(tmp_path / "out") / "summary.json").read_text())
    assert answer["devices"] == []
    assert answer["blotto"]["value"] == pytest.approx(0.2444, abs=1e-4)


def test_chances_too_small_for_floats_reopen_unrounded():
    game = aptabm.solve("mixed-equilibrium").games[0]
    unrounded = Unrounded(np.array([1e-300, np.inf]), np.array([900.0, 0.0]), 1e-12)
    game = replace(game, mixed=replace(game.mixed, unrounded=unrounded))
    again = SolvedGame.from_json(json.loads(json.dumps(game.to_json(), allow_nan=False)))
    np.testing.assert_equal(again.mixed.unrounded, unrounded)


def test_too_many_different_games_are_refused():
    devices = [{"id": f"d{n}", "attack_duration": n / 1000} for n in range(801)]
    player = {"strategy": "equilibrium", "grid": 500}
    with pytest.raises(aptabm.InputError, match="at most 800 different games"):
        aptabm.solve(aptabm.Scenario(devices=devices, defender=player, attacker=player))
