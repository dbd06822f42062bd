import json
from pathlib import Path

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


def test_a_truce_says_how_often_it_takes_a_scan(command):
    Path("s.yaml").write_text(
        "start: 2027-01-04\ndefaults: {attack_cost: 0.5}\ndevices:\n"
        "- {id: a, attack_duration: 45s}\n- {id: b, attack_duration: 3h}\n"
        "- {id: safe, attack_duration: never}\n"
    )
    output = " ".join(command("solve", "s.yaml")[1].split())
    assert "a: Scan intervals up to 90 seconds deter" in output
    assert "a truce, with a scan every 90 seconds to 6 hours, on 2 devices" in output
    assert "sets aside" not in output
