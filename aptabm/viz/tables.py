"""A run's tables, worded for the report and the terminal."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from aptabm.arrays import Floats
from aptabm.errors import counted
from aptabm.results.rounds import RoundHistory
from aptabm.results.statistics import Estimate
from aptabm.scenario.scenario import Scenario
from aptabm.viz import wording
from aptabm.viz.wording import MOST_ROWS, duration_words, share_words


def exposed_table(
    scenario: Scenario, columns: Mapping[str, Floats], most: int = 10
) -> pd.DataFrame:
    """The devices that carry the most risk. `columns` are a result's, by device."""
    fleet, shares = scenario.fleet, columns["time_compromised"]
    at_risk = fleet.data * shares
    rows = np.lexsort((-shares, -at_risk))[:most]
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


def assets_table(scenario: Scenario, estimates: Mapping[str, Estimate]) -> pd.DataFrame:
    def figures(metric: str) -> list[str]:
        found = (estimates[f"{asset.id}.{metric}"] for asset in scenario.assets)
        return [wording.interval_words(each.mean or 0, each.ci_low, each.ci_high) for each in found]

    columns = {
        "Asset": [asset.id for asset in scenario.assets],
        "Falls with": [
            f"{asset.needs:,} of {counted(len(asset.devices), 'device')}"
            for asset in scenario.assets
        ],
    }
    if not scenario.settling_time:  # in the long run, every asset that can fall does
        columns["Chance that it falls"] = figures("chance_held")
    return pd.DataFrame(columns | {"Time held": figures("time_held")})


def script_table(scenario: Scenario) -> pd.DataFrame:
    rows = [
        (
            wording.moment_words(step.at, scenario),
            wording.step_words(step, scenario),
            wording.device_words(scenario, step.devices),
        )
        for step in scenario.script[:MOST_ROWS]
    ]
    return pd.DataFrame(rows, columns=["At", "Step", "On"])


def rounds_table(scenario: Scenario, rounds: RoundHistory) -> pd.DataFrame:
    """A row per device: each side's mean CPUs, and the rounds in which it had more."""
    ours, theirs = rounds.defender, rounds.attacker
    verb = "wins" if scenario.is_contest else "has more"
    return pd.DataFrame(
        {
            "Device": scenario.fleet.name,
            "Defender's mean CPUs": ours.mean(axis=0),
            "Attacker's mean CPUs": theirs.mean(axis=0),
            f"Rounds that the defender {verb}": (ours > theirs).sum(axis=0),
            "Ties": (ours == theirs).sum(axis=0),
            f"Rounds that the attacker {verb}": (ours < theirs).sum(axis=0),
        }
    )
