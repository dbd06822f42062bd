"""Reading large files."""

# The other suites take their scenario files from here: large ones, and shapes on which nothing
# was tuned.

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

import aptabm
from analysis.benchmarks.measure import Row, timed

EXPONENTIAL = {"attack_duration": {"exponential": {"mean": 0.4}}}


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        ends = np.random.default_rng(0).integers(0, 300_000, (3_000_000, 2)).astype(str)
        links = pd.DataFrame(np.char.add("node-", ends), columns=["source", "target"])
        links.to_csv(folder / "links.csv", index=False)
        del ends, links
        for work, scenario in (
            ("3 million links", write(folder, "links", network="links.csv")),
            ("An inventory of a million devices", inventory(folder, 10**6)),
        ):
            path = folder / scenario
            ours, _ = timed(partial(aptabm.load, path))
            theirs, _ = timed(partial(pd.read_csv, path.with_suffix(".csv"), dtype=str))
            peer = f"`pandas.read_csv(dtype=str)` {theirs:.2f} s"
            yield Row(f"{work}, loaded", f"{ours:.2f} s", peer, theirs / ours)


def inventory(folder: Path, devices: int, **keys: Any) -> str:
    """A fleet whose devices all differ, in a CSV file. Returns the scenario file's name."""
    rng, name = np.random.default_rng(0), f"fleet-{devices}"
    frame = pd.DataFrame({"id": [f"node-{row}" for row in range(devices)]})
    frame["data"] = rng.lognormal(5, 1, devices).round(1)
    frame["scan_interval"] = rng.uniform(0.5, 1, devices).round(4)
    frame["attack_wait"] = rng.uniform(0, 0.3, devices).round(4)
    frame["attack_cost"] = rng.uniform(0.1, 0.8, devices).round(4)
    frame.to_csv(folder / f"{name}.csv", index=False)
    return write(folder, name, devices=f"{name}.csv", **keys)


def write(folder: Path, name: str, **keys: Any) -> str:
    if "blotto" not in keys:
        keys.setdefault("defaults", EXPONENTIAL)
    (folder / f"{name}.json").write_text(json.dumps(keys))
    return f"{name}.json"


def linked(folder: Path, name: str, graph: nx.Graph, hop_rate: float, **keys: Any) -> str:
    nx.write_edgelist(graph, folder / f"{name}.txt", data=False)
    return write(folder, name, network={"file": f"{name}.txt", "hop_rate": hop_rate}, **keys)


def unusual(folder: Path) -> dict[str, str]:
    heavy = {
        "scan_interval": {"weibull": {"shape": 0.4, "scale": 0.3}},
        "attack_duration": {"lognormal": {"median": 0.2, "sigma": 3}},
    }
    script = [
        {"at": step / 10, "devices": [f"device-{step % 100 + 1}"], "do": "scan"}
        for step in range(10_000)
    ]
    once = {"replications": 1}
    return {
        "heavy tails": write(folder, "heavy", devices=1000, defaults=heavy, horizon=1000),
        "500 devices, all linked": linked(folder, "dense", nx.complete_graph(500), 0.004),
        "a star of 100,000": linked(folder, "star", nx.star_graph(99_999), 0.3, **once),
        "1 device, 10⁸ cycles": write(folder, "long", devices=1, horizon=1e8, **once),
        "10⁶ devices, 3 cycles": write(folder, "wide", devices=10**6, horizon=3, **once),
        "10⁶ replications of 3 cycles": write(
            folder, "many", devices=1, horizon=3, replications=10**6
        ),
        "a script of 10,000 steps": write(
            folder, "script", devices=100, horizon=1000, script=script
        ),
    }
