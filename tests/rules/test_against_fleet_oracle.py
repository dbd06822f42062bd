"""Pools, calendars, tracing and hops, against a separate simulator."""

import random
from collections import Counter

import networkx as nx
import pytest

import aptabm
from tests.rules.fleet_oracle import simulate

HORIZON = 150


def random_fields(rng):
    return {
        "scan_interval": rng.randint(1, 12),
        "scan_at": rng.choice([None, None, rng.randrange(1, 24)]),
        "scan_duration": rng.randint(1, 3),
        "attack_wait": rng.randint(0, 20),
        "attack_duration": rng.randint(0, 8),
        "detection": rng.choice([0, 1, 1, 1, 1]),
        "early_detection": rng.choice([0, 1]),
        "scan_downtime": rng.choice([0, 0, 2]),
        "restore_downtime": rng.randint(1, 5),
    }


def random_pool(rng):
    first, length = rng.randrange(24), rng.randint(4, 23)
    return rng.choice([None, *2 * [{"count": rng.randint(1, 3), "first": first, "length": length}]])


def written(fields):
    left_out = "scan_at" if fields["scan_at"] is None else "scan_interval"
    fields = fields | {"scan_at": f"{fields['scan_at']}:00"}
    return {key: value for key, value in fields.items() if key != left_out}


def both_forms(pool, **more):
    if not pool:
        return None, None
    first, end, shared = pool["first"], pool["first"] + pool["length"], {"count": pool["count"]}
    hours = (
        {"hours": f"{first:02}:00-{end % 24:02}:00"},
        {"open": [n % 24 for n in range(first, end)]},
    )
    return [shared | more | each for each in hours]


def test_events_and_time_held_match_a_simulation_by_the_hour():
    rng, seen = random.Random(0), Counter()
    for _ in range(60):
        graph = nx.gnm_random_graph(6, rng.randint(3, 8), seed=rng)
        fields, traces = [random_fields(rng) for _ in graph], rng.random() < 0.5
        scanners = both_forms(random_pool(rng))
        responders = both_forms(random_pool(rng), isolate=rng.random() < 0.5)
        keys = {
            "time_unit": "1h",
            "devices": [{"id": str(row), **written(each)} for row, each in enumerate(fields)],
            "network": {"graph": graph, "hop_rate": rng.choice([0, 0.1])},
            "scanners": scanners[0],
            "responders": responders[0],
            "defender": {"strategy": "tracing" if traces else "scheduled", "phase": "zero"},
        }
        result = aptabm.run(aptabm.Scenario(**keys, horizon=HORIZON, replications=1))
        events = result.events[result.events["time"] < HORIZON]
        hops = events[events["event"] == "hop"]
        hops = list(
            zip(hops["time"], map(int, hops["source"]), map(int, hops["device"]), strict=True)
        )
        expected, held = simulate(fields, graph, scanners[1], responders[1], traces, hops, HORIZON)

        for row in graph:
            ours = events[events["device"] == str(row)]
            theirs = [each for each in expected[row] if scanners[1] or each[1] != "due"]
            assert list(zip(ours["time"], ours["event"], strict=True)) == theirs, (row, keys)
        assert (result.devices["time_compromised"] * HORIZON).tolist() == pytest.approx(held), keys
        seen.update(events["event"])
    assert min(seen[kind] for kind in ("due", "respond", "hop")) > 100
