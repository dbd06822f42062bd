"""The fleet and the network on which the engines and their peers are timed."""

from typing import Any, NamedTuple

import networkx as nx
import numpy as np

import aptabm

HOP_RATE = 0.3


class Workload(NamedTuple):
    """Per device: a fixed scan interval, a fixed wait and the mean of an exponential duration."""

    intervals: list[float]
    waits: list[float]
    durations: list[float]
    graph: nx.Graph | None

    def cycles(self, horizon: float) -> float:
        return float(np.sum(horizon / np.array(self.intervals)))

    def scenario(self, horizon: float, fields: Any = None, **keys: Any) -> aptabm.Scenario:
        """`fields` maps a device's mean duration to fields that replace its own."""
        devices = [
            {"id": str(row), "scan_interval": x, "attack_wait": y}
            | {"attack_duration": {"exponential": {"mean": z}}}
            | (fields(z) if fields else {})
            for row, (x, y, z) in enumerate(zip(*self[:3], strict=True))
        ]
        if self.graph:
            keys["network"] = {"graph": self.graph, "hop_rate": HOP_RATE}
        return aptabm.Scenario(devices=devices, horizon=horizon, **{"replications": 1, **keys})


def fleet(devices: int = 1000) -> Workload:
    rng = np.random.default_rng(0)
    ranges = (0.5, 1), (0, 0.3), (0.1, 0.6)
    intervals, waits, durations = (rng.uniform(*each, devices).tolist() for each in ranges)
    return Workload(intervals, waits, durations, None)


def network(devices: int = 1000) -> Workload:
    return fleet(devices)._replace(graph=nx.barabasi_albert_graph(devices, 3, seed=0))
