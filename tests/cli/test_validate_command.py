import json

import pytest
from typer.testing import CliRunner

from aptabm.cli import app


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_agreement_is_printed_and_saved(tmp_path):
    done = CliRunner().invoke(app, ["validate", "subjective-attacker"])
    assert done.exit_code == 0
    assert "agree in all" in done.stdout
    (folder,) = (tmp_path / "results").iterdir()
    assert {"checks.csv", "agreement.png", "report.html"} <= {f.name for f in folder.iterdir()}


def test_nothing_to_check_is_not_agreement(tmp_path):
    done = CliRunner().invoke(app, ["validate", "learning-defender", "--json"])
    answer = json.loads(done.stdout)
    assert (done.exit_code, answer["agrees"], answer["checks"]) == (1, None, [])
    assert answer["skipped"][0]["reason"]
    assert not list(tmp_path.iterdir())
