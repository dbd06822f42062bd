"""The metrics: from devices' tallies to per-device values, and from their sums to the fleet's."""

from typing import Any

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.scenario.scenario import Scenario

METRICS = {
    "attack_rate": "share of a scan cycle for which the attacker holds the device",
    "time_compromised": "share of time for which the attacker holds the device",
    "data_at_risk": "share of time held, weighted by data",
    "time_offline": "share of time offline for scans and restores",
    "defender_utility": "the defender's utility per cycle or round",
    "attacker_utility": "the attacker's utility per cycle or round",
    "defender_benefit": "data kept less the price of scans, per time unit",
    "attacker_benefit": "data held less the price of launches, per time unit",
    "dwell_time": "time held per breach",
    "protection_level": "data won less data lost, as a share, per Blotto round",
}
DEFENDER_GAINS = ("protection_level", "defender_utility", "defender_benefit")  # higher is better
COUNTS = ("scans", "launches", "breaches", "hops")


def device_metrics(scenario: Scenario, rows: Ints, tallies: Any) -> dict[str, Floats]:
    """Replications × devices for each metric that applies; NaN where it is undefined."""
    fleet, unit = scenario.fleet, float(scenario.ticks_per_unit)
    span = scenario.ticks(scenario.horizon) - scenario.ticks(scenario.warmup)
    data, held = fleet.data[rows], tallies["ticks_held"] / span
    with np.errstate(invalid="ignore", divide="ignore"):
        if _is_contest(scenario):
            utility = data * tallies["margin"] / tallies["rounds"]
            return {
                "attack_rate": held,
                "time_compromised": held,
                "defender_utility": utility,
                "attacker_utility": 0.0 - utility,
            }
        cycles, takeovers = tallies["cycles"].copy(), tallies["breaches"] + tallies["hops"]
        loss, offline = tallies["loss"] / cycles, tallies["ticks_offline"] / span
        interval = tallies["cycle_ticks"] / cycles / unit
        cost = fleet.attack_cost[rows] * tallies["cycle_launches"] / cycles
        scan_rate, launch_rate = tallies["scans"] * unit / span, tallies["launches"] * unit / span
        return {
            "attack_rate": np.where(cycles > 0, loss, held),
            "time_compromised": held,
            "time_offline": offline,
            "defender_utility": 1 - loss + fleet.interval_gain[rows] * interval,
            "attacker_utility": loss - 1 - cost,
            "defender_benefit": data * (1 - held - offline) - fleet.scan_price[rows] * scan_rate,
            "attacker_benefit": data * held - fleet.launch_price[rows] * launch_rate,
            "dwell_time": np.where(takeovers > 0, tallies["ticks_held"] / takeovers / unit, np.nan),
            "mean_interval": interval,
        }


def fleet_terms(
    scenario: Scenario, rows: Ints, tallies: Any, metrics: dict[str, Floats]
) -> dict[str, Floats]:
    """What each device adds to the sums from which `fleet_metrics` works."""
    scored = ~np.isnan(metrics["defender_utility"])
    terms = {name: values for name, values in metrics.items() if name in METRICS}
    terms.pop("dwell_time", None)
    for name in ("defender_utility", "attacker_utility"):
        terms[name] = np.where(scored, terms[name], 0.0)
    terms["data_at_risk"] = scenario.fleet.data[rows] * metrics["time_compromised"]
    terms["scored"] = scored.astype(float)
    terms["takeovers"] = (tallies["breaches"] + tallies["hops"]).astype(float)
    return terms


def fleet_metrics(scenario: Scenario, sums: dict[str, Floats]) -> dict[str, Floats]:
    """One value per replication for each metric that applies; NaN where it is undefined."""
    devices, data = len(scenario.fleet), scenario.fleet.data.sum() or np.nan
    metrics = {name: sums[name] for name in METRICS if name in sums}
    for name in metrics.keys() & {"attack_rate", "time_compromised", "time_offline"}:
        metrics[name] = sums[name] / devices
    for name in ("defender_utility", "attacker_utility"):
        metrics[name] = np.where(sums["scored"] > 0, sums[name], np.nan)
    metrics["data_at_risk"] = sums["data_at_risk"] / data
    if _is_contest(scenario):
        metrics["protection_level"] = metrics["defender_utility"] / data
    else:
        held = sums["time_compromised"] * (scenario.horizon - scenario.warmup)
        metrics["dwell_time"] = held / np.where(sums["takeovers"] > 0, sums["takeovers"], np.nan)
    return metrics


def _is_contest(scenario: Scenario) -> bool:
    return scenario.blotto is not None and scenario.blotto.mode == "contest"
