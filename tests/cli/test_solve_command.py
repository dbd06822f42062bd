import json

import pytest
from typer.testing import CliRunner

from aptabm.cli import app


def test_json_lists_every_kind_of_equilibrium():
    done = CliRunner().invoke(app, ["solve", "subjective-attacker", "--json"])
    (device,) = json.loads(done.stdout)["devices"]
    assert device["attack_equilibria"] == [[1, 0]]
    assert device["truces"] == [[0, pytest.approx(4 / 15)]]
    assert [len(device["mixed"][side]) for side in ("defender", "attacker")] == [10, 11]
    assert device["mixed"]["regret"] < 1e-9


def test_a_game_without_a_pure_equilibrium_says_so(tmp_path):
    done = CliRunner().invoke(app, ["solve", "mixed-equilibrium", "--out", str(tmp_path / "out")])
    assert "no pure equilibrium" in done.stdout
    assert (tmp_path / "out" / "equilibria.csv").exists()
