import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import aptabm
from aptabm.cli import app

PLUGIN = """
class Stalling:
    def __init__(self, gap):
        self.gap, self.is_new = gap, True

    def next_interval(self, seen, draws):
        if self.gap == 4 and self.is_new:
            self.is_new = False
            print("stalled", "." * 2_000_000)  # more than a pipe holds
        return self.gap
"""


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_the_same_command_resumes_a_killed_sweep():
    line = (
        "sweep quickstart --plugin own.py --set defender=Stalling --vary defender.gap=1:6:6 "
        "--replications 2 --workers 1 --json"
    )
    Path("own.py").write_text(PLUGIN)
    command = [sys.executable, "-m", "aptabm", *line.split(), "--out", "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as child:
        while (text := child.stderr.read(100)) and b"....." not in text:
            pass
        child.kill()
    assert not Path("out").exists()

    resumed = invoke(f"{line} --out out")
    assert "3 points already finished" in resumed.stderr
    assert resumed.stdout == invoke(line).stdout
    assert aptabm.load_result("out").to_json() == json.loads(resumed.stdout)
    assert not list(Path().glob(".aptabm*"))


def test_sweep_prints_its_points_and_saves_them():
    printed = invoke("sweep quickstart --vary types.cache.scan_interval=6h,1w --metric dwell_time")
    [folder] = Path("results").iterdir()
    for row in aptabm.load_result(folder).table.query("metric == 'dwell_time'").itertuples():
        assert f"{row.mean:.4f}" in printed.stdout
    assert str(folder) in printed.stderr


def test_compare_sets_files_against_the_first_and_settings_apply_to_all():
    for name, interval in ("a.yaml", 1), ("b.yaml", 2):
        fields = f"{{scan_interval: {interval}, attack_duration: 0.5}}"
        Path(name).write_text(
            f"{{name: same, devices: 1, horizon: {interval}, defaults: {fields}}}"
        )
    done = CliRunner().invoke(app, ["compare", "a.yaml", "b.yaml", "--set", "horizon=8", "--json"])
    [change] = json.loads(done.stdout)["differences"]
    assert (change["scenario"], change["baseline"]) == ("b.yaml", "a.yaml")
    assert change["metrics"]["data_at_risk"]["mean"] == pytest.approx(0.75 - 0.5)


def test_compare_prints_differences_and_writes_nothing_for_json():
    line = "compare quickstart --defenders scheduled --defenders greedy --replications 5"
    [gap] = json.loads(invoke(f"{line} --json").stdout)["differences"]
    assert not list(Path().iterdir())
    assert f"{gap['metrics']['data_at_risk']['mean']:.4f}" in invoke(line).stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sweep quickstart", "--vary"),
        ("sweep quickstart --vary seed", "KEY=VALUE"),
        ("sweep quickstart --vary seed=1,2 --seed 3", "both set and varied"),
        ("sweep quickstart --vary seed=1,2 --set defender.grid=3", "can change nothing"),
        ("sweep quickstart --vary seed=1,2 --metric dwell", "Did you mean 'dwell_time'"),
        ("compare quickstart --defenders greedy --set defender.alpha=0.5", "can change nothing"),
        ("solve truce --set horizon=5", "can change nothing"),
        ("solve truce --set defaults.detection=0.5", "can change nothing"),
        ("solve blotto --set blotto.defender.strategy=hedge", "can change nothing"),
        ("solve blotto --set defaults.attack_cost=1", "can change nothing"),
        ("plan truce --scans 1 --set defaults.attack_cost=1", "can change nothing"),
    ],
)
def test_bad_commands_are_refused(line, message):
    with pytest.raises(aptabm.InputError, match=message):
        invoke(line)
    assert not list(Path().iterdir())


def test_no_summary_in_the_help_is_cut_off():
    summaries = invoke("--help").stdout.partition("Commands:")[2]
    assert "validate" in summaries and "..." not in summaries


def test_a_sweep_can_supply_what_the_file_leaves_open(command):
    Path("open.yaml").write_text("devices: 3\n")
    code, out, _ = command(
        "sweep", "open.yaml", "--vary", "defaults.attack_duration=6h,12h", "--json"
    )
    assert code == 0
    assert [row["metrics"]["attack_rate"]["mean"] for row in json.loads(out)["rows"]] == [0.75, 0.5]


def test_solve_takes_the_shared_options_and_validate_ignores_workers(command):
    code, _, err = command("solve", "truce", "--seed", 1, "--workers", 1, "--json")
    assert (code, "had no effect" in err) == (0, True)
    one, two = (
        command("validate", "quickstart", "--effort", 0.05, "--workers", n, "--json")
        for n in (1, 2)
    )
    assert one == two
