"""`solve`, and that simulated players get what it predicts."""

import json
from dataclasses import replace

import numpy as np
import pytest

import aptabm
from aptabm import Scenario
from aptabm.studies.solve.result import SolvedGame
from aptabm.theory.mixed import Unrounded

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


def test_what_the_game_leaves_out_is_said():
    scenario = Scenario(devices=1, defaults={"attack_duration": 0.5, "detection": 0.9})
    assert any("missed scans" in note for note in aptabm.solve(scenario).notes)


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
