"""Spread with exponential scans is the SIS process, which dynSIS simulates in Fortran."""

import resource
import subprocess
import sys
from pathlib import Path

import numpy as np


def spread(
    edges: Path, rate: float, first: float, warmup: int, horizon: int, runs: int
) -> tuple[float, float]:
    """The CPU seconds of its faster sampler, less those for reading, and the share held.

    Nodes are numbered from 1, and a share `first` of them are held at time 0.
    """

    def seconds(sampler: str, horizon: int, runs: int, first: float) -> float:
        options = {
            "edges-file": edges,
            "edges-format": "redundant",  # each link leads both ways
            "output": f"{edges.parent}/",
            "remove-files": "true",
            "sampler": sampler,
            "lambda": rate,
            "initial-fraction": first,
            "tmax": horizon,
            "time-scale": "uniform",
            "n-samples": runs,
            "verbose": "false",
        }
        words = [word for name, value in options.items() for word in (f"--{name}", str(value))]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        program = Path(sys.executable).with_name("dynSIS_sampling")
        subprocess.run([program, *words], check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    reading = min(seconds("rejection_maxheap", 1, 1, 0.001) for _ in range(2))
    samplers = "btree", "rejection_maxheap"
    best = min(seconds(sampler, horizon, runs, first) for sampler in 2 * samplers)
    times, held, _, alive = np.loadtxt(edges.parent / "_results.dat", unpack=True)
    return best - reading, float((held * alive / runs)[times >= warmup].mean())
