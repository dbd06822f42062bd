"""How often the 95% intervals hold the truth: `python -m analysis.coverage [SEEDS]`.

The truth is a closed form where the question is the long run, and otherwise a far larger run.
"""

import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

import aptabm
from aptabm.results.statistics import Estimate, student

METRICS = ("data_at_risk", "attack_rate", "dwell_time", "defender_benefit")


def lognormal(median: float, sigma: float = 1) -> dict[str, Any]:
    return {"lognormal": {"median": median, "sigma": sigma}}


def exponential(mean: float) -> dict[str, Any]:
    return {"exponential": {"mean": mean}}


def one(horizon: float | None, devices: Any = 1, **fields: Any) -> dict[str, Any]:
    return {"devices": devices, "defaults": fields, "horizon": horizon}


def behind_a_gateway(
    horizon: float, rate: float, stores: int = 8, **gateway: Any
) -> dict[str, Any]:
    devices = [{"id": "gateway", "data": 0.1, **gateway}, {"id": "store", "count": stores}]
    links = [[f"store-{a}", f"store-{b}"] for a in range(1, stores + 1) for b in range(1, a)]
    quiet = {"attack_wait": "never", "attack_duration": "never", "scan_interval": 7}
    network = {"edges": [["gateway", "store-1"], *links], "hop_rate": rate}
    return one(horizon, devices, **quiet) | {"network": network}


def entered_at_first(devices: int, wait: float, network: dict[str, Any]) -> dict[str, Any]:
    """Weekly scans for half a year, on a network that only its first device lets an attack into."""
    fields = {"attack_wait": exponential(wait), "attack_duration": 0, "scan_interval": 7}
    return one(182, devices, **fields) | {"entry": ["device-1"], "network": network}


TREE = [[f"device-{child // 2}", f"device-{child}"] for child in range(2, 32)]
HUBS = {"generator": "barabasi_albert", "m": 2, "seed": 0}
VAULT = {"id": "vault", "data": 1e5, "attack_duration": lognormal(30)}
ORDINARY = {
    "one ordinary device": one(100, attack_duration=exponential(1)),
    "quick attacks": one(100, 5, attack_duration=lognormal(0.02)),
    "missed scans, no horizon": one(None, 20, attack_duration=exponential(1), detection=0.1),
    "random intervals, no horizon": one(
        None, 50, attack_duration=exponential(1), scan_interval=exponential(1)
    ),
    "many devices that rarely fall": one(30, 300, attack_duration=lognormal(10)),
    "steady spread": one(100, 20, attack_duration=exponential(3))
    | {"network": {"generator": "barabasi_albert", "m": 2, "hop_rate": 0.5, "seed": 0}},
}
HARD = {
    "rare breach": one(100, attack_duration=lognormal(30)),
    "a large device that rarely falls": one(
        30, [VAULT, {"id": "web"}], attack_duration=exponential(1)
    ),
    "an attack that rarely fails": one(
        30, attack_duration={"discrete": {"values": [0.1, "never"], "probs": [0.998, 0.002]}}
    ),
    "heavy-tailed intervals": one(365, attack_duration=lognormal(5), scan_interval=lognormal(1, 2)),
    "a rare long gap between scans": one(
        100,
        attack_duration=exponential(5),
        scan_interval={"discrete": {"values": [1, 200], "probs": [0.9997, 0.0003]}},
    ),
    "a scan that rarely misses": one(30, attack_duration=0.5, detection=0.998, early_detection=1),
    "heavy-tailed waits": one(100, attack_duration=0.1, attack_wait=lognormal(0.5, 2.5)),
    "two cycles": one(2, attack_duration=exponential(2)),
    "scans that nearly always miss": one(60, attack_duration=lognormal(3), detection=0.02)
    | {"overrides": {"device-1": {"early_detection": 0.5}}},
    "rare outbreak": behind_a_gateway(
        365, 0.3, attack_wait=exponential(5000), attack_duration=0, scan_interval=3
    ),
    "frequent breaches, rare outbreak": behind_a_gateway(
        100, 0.2, attack_wait=0, attack_duration=0.995, scan_interval=1
    ),
    "spread near its threshold": behind_a_gateway(
        200, 0.045, attack_wait=exponential(20), attack_duration=0
    ),
    "an outbreak that rarely dies out": behind_a_gateway(100, 1)
    | {"script": [{"at": 0, "devices": ["gateway"], "do": "breach"}]},
}
# Linked fleets on which every outbreak dies out soon.
PASSING = {
    "a star": entered_at_first(40, 2000, {"generator": "star", "hop_rate": 0.02}),
    "hubs, well below the threshold": entered_at_first(60, 2000, HUBS | {"hop_rate": 0.02}),
    "hubs, just below the threshold": entered_at_first(60, 2000, HUBS | {"hop_rate": 0.035}),
    "a one-way tree": entered_at_first(31, 2000, {"edges": TREE, "directed": True, "hop_rate": 1}),
    "a pair": entered_at_first(2, 2000, {"generator": "path", "hop_rate": 0.4}),
    "a weak link to a hub": entered_at_first(
        31,
        20,
        {
            "edges": [["device-1", "device-2", 0.002]]
            + [["device-2", f"device-{leaf}", 2] for leaf in range(3, 32)],
            "directed": True,
        },
    ),
    "an attacker who aims": entered_at_first(20, 2000, HUBS) | {"attacker": "targeted"},
}


