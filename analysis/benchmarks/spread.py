"""Spread along links with exponential scans, in seconds of CPU time, beside dynSIS."""

import tempfile
from collections.abc import Iterator
from math import isclose
from pathlib import Path

import networkx as nx
import numpy as np

import aptabm
from analysis.benchmarks.measure import Row, timed
from analysis.benchmarks.peers import with_dynsis

NO_ATTACKS = {"attack_wait": "never", "attack_duration": "never"}
# Devices, links from each new one (0: all), hop rate, share held at first, warm-up, horizon, runs.
CASES = (
    (1000, 3, 0.5, 0.5, 5, 2000, 1),
    (100_000, 3, 0.5, 0.5, 5, 15, 1),
    (1_000_000, 3, 0.5, 0.5, 2, 3, 1),
    (1000, 0, 0.002, 0.5, 5, 2000, 1),
    (1000, 3, 0.11, 0.05, 5, 20, 500),
    (100_000, 3, 0.087, 0.04, 10, 50, 1),
)


def rows() -> Iterator[Row]:
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            yield _race(Path(folder, "graph.edges"), *case)


def _race(
    edges: Path,
    devices: int,
    m: int,
    rate: float,
    first: float,
    warmup: int,
    horizon: int,
    runs: int,
) -> Row:
    graph = nx.barabasi_albert_graph(devices, m, seed=0) if m else nx.complete_graph(devices)
    np.savetxt(edges, np.array(graph.edges) + 1, fmt="%d")
    held = np.linspace(1, devices, round(first * devices), dtype=int).astype(str).tolist()
    scenario = aptabm.Scenario(
        network={"file": edges, "hop_rate": rate},
        defaults={"scan_interval": {"exponential": {"mean": 1}}} | NO_ATTACKS,
        script=[{"at": 0, "devices": held, "do": "breach"}],
        warmup=warmup,
        horizon=horizon,
        replications=runs,
    )
    ours, result = timed(lambda: aptabm.run(scenario, max_events=0))
    share = result.estimates["time_compromised"].mean
    theirs, their_share = with_dynsis.spread(edges, rate, first, warmup, horizon, runs)
    assert isclose(share, their_share, abs_tol=0.01), (share, their_share)
    work = f"{devices:,} devices{'' if m else ', all linked'}, {share:.0%} held"
    return Row(work, f"{ours:.3f} s", f"{theirs:.3f} s", theirs / ours)
