"""Where an attacker who aims its launches can get to."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from aptabm.arrays import Flags
from aptabm.errors import Invalid, shown
from aptabm.scenario.resolved import Links
from aptabm.scenario.sizing.timescales import TimeScales

if TYPE_CHECKING:
    from aptabm.scenario.scenario import Scenario

_TARGETED_OFFSPRING = 0.8  # it aims once from each device that it takes, and not always in time


def _open_links(scenario: Scenario) -> Flags:
    """Those that it can follow at some time."""
    is_open = ~scenario.closed_links | (scenario.widest_links.hop_rate > 0)
    return is_open & scenario.attacker.traits.aims


def spreading_links(scenario: Scenario) -> Links:
    """`widest_links`, with aimed launches counted as hops. It sizes runs, and is never played."""
    links, fleet = scenario.widest_links, scenario.fleet
    if not (is_open := _open_links(scenario)).any():
        return links
    hold = TimeScales.of(scenario).hold
    hold = np.where(hold < np.inf, hold, fleet.max_interval)
    if scenario.attacker.traits.is_built_in:
        degree = np.bincount(links.take(is_open).both_ways()[0], minlength=len(fleet))
        hold = hold * degree / _TARGETED_OFFSPRING
    aims = is_open / np.where(is_open, np.maximum(hold[links.source], hold[links.target]), 1)
    return replace(links, hop_rate=links.hop_rate + aims)


def check_durations(scenario: Scenario) -> None:
    """Without `attack_duration`, a device outside `entry` would silently stop every launch."""
    if not (is_open := _open_links(scenario)).any():
        return
    lacking = scenario.left_to_default("attack_duration").copy()
    for step in scenario.script:
        lacking[step.devices] &= "attack_duration" not in step.set
    targets = scenario.links.take(is_open).both_ways()[1]
    if len(rows := targets[lacking[targets]]):
        raise Invalid(
            f"is required wherever this attacker can aim, and device "
            f"{shown(scenario.fleet.id[rows.min()])} has none. Write `never` if no attack on it "
            "can succeed.",
            "defaults",
            "attack_duration",
        )
