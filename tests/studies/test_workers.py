import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from threading import Lock

import pytest

import aptabm
from aptabm import AptabmError, InputError, Scenario, StrategyError, compare, run, sweep
from aptabm.studies import workers

BASE = Scenario(
    devices=4,
    horizon=20,
    replications=12,
    defaults={"attack_duration": {"exponential": {"mean": 1}}},
)
PLUGIN = """
class Jitter:
    def __init__(self, longest=1.0):
        self.longest = longest

    def next_interval(self, seen, draws):
        return self.longest * draws.uniform(0.5, 1)
"""
# Dask listens on loopback alone, with no dashboard.
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(scope="module", autouse=True)
def _plugin(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugin") / "jitter.py"
    path.write_text(PLUGIN)
    aptabm.load_plugin(path)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def answers(**place):
    def lottery(simulation):
        simulation.record("ticket", simulation.rng.random())

    own, grid = BASE.replace(defender="Jitter"), {"defender": "scheduled,Jitter", "seed": range(3)}
    results = [
        run(BASE, precision=0.01, **place),
        run(own, **place),
        sweep(BASE, grid, **place),
        sweep(own, {"defender.longest": [2]}, **place),
        compare(BASE, "scheduled,Jitter", **place),
        sweep(BASE, {"horizon": [1, 2, 3]}, setup=lottery, **place),
        compare(BASE.replace(horizon=2), "scheduled,Jitter", setup=lottery, **place),
    ]
    return [result.to_json() for result in results], results[1].events.to_csv()


def test_two_workers_change_nothing():
    assert answers(workers=2) == answers(workers=1)


def test_a_cluster_changes_nothing(client):
    expected = answers(workers=1)
    assert answers(cluster=client) == expected
    assert run(BASE, precision=0.01, cluster=client.scheduler.address).to_json() == expected[0][0]
    assert client.status == "running"


@pytest.mark.parametrize("remote", ["processes", "cluster"])
def test_the_work_is_unpacked_once_by_each_worker(remote, request):
    class Counter:
        calls = 0

        def __call__(self, task):
            self.calls += 1
            return task, os.getpid(), self.calls

    on_dask = remote == "cluster"
    place = (
        workers.dask_cluster(request.getfixturevalue("client")) if on_dask else workers.processes(2)
    )
    with place as pool:
        tasks, processes, calls = zip(*pool.map(Counter(), range(30)), strict=True)
    assert tasks == tuple(range(30))
    assert os.getpid() not in processes
    assert calls.count(1) == len(set(processes))


def test_a_point_that_fails_in_a_worker_is_named(client):
    for place in ({"workers": 2}, {"cluster": client}):
        with pytest.raises(StrategyError, match=r"at defender\.longest=-1: Jitter"):
            sweep(BASE.replace(defender="Jitter"), {"defender.longest": [1, -1, 2]}, **place)


def test_a_worker_killed_midway_changes_nothing(client):
    scenario, grid = BASE.replace(defender="Jitter"), {"seed": range(24)}
    victims = [min(client.run(os.getpid).values())]

    def kill(share):
        if victims and 0.2 < share < 0.6:
            os.kill(victims.pop(), signal.SIGKILL)

    survived = sweep(scenario, grid, cluster=client, progress=kill)
    assert not victims
    assert survived.to_json() == sweep(scenario, grid, workers=1).to_json()


@pytest.mark.parametrize("listens", [False, True])
def test_an_unreachable_scheduler_is_an_error(listens, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers.cluster, "_SCHEDULER_PATIENCE", 0.3)
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        if listens:
            mute.listen()
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            run(BASE, cluster=f"tcp://127.0.0.1:{mute.getsockname()[1]}")


def test_a_scheduler_without_workers_is_an_error(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(workers.cluster, "_WORKER_PATIENCE", 1)
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster,
        pytest.raises(InputError, match="has no workers"),
    ):
        run(BASE, cluster=cluster.scheduler_address)


def test_a_scheduler_that_stops_midway_is_an_error():
    distributed = pytest.importorskip("distributed")
    threaded = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "protocol": "tcp"}
    with (
        distributed.LocalCluster(**threaded, **LOOPBACK) as cluster,
        pytest.raises(AptabmError, match="scheduler was lost"),
    ):
        address = cluster.scheduler_address
        sweep(BASE, {"seed": range(50)}, cluster=address, progress=lambda _: cluster.close())


