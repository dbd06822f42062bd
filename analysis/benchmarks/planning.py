"""How the time that `plan` takes grows with the fleet."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import aptabm
from analysis.benchmarks.measure import Row, timed
from aptabm.theory.planning.exposure import Exposure
from aptabm.theory.planning.schedule import best_schedule
from aptabm.threads import one_blas_thread

SIZES = (1_000, 10_000, 100_000)


def fleet(devices: int) -> aptabm.Scenario:
    """Every device has its own data, so none can be planned together with another."""
    draws = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"node-{row}" for row in range(devices)],
            "type": draws.choice(["hot", "warm", "cold"], devices),
            "data": draws.lognormal(5, 1.5, devices),
        }
    )
    types = {
        "hot": {"attack_duration": {"exponential": {"mean": 1}}},
        "warm": {"attack_duration": {"lognormal": {"median": 3, "sigma": 1}}, "detection": 0.8},
        "cold": {"attack_duration": 10},
    }
    return aptabm.Scenario(devices=frame, types=types)


def study(scenario: aptabm.Scenario) -> float:
    """The plan, its curve, the other attack speeds and the simulations. Returns the gap."""
    return aptabm.plan(scenario, f"{len(scenario.fleet)}/week", "30d").gap


@one_blas_thread()  # as in `plan`
def optimiser(scenario: aptabm.Scenario) -> float:
    devices = scenario.fleet
    found = best_schedule(Exposure.of(devices), devices.data, len(devices) / 7, 1 / 30)
    return found.risk - found.lower


def network(devices: int) -> aptabm.Scenario:
    """Breaches come rarely to any device, and spread."""
    defaults = {"scan_interval": 7, "attack_wait": {"exponential": {"mean": 1000}}}
    links = {"generator": "barabasi_albert", "m": 2, "hop_rate": 0.05}
    return fleet(devices).replace(horizon=365, defaults=defaults, network=links)


def linked_rows() -> Iterator[Row]:
    pace = 0.0
    for devices in SIZES[:2]:
        seconds, found = timed(partial(aptabm.plan, network(devices)), repeats=1)
        pace = pace or seconds / devices
        yield Row(
            f"plan, by simulation: time per device, at {devices:,} linked devices",
            f"{seconds:.2f} s, from {found.current_data_at_risk:.1%} to {found.data_at_risk:.1%}",
            f"{pace * devices:.2f} s at the pace of {SIZES[0]:,}",
            seconds / devices / pace,
        )


def rows() -> list[Row]:
    study(fleet(30))  # loads the compiled engine
    fleets, found = [fleet(devices) for devices in SIZES], []
    for name, work in ("plan's optimiser", optimiser), ("plan, with its simulations", study):
        pace = 0.0
        for devices, scenario in zip(SIZES, fleets, strict=True):
            seconds, gap = timed(partial(work, scenario), repeats=1)
            pace = pace or seconds / devices
            found.append(
                Row(
                    f"{name}: time per device, at {devices:,} distinct devices",
                    f"{seconds:.2f} s, within {gap:.0e} of the optimum",
                    f"{pace * devices:.2f} s at the pace of {SIZES[0]:,}",
                    seconds / devices / pace,
                )
            )
    return [*found, *linked_rows()]
