"""A warm cache must never run code that has since changed, and no cache must be no obstacle."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import aptabm

PREAMBLE = """
import numba
numba.njit(lambda: 1)()  # as in a program that has already used Numba for something else
"""
SHARE_HELD = """
import aptabm
scenario = aptabm.Scenario(devices=1, defaults={"attack_duration": 0.25}, horizon=4)
print(aptabm.run(scenario, "compiled").estimates["time_compromised"].mean)
"""
# The smallest kernel, which is quick to compile. Half of this gap is left.
REMAINDER = """
from aptabm.rules.random.streams import Stream
print(Stream(0, 1.5, 0.0, 0, 0, 0).remainder(1.5, 0.5))
"""


@pytest.fixture
def installed(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(aptabm.__file__).parent, tmp_path / "aptabm", ignore=ignored)


def printed(program, installed, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(installed.parent), "NUMBA_OPT": "0", **variables}
    command = [sys.executable, "-c", PREAMBLE + program]
    return float(subprocess.check_output(command, cwd=installed.parent, env=environment))


def test_an_edited_strategy_is_compiled_anew(installed):
    assert printed(SHARE_HELD, installed) == 0.75
    assert list(installed.rglob("*advance_alone*.nbc"))
    strategy = installed / "strategies/timing/scheduled.py"
    strategy.write_text(strategy.read_text().replace("draws.draw()", "draws.draw() / 2"))
    assert printed(SHARE_HELD, installed) == 0.5


def test_it_runs_where_no_cache_can_be_written(installed):
    # A file in the place of each folder stops even root from writing there.
    for package in installed.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    blocked = str(installed / "__pycache__")
    assert printed(REMAINDER, installed, HOME=blocked, XDG_CACHE_HOME=blocked) == 0.75
    assert not list(installed.parent.rglob("*.nbc"))


def test_a_damaged_cache_is_compiled_again(installed):
    assert printed(REMAINDER, installed) == 0.75
    files = sorted(installed.rglob("*.nbc"))
    assert files
    for damage in (lambda old: old[:2000], lambda old: old[:2000] + bytes(2000) + old[4000:]):
        damaged = [damage(file.read_bytes()) for file in files]
        for file, content in zip(files, damaged, strict=True):
            file.write_bytes(content)
        # The same run shows that kernels compile even where Numba is told not to.
        assert printed(REMAINDER, installed, NUMBA_DISABLE_JIT="1") == 0.75
        assert all(file.read_bytes() != old for file, old in zip(files, damaged, strict=True))
    stamps = [file.stat().st_mtime_ns for file in files]
    assert printed(REMAINDER, installed) == 0.75
    assert [file.stat().st_mtime_ns for file in files] == stamps
