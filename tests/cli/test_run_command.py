import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

GOOD = "devices: [{id: a}, {id: b}]\ndefaults:\n  attack_duration: 0.3\n"


def test_it_prints_metrics_beside_closed_forms_and_writes_the_results(command):
    Path("s.yaml").write_text(GOOD)
    code, out, err = command("run", "s.yaml")
    assert code == 0
    assert "attack_rate 0.7000 0.7000 to 0.7000 0.7000" in " ".join(out.split())
    assert "assumed: A scan finds every breach" in err
    (folder,) = Path("results").iterdir()
    wanted = (
        "summary.json scenario.yaml devices.csv intervals.csv events.csv timeline.png report.html"
    )
    assert set(wanted.split()) <= {path.name for path in folder.iterdir()}


def test_it_ends_with_the_most_exposed_devices_and_the_finding(command):
    Path("s.yaml").write_text(GOOD.replace("{id: b}", "{id: b, scan_interval: 2}"))
    _, out, err = command("run", "s.yaml", "--out", "out", "--max-events", 5)
    assert "b 1 48 hours 85.0% 54.8% a 1 24 hours 70.0% 45.2% Over 200 days" in " ".join(
        out.split()
    )
    assert "raise --max-events" in err
    assert err.splitlines()[-1] == "results: out (open report.html)"


def test_a_race_reports_the_intervals_that_came_about(command):
    defender = "{cpus: 4, strategy: fixed, allocation: {a: 4}}"
    race = f"{{mode: race, defender: {defender}, attacker: {{cpus: 2, strategy: fixed}}}}"
    Path("s.yaml").write_text(f"{GOOD}blotto: {race}\n")
    assert json.loads(command("run", "s.yaml", "--json")[1])["devices"] == [
        {"id": "a", "mean_interval": 0.25},
        {"id": "b", "mean_interval": None},
    ]
    printed = " ".join(command("run", "s.yaml")[1].split())
    assert "a 1 6 hours" in printed and "b 1 no scans" in printed


def test_json_is_one_object_and_writes_nothing(command):
    Path("s.yaml").write_text(GOOD)
    code, out, _ = command("run", "s.yaml", "--json", "--set", "horizon=10", "--replications", 3)
    answer = json.loads(out)
    assert (code, answer["engine"], answer["device_count"], answer["link_count"]) == (
        0,
        "compiled",
        2,
        0,
    )
    assert answer["counts"] == {"scans": 60, "launches": 60, "breaches": 60, "hops": 0}
    assert answer["metrics"]["data_at_risk"]["theory"] == pytest.approx(0.7)
    assert answer["metrics"]["protection_level"]["mean"] is None
    assert [path.name for path in Path().iterdir()] == ["s.yaml"]


def test_different_results_are_replaced_only_by_force(command):
    Path("s.yaml").write_text(GOOD)
    assert command("run", "s.yaml", "--out", "kept")[0] == 0
    code, out, err = command("run", "s.yaml", "--out", "kept", "--seed", 1)
    assert (code, out) == (2, "")
    assert "--force" in err
    assert command("run", "s.yaml", "--out", "kept", "--seed", 1, "--force")[0] == 0
    assert json.loads(Path("kept/summary.json").read_text())["seed"] == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("  scan_intervall: 2", "Did you mean 'scan_interval'"),
        ("  attack_duration: 2", "attack_duration"),
        ("  detection: .nan", "detection"),
        ("  attack_wait: -1", "negative"),
        ("  attack_wait: {levels: [0.5, 0.4]}", "sum"),
        ("  scan_interval: 0", "never end"),
        ("script: [{at: 1, devices: [c], do: scan}]", "'c'"),
        ("horizon: 1e12", "horizon"),
        ("replications: 100000000000000", "replications"),
        ("attacker: {strategy: subjectiv}", "Did you mean 'subjective'"),
    ],
)
def test_bad_input_exits_2_with_file_line_and_cause(command, line, cause):
    Path("s.yaml").write_text(f"{GOOD}{line}\n")
    code, out, err = command("run", "s.yaml")
    assert (code, out) == (2, "")
    assert err.startswith("error: s.yaml:4: ")
    assert cause in err
    assert not Path("results").exists()


