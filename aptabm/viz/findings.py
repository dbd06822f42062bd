"""A run's outcome in plain words and small tables, for the report and for notebooks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import counted
from aptabm.results.statistics import Estimate
from aptabm.scenario.scenario import Scenario
from aptabm.viz.wording import duration_words, one_line, share_words

if TYPE_CHECKING:
    import pandas as pd

Estimates = Mapping[str, Estimate]


def finding(scenario: Scenario, estimates: Estimates) -> str:
    span = duration_words(scenario.horizon - scenario.warmup, scenario.time_unit)
    if scenario.warmup < scenario.settling_time:
        start = duration_words(scenario.warmup, scenario.time_unit)
        span += f" that begin after {start}, which may be too soon for the long run"
    headline, whole = _headline(estimates)
    if not headline.mean and headline.ci_high:
        most = share_words(headline.ci_high)
        return (
            f"Over {span}, no replication saw the attacker hold any {whole}, but on average it "
            f"may hold up to {most}."
        )
    if not headline.mean:
        return f"Over {span}, the attacker held none of the {whole}."
    return f"Over {span}, the attacker held {share_words(headline.mean)} of the {whole} on average."


def details(
    scenario: Scenario, estimates: Estimates, shares: Floats, replications: int
) -> list[str]:
    """How sure the finding is, how long breaches last and which device is held the most."""
    mean, _, ci_low, ci_high, theory = _headline(estimates)[0]
    if mean is None or ci_low is None or ci_high is None:
        sentences = ["This is a single replication, so it has no confidence interval."]
    else:
        low, high = share_words(ci_low), share_words(ci_high)
        reach = f"{low} to {high}"
        runs = counted(replications, "replication")
        if low == high:
            reach = f"± {100 * (ci_high - mean):.2g} percentage points"
        sentences = [f"The 95% confidence interval from {runs} is {reach}."]
        if ci_low == ci_high:
            sentences = ["Chance plays no part in that."]
    if theory is not None:
        sentences.append(f"Theory gives {share_words(theory)} in the long run.")
    if (dwell := estimates["dwell_time"].mean) is not None:
        sentences.append(f"A breach lasted {duration_words(dwell, scenario.time_unit)} on average.")
    if len(shares) > 1 and shares.max() > 0:
        sentences.append(
            f"The most exposed of the {len(shares):,} devices is "
            f"{one_line(scenario.fleet.name[shares.argmax()], 80)}, "
            f"held {share_words(shares.max())} of the time."
        )
    return sentences


def provenance(scenario: Scenario, replications: int, engine: str) -> str:
    horizon, warmup, unit = (
        duration_words(time, scenario.time_unit) for time in (scenario.horizon, scenario.warmup, 1)
    )
    return (
        f"{counted(replications, 'replication')} of {horizon}"
        f"{f', less a warm-up of {warmup}' if scenario.warmup else ''}, with seed {scenario.seed}, "
        f"on the {engine} engine. The time unit is {unit}."
    )


def exposed_table(
    scenario: Scenario, columns: Mapping[str, Floats], most: int = 10
) -> pd.DataFrame:
    """The devices that are held the most. `columns` are a result's, by device."""
    import pandas as pd

    fleet, shares = scenario.fleet, columns["time_compromised"]
    rows = (-shares).argsort(kind="stable")[:most]
    at_risk = fleet.data * shares
    intervals = None  # a contest has no scans
    if "mean_interval" in columns:
        intervals = [
            "no scans" if np.isnan(mean) else duration_words(mean, scenario.time_unit)
            for mean in columns["mean_interval"][rows]
        ]
    return pd.DataFrame(
        {
            "Device": fleet.name[rows],
            "Type": [kind or None for kind in fleet.type[rows]],
            "Data": fleet.data[rows],
            "Mean interval": intervals,
            "Time held": [share_words(share) for share in shares[rows]],
            "Part of all data at risk": [
                share_words(part) for part in at_risk[rows] / (at_risk.sum() or 1)
            ],
        }
    ).dropna(axis="columns", how="all")


def _headline(estimates: Estimates) -> tuple[Estimate, str]:
    """The metric to lead with, and what it is a share of. A fleet may have no data at all."""
    if estimates["data_at_risk"].mean is not None:
        return estimates["data_at_risk"], "data"
    return estimates["time_compromised"], "devices"