@pytest.fixture
def dask(tmp_path):
    """Starts a scheduler or worker on loopback, with this aptabm, an `edited` one or `none`."""
    pytest.importorskip("distributed")
    ours, file = Path(aptabm.__file__).parent, tmp_path / "scheduler.json"
    ignored = shutil.ignore_patterns("__pycache__")
    edited = shutil.copytree(ours, tmp_path / "edited/aptabm", ignore=ignored) / "rules/timing.py"
    edited.write_text(edited.read_text() + "# edited")
    (tmp_path / "none").mkdir()
    (tmp_path / "none/aptabm.py").write_text("raise ModuleNotFoundError('aptabm')")

    def start(role, installed=ours.parent):
        options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        options += ["--port", "0"] if role == "scheduler" else ["--no-nanny", "--nthreads", "1"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", role, "--scheduler-file", file, *options],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path / installed)},
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        while not (file.exists() and file.read_text().endswith("}")):
            assert process.poll() is None
            time.sleep(0.05)
        return process, json.loads(file.read_text())["address"]

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize(
    ("role", "installed", "words"),
    [
        ("worker", "edited", r"has aptabm (\S+) \(sources \w+\), but this is aptabm \1 "),
        ("worker", "none", "has no aptabm"),
        ("scheduler", "none", "has no aptabm"),
    ],
)
def test_another_aptabm_or_none_is_refused_by_name(dask, role, installed, words):
    for each in ("scheduler", "worker"):
        _, address = dask(each, installed) if each == role else dask(each)
    with pytest.raises(InputError, match=rf"Dask {role} tcp://127.0.0.1:\d+ {words}"):
        run(BASE, cluster=address)


def test_a_worker_that_joins_later_is_checked_too(dask):
    _, address = dask("scheduler")
    first, _ = dask("worker")
    with workers.dask_cluster(address) as pool:
        assert list(pool.map(abs, [-1])) == [1]
        first.kill()
        dask("worker", "none")
        with pytest.raises(InputError, match="has no aptabm"):
            list(pool.map(abs, [-1]))


def test_a_scheduler_that_is_killed_is_an_error_without_a_traceback(dask, tmp_path):
    scheduler, address = dask("scheduler")
    dask("worker")
    (tmp_path / "killer.py").write_text(
        "import os\nclass Killer:\n def next_interval(self, seen, draws):\n"
        f"  os.kill({scheduler.pid}, {signal.SIGKILL:d})\n  return 1"
    )
    options = ["--plugin", "killer.py", "--set", "defender=Killer", "--cluster", address, "--json"]
    command = [sys.executable, "-m", "aptabm", "run", "quickstart", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == "error: The connection to the Dask scheduler was lost.\n"
    assert done.returncode == 2


def test_workers_run_a_users_module_as_it_is_here(tmp_path, monkeypatch, client):
    (tmp_path / "own_module.py").write_text(
        PLUGIN.replace("self.longest *", "SCALE *") + "SCALE = 1"
    )
    monkeypatch.syspath_prepend(tmp_path)
    module = import_module("own_module")
    module.SCALE = 3
    scenario = BASE.replace(defender=module.Jitter)
    for place in ({"workers": 2}, {"cluster": client}):
        assert run(scenario, **place).to_json() == run(scenario).to_json()


def test_a_strategy_that_cannot_travel_is_refused():
    class Locked:
        lock = Lock()

        def next_interval(self, seen, draws):
            return 1

    with pytest.raises(InputError, match="cannot be sent"):
        run(BASE.replace(defender=Locked), workers=2)


def test_a_local_worker_that_dies_is_an_error():
    with pytest.raises(AptabmError, match="worker process died"), workers.processes(2) as pool:
        list(pool.map(os._exit, [1]))


@pytest.mark.parametrize("count", [0, -1, 1.5, True, "2", 10**6])
def test_a_bad_count_is_refused(count):
    with pytest.raises(InputError, match="whole number"):
        run(BASE, workers=count)
