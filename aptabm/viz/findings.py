"""A run's outcome in plain words and small tables, for the report and for notebooks."""

from __future__ import annotations

import pandas as pd

from aptabm.scenario.scenario import Scenario
from aptabm.viz.wording import count_words, duration_words, number_words, one_line, share_words

_MOST_EXPOSED = 10
_MEANINGS = {
    "attack_rate": "Share of a scan cycle for which the attacker holds the device",
    "time_compromised": "Share of time for which a device is held",
    "data_at_risk": "Share of the data that is held at an average moment",
    "time_offline": "Share of time for which a device is offline",
    "defender_utility": "The defender's payoff, summed over devices",
    "attacker_utility": "The attacker's payoff, summed over devices",
    "defender_benefit": "Data kept, less the price of scans",
    "attacker_benefit": "Data held, less the price of launches",
    "dwell_time": "Time held per breach, in time units",
    "protection_level": "Share of data won less share lost, per Blotto round",
}


def finding(scenario: Scenario, metrics: pd.DataFrame) -> str:
    span = duration_words(scenario.horizon - scenario.warmup, scenario.time_unit)
    metric, whole = _headline(metrics)
    share = metrics.at[metric, "mean"]
    if share == 0:
        return f"Over {span}, the attacker held none of the {whole}."
    return f"Over {span}, the attacker held {share_words(share)} of the {whole} on average."


def details(
    scenario: Scenario, metrics: pd.DataFrame, devices: pd.DataFrame, replications: int
) -> list[str]:
    """How sure the finding is, how long breaches last and where the risk is greatest."""
    row = metrics.loc[_headline(metrics)[0]]
    if pd.isna(row["ci_low"]):
        sentences = ["This is a single replication, so it has no confidence interval."]
    else:
        low, high = share_words(max(row["ci_low"], 0)), share_words(min(row["ci_high"], 1))
        runs = count_words(replications, "replication")
        reach = f"{low} to {high}"
        if low == high:
            reach = f"± {100 * (row['ci_high'] - row['mean']):.2g} percentage points"
        sentences = [f"The 95% confidence interval from {runs} is {reach}."]
    if pd.notna(row["theory"]):
        sentences.append(f"Theory gives {share_words(row['theory'])} in the long run.")
    if "dwell_time" in metrics.index:
        dwell = duration_words(metrics.at["dwell_time", "mean"], scenario.time_unit)
        sentences.append(f"A breach lasted {dwell} on average.")
    shares = devices["time_compromised"].to_numpy()
    if len(shares) > 1 and shares.max() > 0:
        sentences.append(
            f"The most exposed of the {len(shares):,} devices is "
            f"{one_line(scenario.fleet.name[shares.argmax()], 80)}, "
            f"held {share_words(shares.max())} of the time."
        )
    return sentences


def metric_table(metrics: pd.DataFrame) -> pd.DataFrame:
    intervals = [
        f"{number_words(low)} to {number_words(high)}" if pd.notna(low) else None
        for low, high in zip(metrics["ci_low"], metrics["ci_high"], strict=True)
    ]
    table = {
        "Metric": metrics.index,
        "Simulated": metrics["mean"].to_numpy(),
        "95% interval": intervals,
        "Theory": metrics["theory"].to_numpy(),
        "Meaning": [_MEANINGS.get(name) for name in metrics.index],
    }
    return pd.DataFrame(table).dropna(axis="columns", how="all")


def exposed_table(scenario: Scenario, devices: pd.DataFrame) -> pd.DataFrame:
    fleet, shares = scenario.fleet, devices["time_compromised"].to_numpy()
    rows = (-shares).argsort(kind="stable")[:_MOST_EXPOSED]
    at_risk = fleet.data * shares
    table = {
        "Device": fleet.name[rows],
        "Type": [kind or None for kind in fleet.type[rows]],
        "Data": fleet.data[rows],
        "Time held": [share_words(share) for share in shares[rows]],
        "Part of all data at risk": [
            share_words(part) for part in at_risk[rows] / (at_risk.sum() or 1)
        ],
    }
    return pd.DataFrame(table).dropna(axis="columns", how="all")


def _headline(metrics: pd.DataFrame) -> tuple[str, str]:
    """The metric to lead with, and what it is a share of. A fleet may have no data at all."""
    if "data_at_risk" in metrics.index:
        return "data_at_risk", "data"
    return "time_compromised", "devices"
