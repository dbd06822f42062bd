"""What every benchmark shares: a row of the table, and ways to time a call or a process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

Answer = TypeVar("Answer")


class Row(NamedTuple):
    """One measured ratio. `product` and `peer` are the figures behind it, with their units."""

    work: str
    product: str
    peer: str
    ratio: float


def timed(
    work: Callable[[], Answer], repeats: int = 3, clock: Callable[[], float] = time.process_time
) -> tuple[float, Answer]:
    """The shortest of several timings in seconds, and the answer."""
    timings = []
    for _ in range(repeats):
        start = clock()
        answer = work()
        timings.append(clock() - start)
    return min(timings), answer


class Launch(NamedTuple):
    seconds: float  # by the wall clock
    megabytes: float  # at the peak
    output: str


# Linux's own count, since `ru_maxrss` starts at the size of the parent.
_PEAK = """
import atexit
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
"""


def launch(code: str, folder: Path | None = None, cold: bool = False) -> Launch:
    """Run Python code in a fresh process. A cold one finds no compiled kernels."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
        if cold:
            environment["NUMBA_CACHE_DIR"] = empty
        start = time.perf_counter()
        command = [sys.executable, "-c", _PEAK + code]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if done.returncode:
        raise AssertionError(f"{code}\n{done.stderr}")
    output, _, peak = done.stdout.rstrip().rpartition("\n")
    return Launch(seconds, int(peak) / 1024, output)


def launch_command(words: str, folder: Path, cold: bool = False) -> Launch:
    code = f"import sys, aptabm.cli; sys.argv[1:] = {words.split()}; aptabm.cli.main()"
    return launch(code, folder, cold)
