"""Two workers against one, the overhead of a sweep, and memory as studies grow."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import aptabm
from analysis.benchmarks.measure import Row, launch, timed
from aptabm.studies.execution import Job

DEFAULTS = {"attack_duration": {"exponential": {"mean": 0.3}}}


def scenario(devices: int, cycles: int, replications: int) -> aptabm.Scenario:
    return aptabm.Scenario(
        devices=devices, horizon=cycles, replications=replications, defaults=DEFAULTS
    )


def grid(side: int) -> dict[str, str]:
    return {"defaults.scan_interval": f"0.5:1:{side}", "defaults.attack_wait": f"0:0.3:{side}"}


def two_workers(work: str, study: Callable[..., Any]) -> Row:
    """By the wall clock. The best of two, so the workers have started and kernels are compiled."""
    one, alone = timed(partial(study, workers=1), 2, time.perf_counter)
    two, shared = timed(partial(study, workers=2), 2, time.perf_counter)
    if alone.to_json() != shared.to_json():
        raise AssertionError(f"{work}: two workers changed the result")
    return Row(f"Two workers: {work}", f"{two:.2f} s", f"{one:.2f} s on one", one / two)


def share_simulating(replications: int, side: int = 100) -> Row:
    """The engine's part of a sweep. The rest checks points, and finds metrics and closed forms."""
    small, run_batch, simulating = scenario(10, 100, replications), Job.run_batch, 0.0

    def clocked(*arguments: Any) -> Any:
        nonlocal simulating
        seconds, outcome = timed(partial(run_batch, *arguments), 1)
        simulating += seconds
        return outcome

    aptabm.sweep(small, grid(2), workers=1)
    with patch.object(Job, "run_batch", clocked):
        total, _ = timed(partial(aptabm.sweep, small, grid(side), workers=1), 1)
    work = f"Share simulating: {side**2:,} points of 10 devices × 100 cycles × {replications} runs"
    return Row(work, f"{simulating:.1f} s", f"{total:.1f} s in all", simulating / total)


def memory(work: str, call: str, small: int, large: int) -> Row:
    code = f"import aptabm; from analysis.benchmarks.studies import grid, scenario; {call}"
    before, after = (launch(code.format(size)).megabytes for size in (small, large))
    figures = f"{after:.0f} MB", f"{before:.0f} MB"
    return Row(f"Memory: {work}", *figures, after / before)


def rows() -> list[Row]:
    rivals = ["scheduled", "greedy", "q_learning"]
    speeds = [
        two_workers("a run", partial(aptabm.run, scenario(1000, 5000, 20), max_events=0)),
        two_workers("a SimPy run", partial(aptabm.run, scenario(20, 200, 48), "simpy")),
        two_workers("a sweep", partial(aptabm.sweep, scenario(10, 100, 20), grid(45))),
        two_workers("a comparison", partial(aptabm.compare, scenario(100, 1000, 32), rivals)),
        share_simulating(20),
        share_simulating(100),
    ]
    if sys.platform != "linux":
        return speeds
    sweep = "aptabm.sweep(scenario(2, 10, 5), grid({}), workers=1)"
    compare = "aptabm.compare(scenario(2, 10, {}), 'scheduled,greedy', workers=1)"
    return [
        *speeds,
        memory("a sweep of 10,000 points against 1,024", sweep, 32, 100),
        memory("a comparison of 200,000 replications against 20,000", compare, 20_000, 200_000),
    ]
