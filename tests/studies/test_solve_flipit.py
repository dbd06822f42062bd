"""FlipIt's equilibrium, in `solve` and as `equilibrium` players play it."""

from math import inf

import numpy as np
import pytest

import aptabm
from aptabm import InputError, Scenario

PRICES = {"attack_duration": 0, "scan_price": 1, "launch_price": 1.5, "attack_wait": 1}
BLIND = {"sees": "nothing"}
BOTH = {"defender": "equilibrium", "attacker": {"strategy": "equilibrium", **BLIND}}


def flipit(fields=(), **keys):
    usual = {"devices": ["a"], "attacker": BLIND, "defaults": PRICES | dict(fields)}
    return Scenario(**usual | keys)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, (3, 4.5, 1 / 3, 1 / 3, 0, 3)),
        ({"data": 2, "scan_price": 3, "launch_price": 2}, (4.5, 3, 2 / 3, 0, 2 / 3, 2)),
        ({"scan_price": 0}, (3, inf, 0, 1, 0, 3)),
        ({"launch_price": 0}, (inf, 2, 1, 0, 1, 0)),
        ({"data": 0}, (inf, inf, 0, 0, 0, inf)),
        ({"attack_duration": "never"}, (inf, inf, 0, 1, 0, inf)),
    ],
)
def test_periods_and_corners(fields, expected):
    solution = aptabm.solve(flipit(devices=[{"id": "a", **fields}, "b"]))
    assert solution["a"].flipit == pytest.approx(expected)
    assert not solution.set_aside


@pytest.mark.parametrize(("scan", "launch"), [(1, 1.5), (2, 0.7), (1, 1)])
def test_no_period_gains_by_brute_force(scan, launch):
    game = aptabm.solve(flipit({"scan_price": scan, "launch_price": launch}))["a"].flipit
    ages = (np.arange(4000) + 0.5) / 4000

    def held(x, y):
        """The attacker holds the device while its last move is the more recent."""
        return np.searchsorted(ages * y, ages * x).mean() / len(ages)

    x, y, periods = game.scan_interval, game.attack_wait, np.geomspace(0.2, 200, 60)
    assert held(x, y) == pytest.approx(game.time_compromised, abs=1e-3)
    assert max(1 - held(t, y) - scan / t for t in periods) < game.defender_benefit + 1e-3
    assert max(held(x, t) - launch / t for t in periods) < game.attacker_benefit + 1e-3
    for by, pays in (0.95, False), (1.05, True):
        assert (
            max(held(game.deterring_interval * by, t) - launch / t for t in periods) > 0
        ) == pays


def test_no_simulated_deviation_gains():
    def benefits(side, field, periods):
        other = "attacker" if side == "defender" else "defender"
        devices = [{"id": str(period), field: period} for period in periods]
        scenario = flipit(devices=devices, horizon=120, **{other: BOTH[other]})
        return aptabm.run(scenario.replace(replications=20), engine="simpy").devices[
            f"{side}_benefit"
        ]

    assert benefits("defender", "scan_interval", [1.3, 2.3, 4.1, 7.1]).max() < 1 / 3
    assert benefits("attacker", "attack_wait", [1.3, 2.3, 4.1, 7.1]).max() < 0.01


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_equilibrium_players_reach_the_closed_form_at_any_scale(scale):
    scenario = flipit({"scan_price": scale, "launch_price": 1.3 * scale}, **BOTH)
    assert 100 < scenario.horizon / scale < 5000
    held = aptabm.run(scenario.replace(replications=4), engine="simpy").metrics.loc[
        "time_compromised"
    ]
    assert held["theory"] == pytest.approx(1 / 2.6, abs=1e-4)
    assert held["mean"] == pytest.approx(1 / 2.6, abs=0.01)


def test_players_in_the_corners():
    devices = [{"id": "a", "scan_price": 0}, {"id": "b", "launch_price": 0}, "inner"]
    script = [{"at": 5, "set": {"scan_interval": 2}}]
    scenario = flipit(
        devices=devices, entry=["a", "b"], horizon=50, warmup=10, script=script, **BOTH
    )
    assert aptabm.run(scenario.replace(replications=2)).devices["time_compromised"].tolist() == [
        0,
        1,
        0,
    ]
    solution = aptabm.solve(scenario.replace(script=None))
    assert solution["inner"].flipit[:3] == (inf, inf, 0) and not solution.set_aside
    with pytest.raises(InputError, match="both sides move for free"):
        flipit({"scan_price": 0, "launch_price": 0}, **BOTH)
    with pytest.raises(InputError, match="events"):
        flipit({"scan_price": 1e-6, "launch_price": 1e-6}, horizon=1e6, attacker=BOTH["attacker"])


@pytest.mark.parametrize(
    ("key", "value"),
    [("attack_duration", 0.1), ("detection", 0.9), ("max_interval", 2), ("attack_cost", 0.1)],
)
def test_what_flipit_lacks_is_named(key, value):
    scenario = flipit({key: value}, horizon=10, **BOTH)
    assert f"sets aside `{key}`." in aptabm.solve(scenario).finding
    assert any(f"sets aside `{key}`." in note for note in aptabm.run(scenario).notes)


def test_a_fleet_with_both_games_reopens(tmp_path):
    timed = {"id": "b", "scan_price": 0, "launch_price": 0, "interval_gain": 1}
    attacker = {"strategy": "equilibrium", "sees": {"nothing": ["a", "c"]}}
    scenario = flipit(devices=["a", timed, {"id": "c", "scan_price": 0}], attacker=attacker)
    solution = aptabm.solve(scenario, out=tmp_path / "out")
    assert solution.devices["kind"].tolist() == ["flipit", "attack", "flipit"]
    assert set(solution.equilibria["id"]) == {"b"}
    assert solution.to_json()["devices"][2]["flipit"]["attack_wait"] is None
    assert aptabm.load_result(tmp_path / "out").devices.equals(solution.devices)
