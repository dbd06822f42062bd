"""Gives a stored scenario the settings that it ran under, where the defaults have since changed."""

from typing import Any

import numpy as np

from aptabm.arrays import Flags, Ints
from aptabm.scenario.resolved import EVERY_SCAN, EVICTIONS, LAST_SCAN, PHASES, SIGHTS
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.sizing.timescales import TimeScales


def from_format_1(scenario: Scenario) -> Scenario:
    """Write out what format 1 left to its defaults, wherever today's would differ."""
    settings: dict[str, Any] = {}
    if scenario.duration("1d") != 1:
        if scenario.left_to_default("scan_interval").any() and not scenario.is_contest:
            settings["defaults.scan_interval"] = 1
        if scenario.blotto and "blotto.round" not in scenario.written:
            settings["blotto.round"] = 1
    scenario = scenario.with_settings(settings) if settings else scenario
    if scenario.is_contest:
        return scenario
    scenario, fleet = _with_floor(scenario), scenario.fleet

    settings, sees = {}, scenario.conditions.sees
    if scenario.attacker.sees is None and (sees == EVICTIONS).all():
        waits = TimeScales(fleet, scenario.script).most("attack_wait", "longest")
        outlasts = waits > scenario.fleet.max_interval * (1 + 1e-14)
        settings["attacker.sees"] = _by_device(
            scenario, np.where(outlasts, EVICTIONS, EVERY_SCAN), SIGHTS
        )
    is_random = scenario.conditions.linked | (sees >= LAST_SCAN)
    if (
        scenario.defender.phase is None
        and (is_random != scenario.conditions.defender_random_phase).any()
    ):
        settings["defender.phase"] = _by_device(scenario, is_random, PHASES)
    return scenario.with_settings(settings) if settings else scenario


def _with_floor(scenario: Scenario) -> Scenario:
    """The default `max_interval` was at least one time unit."""
    fleet, overrides = scenario.fleet, scenario.overrides
    is_low = (fleet.max_interval < 1) | (fleet.scan_interval.longest == 0)
    is_low &= scenario.left_to_default("max_interval") & (fleet.max_interval != 1)
    if not is_low.any():
        return scenario
    if is_low.all():
        return scenario.with_settings({"defaults.max_interval": 1})
    for device in fleet.id[is_low].tolist():
        overrides.setdefault(device, {})["max_interval"] = 1
    return scenario.replace(overrides=overrides)


def _by_device(scenario: Scenario, chosen: Ints | Flags, choices: tuple[str, ...]) -> Any:
    lists = {choices[int(each)]: scenario.fleet.id[chosen == each].tolist() for each in set(chosen)}
    return dict(sorted(lists.items())) if len(lists) > 1 else next(iter(lists))
