"""The engines beside their peers, in cycles per second of CPU time."""

from collections.abc import Callable, Iterator
from math import isclose
from typing import Any

import numpy as np

import aptabm
from analysis.benchmarks import workloads
from analysis.benchmarks.measure import Row, timed
from analysis.benchmarks.peers import with_cimba, with_lists, with_simpy
from analysis.benchmarks.workloads import Workload

VARIATIONS: dict[str, Callable[[float], dict[str, Any]]] = {
    "uniform durations": lambda z: {"attack_duration": {"uniform": {"low": 0, "high": 2 * z}}},
    "gamma durations": lambda z: {"attack_duration": {"gamma": {"shape": 2, "scale": z / 2}}},
    "Weibull durations": lambda z: {"attack_duration": {"weibull": {"shape": 1.5, "scale": z}}},
    "lognormal durations": lambda z: {"attack_duration": {"lognormal": {"median": z, "sigma": 1}}},
    "discrete durations": lambda z: {"attack_duration": {"levels": [0.1, 0.3, 0.3, 0.2, 0.1]}},
    "sampled durations": lambda z: {"attack_duration": {"samples": [n / 100 for n in range(100)]}},
    "imperfect scans": lambda z: {"detection": 0.7},
    "downtime": lambda z: {"scan_downtime": 0.02, "restore_downtime": 0.1},
}


class Backoff:
    def __init__(self, growth: float = 1.1) -> None:
        self.growth = growth

    def next_interval(self, seen: Any, draws: Any) -> float:
        if seen.breached:
            return max(seen.interval / 2, seen.max_interval / 20)
        return min(seen.interval * self.growth, seen.max_interval)


class Tracer:
    def next_interval(self, seen: Any, draws: Any) -> float:
        if seen.breached:
            for neighbour in seen.neighbours:
                seen.request_scan(neighbour)
        return draws.draw()


class Wary:
    def start(self, fleet: Any) -> None:
        self.alarms = np.zeros(len(fleet))

    def next_interval(self, seen: Any, draws: Any) -> float:
        self.alarms[seen.row] += seen.breached
        return draws.draw() / (1 + self.alarms[seen.row])


def rows() -> Iterator[Row]:
    fleet, network = workloads.fleet(), workloads.network()
    rate, share = _ours(fleet.scenario(20_000))
    cimba = _peer(fleet, 2000, with_cimba.fleet(fleet, 2000), share)
    yield _row("Fleet, compiled, against Cimba", rate, cimba)
    alone = _peer(fleet, 5000, with_cimba.lone_devices(fleet, 5000), share)
    yield _row("Fleet, compiled, against Cimba with each device alone in a trial", rate, alone)

    linked, share = _ours(network.scenario(4000))
    cimba = _peer(network, 1000, with_cimba.network(network, 1000), share)
    yield _row("Network, compiled, against Cimba", linked, cimba)

    live, share = _ours(fleet.scenario(300), engine="simpy")
    plain = _peer(fleet, 300, lambda: with_simpy.fleet(fleet, 300), share)
    yield _row("Fleet, SimPy engine, against plain SimPy", live, plain)
    seconds, result = timed(lambda: aptabm.Simulation(fleet.scenario(300)).run())
    whole = result.counts["scans"] / seconds
    yield _row("The same as one `Simulation`, which never splits the fleet", whole, plain)

    for name, fields in VARIATIONS.items():
        varied, _ = _ours(fleet.scenario(10_000, fields))
        yield _row(f"Fleet with {name}, against the fleet", varied, rate)
    recording, _ = _ours(fleet.scenario(2000), max_events=10**7)
    yield _row("Fleet keeping every event, against the fleet", recording, rate)
    yield _learning()
    yield from own_strategies(rate, linked)
    yield from real_fleets(rate, linked)


def own_strategies(on_fleet: float, on_network: float) -> Iterator[Row]:
    fleet, network = workloads.fleet(), workloads.network()
    own, _ = _ours(fleet.scenario(10_000).replace(defender=Backoff), engine="compiled")
    yield _row("Fleet with a user's Backoff, against the fleet", own, on_fleet)
    for strategy, horizon in (Tracer, 2000), (Wary, 300):  # Wary's scans grow ever more frequent
        own, _ = _ours(network.scenario(horizon).replace(defender=strategy), engine="compiled")
        work = f"Network with a user's {strategy.__name__}, against the network"
        yield _row(work, own, on_network)


def real_fleets(on_fleet: float, on_network: float) -> Iterator[Row]:
    network, rng = workloads.network(), np.random.default_rng(0)
    timed_scans = network.scenario(1000, lambda _: {"scan_duration": 0.01})
    members = (rng.choice(1000, 6, replace=False).astype(str).tolist() for _ in range(100))
    assets = [{"id": f"a{n}", "devices": each, "needs": 4} for n, each in enumerate(members)]
    for name, scenario in (
        ("20 scanners", timed_scans.replace(scanners=20)),
        ("100 assets", network.scenario(2000, assets=assets)),
        ("`tracing`", network.scenario(2000, defender="tracing")),
    ):
        yield _row(f"Network with {name}, against the network", _ours(scenario)[0], on_network)
    quiet = network.scenario(365, replications=200, entry={"devices": ["998", "999"]})
    quiet = quiet.with_settings({"network.hop_rate": 0.05})
    yield _row("Quiet network, against the fleet", _ours(quiet)[0], on_fleet)


def _ours(scenario: aptabm.Scenario, **options: Any) -> tuple[float, float]:
    aptabm.run(scenario.replace(horizon=1), **options)  # compiles
    seconds, result = timed(lambda: aptabm.run(scenario, **options))
    return result.counts["scans"] / seconds, result.estimates["time_compromised"].mean


def _peer(work: Workload, horizon: float, run: Callable[[], float], share: float) -> float:
    seconds, answer = timed(run)  # the best of three leaves out compilation
    # The peers do not count the hold that is open at the horizon: up to a cycle per device.
    assert isclose(answer, share, abs_tol=0.002 + 1 / horizon), (answer, share)
    return work.cycles(horizon) / seconds


def _learning() -> Row:
    runs, cycles, levels = 1000, 8000, [1 / 6] * 6
    scenario = aptabm.Scenario(
        devices=1,
        defaults={"attack_duration": {"levels": levels}, "attack_cost": 0.4, "interval_gain": 0.6},
        defender={"strategy": "q_learning"},
        attacker={"strategy": "subjective", "alpha": 0.8},
        horizon=cycles,
        replications=runs,
    )
    aptabm.run(scenario.replace(horizon=1))
    seconds, result = timed(lambda: aptabm.run(scenario))
    loop_seconds, curve = timed(
        lambda: with_lists.q_learning(runs, cycles, levels, 0.4, 0.6, 0.8), 1
    )
    ours = result.learning["defender_utility"][:cycles].mean()
    assert isclose(ours, sum(curve) / cycles, abs_tol=0.005), (ours, sum(curve) / cycles)
    rates = result.counts["scans"] / seconds, runs * cycles / loop_seconds
    return _row("1,000 runs of q_learning, against a loop over lists", *rates)


def _row(work: str, ours: float, theirs: float) -> Row:
    rates = (f"{float(f'{rate / 1e6:.3g}'):,g} M cycles/s" for rate in (ours, theirs))
    return Row(work, *rates, ours / theirs)