@cache
def truth(scenario: aptabm.Scenario, events: float) -> dict[str, float]:
    if scenario.settling_time:
        return dict(aptabm.run(scenario.replace(replications=2)).metrics["theory"].dropna())
    replications = int(events / (scenario.expected_events + 200))
    return dict(aptabm.run(scenario.replace(replications=replications, seed=10**9)).metrics["mean"])


def trials(scenario: aptabm.Scenario, mode: Any, seeds: int, scale: float) -> Iterator[Any]:
    """Each seed's estimates by metric. `mode` is a number of replications, or another way."""
    for seed in range(seeds):
        each = scenario.replace(seed=seed, replications=mode if isinstance(mode, int) else None)
        if mode == "compare":
            rivals = ["scheduled", {"strategy": "scheduled", "phase": other_phase(scenario)}]
            table = aptabm.compare(each.replace(replications=20), defenders=rivals).differences
            rows = table.set_index("metric")[list(Estimate._fields[:4])].iterrows()
            yield {name: Estimate(*row) for name, row in rows}
        else:
            yield aptabm.run(each, precision=scale / 3 if mode == "precision" else None).estimates


def other_phase(scenario: aptabm.Scenario) -> str:
    return "zero" if scenario.conditions.defender_random_phase.any() else "random"


def measure(
    scenario: aptabm.Scenario, mode: Any, seeds: int, events: float = 2e8
) -> dict[str, float]:
    """Each metric's coverage, and as `widening` the mean width of the risk's over Student's."""
    true = truth(scenario, events)
    found = list(trials(scenario, mode, seeds, min(true["data_at_risk"], 0.1)))
    if mode == "compare":
        other = truth(scenario.replace(defender={"phase": other_phase(scenario)}), events)
        true = {name: other[name] - true[name] for name in true}
    shares = {}
    for name in METRICS:
        # A ratio has no interval, and claims nothing, before the first of what it counts.
        given = [each[name] for each in found if name in each and each[name].ci_low is not None]
        held = [each.ci_low - 1e-9 <= true[name] <= each.ci_high + 1e-9 for each in given]
        shares[name] = float(np.mean(held)) if held else np.nan
    if isinstance(mode, int):
        risks = [each["data_at_risk"] for each in found]
        ours = sum(each.ci_high - each.ci_low for each in risks)
        shares["widening"] = ours / sum(2 * student(mode) * each.stderr for each in risks) - 1
    return shares


def main(seeds: int = 300, *only: str) -> None:
    print(f"{'scenario':36}{'runs':>10}", *(f"{name:>17}" for name in (*METRICS, "widening")))
    for name, keys in (ORDINARY | HARD | PASSING).items():
        scenario = aptabm.Scenario(**keys)
        for mode in (10, 20, "default", "precision", "compare"):
            if not only or name in only or str(mode) in only:
                shares = measure(scenario, mode, int(seeds)).values()
                print(f"{name:36}{mode:>10}", *(f"{each:17.1%}" for each in shares), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])  # type: ignore[arg-type]