def test_a_key_without_effect_is_noted_when_written_and_refused_when_set(command):
    Path("s.yaml").write_text(GOOD + "defender: {alpha: 0.5}\n")
    code, _, err = command("run", "s.yaml", "--json")
    assert code == 0
    assert "`defender.alpha` had no effect: only the `equilibrium` strategy uses it" in err
    code, _, err = command(
        "run", "s.yaml", "--set", "attacker.alpha=1", "--set", "defaults.attack_wait=1"
    )
    assert code == 2
    assert "`defaults.attack_wait` can change nothing here" in err


@pytest.mark.parametrize("options", [["--workers", "1"], ["--workers", "2"], ["--engine", "simpy"]])
def test_ctrl_c_ends_an_endless_run_and_leaves_nothing(tmp_path, options):
    (tmp_path / "s.yaml").write_text(GOOD + "horizon: 1e8\nreplications: 1000\n")
    announcing = (
        "import os, aptabm.studies.execution as module, aptabm.cli\n"
        "outcomes = module.Job.outcomes\n"
        "module.Job.outcomes = lambda *given: os.write(1, bytes([10])) and outcomes(*given)\n"
        "aptabm.cli.main()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", announcing, "run", "s.yaml", *options],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stdout.readline()
            time.sleep(1.5)
            process.send_signal(signal.SIGINT)
            _, err = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, err.strip()) == (130, "interrupted")
    assert [path.name for path in tmp_path.iterdir()] == ["s.yaml"]


def test_what_a_strategy_prints_stays_out_of_the_json_and_it_cannot_exit(command, monkeypatch):
    monkeypatch.setattr("aptabm.io.plugins._loaded", {})
    Path("s.yaml").write_text(GOOD + "horizon: 2\ndefender: chatty\n")
    plugin = (
        "class Chatty:\n    def next_interval(self, seen, draws):\n        {}\n        return 1\n"
    )
    Path("p.py").write_text(plugin.format("print('hello')"))
    code, out, err = command("run", "s.yaml", "--plugin", "p.py", "--json")
    assert (code, json.loads(out)["engine"], "hello" in err) == (0, "simpy", True)
    Path("p.py").write_text(plugin.format("raise SystemExit(0)"))
    code, _, err = command("run", "s.yaml", "--plugin", "p.py", "--json")
    assert (code, "Chatty, on device 'a' at time 0, raised SystemExit" in err) == (2, True)


def test_a_lack_of_memory_is_an_error_without_a_traceback(command, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("aptabm.engine.driver.new_table", exhausted)
    code, _, err = command("run", "quickstart")
    assert (code, "not enough memory" in err) == (2, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_an_error_in_any_encoding(tmp_path):
    (tmp_path / "s.yaml").write_text(GOOD + "name: 存储\n", encoding="utf-8")
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "aptabm", "run", "s.yaml"],
            cwd=tmp_path,
            env=os.environ | {"PYTHONIOENCODING": "cp1252"},
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert done.returncode == 2
    assert done.stderr.endswith("error: Cannot write the output: No space left on device.\n")


@pytest.mark.parametrize(("file", "more"), [("s.yaml", "name: 存储\n"), ("存储.yaml", "")])
def test_results_are_saved_with_closed_streams_and_a_name_that_the_locale_lacks(
    tmp_path, file, more
):
    (tmp_path / file).write_text(GOOD + more, encoding="utf-8")
    subprocess.run(
        [sys.executable, "-m", "aptabm", "run", file],
        cwd=tmp_path,
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"},
        preexec_fn=lambda: os.closerange(0, 3),
        check=True,
    )
    [summary] = tmp_path.glob("results/*/summary.json")
    assert json.loads(summary.read_bytes())["name"] == "存储"


def test_sigterm_while_saving_leaves_nothing(tmp_path):
    (tmp_path / "s.yaml").write_text(GOOD)
    terminating = (
        "import signal, numpy, aptabm.cli\n"
        "numpy.savez = lambda *_, **__: signal.raise_signal(signal.SIGTERM)\n"
        "aptabm.cli.main()"
    )
    command = [sys.executable, "-c", terminating, "run", "s.yaml", "--out", "out"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (-signal.SIGTERM, "interrupted")
    assert [path.name for path in tmp_path.iterdir()] == ["s.yaml"]
