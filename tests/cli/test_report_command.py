import json
import shutil
from pathlib import Path

from typer.testing import CliRunner

from aptabm.cli import app

FORMAT_1 = Path(__file__).parents[1] / "studies" / "format-1" / "run"


def test_report_redraws_the_pictures_and_leaves_the_rest(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "copy")
    (folder / "notes.txt").write_text("mine")
    kept = {path: path.read_bytes() for path in folder.iterdir()}
    summary = json.loads(kept.pop(folder / "summary.json"))
    outcome = CliRunner().invoke(app, ["report", str(folder)], catch_exceptions=False)
    assert outcome.stdout.strip() == str(folder / "report.html")
    assert "seed 7" in (folder / "report.html").read_text(encoding="utf-8")
    assert (folder / "timeline.png").read_bytes().startswith(b"\x89PNG")
    assert {path: path.read_bytes() for path in kept} == kept
    summary["files"] = sorted([*summary["files"], "graph.png", "report.html", "timeline.png"])
    assert json.loads((folder / "summary.json").read_bytes()) == summary
