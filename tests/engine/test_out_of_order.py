"""The compiled engine lets quiet devices lag and held ones run ahead. SimPy does neither."""

import random

import networkx as nx
import pytest

from aptabm import Scenario, run


def random_keys(rng):
    def fields():
        options = {
            "scan_interval": rng.choice([0.25, 0.5, 1, 3, "never", {"exponential": {"mean": 1}}]),
            "scan_at": "Mon,Wed 06:00",
            "scan_duration": rng.choice([0.25, {"uniform": {"low": 0, "high": 0.5}}]),
            "scan_downtime": rng.choice([0.25, 1]),
            "restore_downtime": 2,
            "detection": 0.5,
            "attack_wait": rng.choice(
                [7, {"discrete": {"values": [5, "never"], "probs": [0.5, 0.5]}}]
            ),
        }
        return {key: value for key, value in options.items() if rng.random() < 0.3}

    def step():
        sets = fields() or {"scan_interval": 2}, {"hop_rate": 1}, {"attack_wait": 5}
        change = rng.choice([{"do": "scan"}, {"do": "breach"}, *({"set": each} for each in sets)])
        return {"at": rng.randrange(0, 60, 4), "devices": rng.sample("abcd", 2), **change}

    side = {"cpus": 6, "strategy": "random"}
    race = {"mode": "race", "round": 15, "defender": side, "attacker": side}
    gateway = {"id": "gateway", "attack_wait": {"exponential": {"mean": 10}}}
    return {
        "devices": [gateway, *({"id": name, **fields()} for name in "abcd")],
        "defaults": {"attack_wait": "never", "attack_duration": 0.1},
        "entry": rng.choice([None, {"devices": ["gateway", "a", "b", "c"]}]),
        "network": {"generator": "path", "hop_rate": rng.choice([0, 0.3, 2])},
        "attacker": {"sees": rng.choice(["every_scan", "evictions", "last_scan", "nothing"])},
        "assets": [{"id": "pair", "devices": ["a", "d"]}],
        "defender": {"phase": rng.choice(["zero", "random"])},
        "script": [step() for _ in range(rng.randint(0, 3))],
        "blotto": rng.choice([None, None, None, race]),
        "warmup": rng.choice([0, 1, 12, 20.3]),
        "horizon": rng.choice([60, 61.1]),
        "replications": 3,
        "seed": rng.randrange(99),
    }


def busy_keys(rng):
    """Times are sometimes a few ticks, so that many hops share an instant."""
    unit = rng.choice([1, 8 / Scenario(devices=1, defaults={"attack_duration": 1}).ticks_per_unit])
    graph = nx.barabasi_albert_graph(rng.choice([5, 80]), rng.choice([1, 3]), seed=rng)
    for ends in rng.sample(list(graph.edges), rng.choice([0, 4])):
        graph.edges[ends]["hop_rate"] = rng.choice([0, 0.1, 9]) / unit
    interval = rng.choice([unit, {"exponential": {"mean": unit}}])
    return {
        "network": {"graph": graph, "hop_rate": rng.choice([0.02, 0.5, 3]) / unit},
        "defaults": {
            "scan_interval": interval,
            "attack_wait": {"exponential": {"mean": 4 * unit}},
            "attack_duration": unit / 4,
            "scan_downtime": rng.choice([0, unit / 4]),
            "detection": rng.choice([1, 0.3]),
        },
        "entry": rng.choice([None, {"devices": ["0", "1"]}]),
        "attacker": {"sees": rng.choice(["evictions", "nothing"])},
        "warmup": rng.choice([0, 3 * unit]),
        "horizon": 15 * unit,
        "replications": 2,
        "seed": rng.randrange(99),
    }


@pytest.mark.parametrize(("make", "count"), [(random_keys, 40), (busy_keys, 25)])
def test_the_engines_agree_with_no_events_kept(make, count):
    rng = random.Random(0)
    for _ in range(count):
        scenario = Scenario(**(keys := make(rng)))
        fast, live = (run(scenario, engine, max_events=0) for engine in ("compiled", "simpy"))
        assert fast.counts == live.counts, keys
        assert fast.outcomes.equals(live.outcomes) and fast.devices.equals(live.devices), keys
