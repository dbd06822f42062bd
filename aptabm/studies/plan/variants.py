"""The scenarios that a plan weighs: the user's own, with one thing changed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.scenario.distributions import Distribution, Distributions
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.syntax.notation import write_distribution
from aptabm.studies.choices import overrides_with
from aptabm.theory.distributions.laws import Law
from aptabm.theory.planning.meanfield import Cut


def scheduled(scenario: Scenario, intervals: Floats, phase: Any) -> Scenario:
    """With a defender that scans at these intervals."""
    fields: dict[str, Any] = {"scan_interval": intervals.tolist()}
    if scenario.fleet.scan_at.any():  # one under `overrides` would outlast the interval
        fields["scan_at"] = ["never"] * len(intervals)
    if not scenario.attacker.traits.scheduled:
        # Its choice of waits hangs on `max_interval`, which by default follows `scan_interval`.
        fields["max_interval"] = scenario.fleet.max_interval.tolist()
    kept = ["alpha", "weighting", "grid"] if scenario.attacker.traits.equilibrium else []
    defender = {
        k: getattr(scenario.defender, k) for k in kept if f"defender.{k}" in scenario.written
    }
    defender |= {"strategy": "tracing"} if scenario.defender.traits.traces else {}
    defender |= {"phase": phase} if phase else {}
    return scenario.replace(overrides=overrides_with(scenario, fields), defender=defender or None)


def ends_of(scenario: Scenario, cut: Cut) -> list[list[str]]:
    """The ids at the ends of these links."""
    links = scenario.links.take(np.array(cut, int))
    return scenario.fleet.id[np.column_stack([links.source, links.target])].tolist()


def with_cuts(scenario: Scenario, cut: Cut) -> Scenario:
    """With a script that closes these links at the start, and again whenever it changes one."""
    if not cut:
        return scenario
    opening = {s.at for s in scenario.script if s.links is not None and np.isin(cut, s.links).any()}
    closing = {"links": ends_of(scenario, cut), "set": {"hop_rate": 0}}
    steps = [{"at": at} | closing for at in sorted({0, *opening})]
    return scenario.replace(script=scenario.written_script + steps)


def against_worst_case(scenario: Scenario) -> Scenario:
    """With an attacker who strikes right after each scan, wherever it attacks at all."""
    follows_waits = scenario.attacker.traits.scheduled

    def at_once(wait: Distribution) -> Distribution:
        is_never = follows_waits and wait == Distribution.fixed(np.inf)
        return wait if is_never else Distribution.fixed(0)

    attacker = {"strategy": "targeted"} if scenario.attacker.traits.aims else {}
    attacker["sees"] = "every_scan"
    return _changed(scenario.replace(attacker=attacker), "attack_wait", at_once)


def at_speed(scenario: Scenario, speed: float) -> Scenario:
    """With every attack this many times as fast."""

    def hurried(duration: Distribution) -> Distribution:
        if duration.values:
            return replace(duration, values=tuple(value / speed for value in duration.values))
        law = Law.of(Distributions.of([duration])).scaled(np.array([1 / speed]))
        return replace(duration, first=float(law.first[0]), second=float(law.second[0]))

    return _changed(scenario, "attack_duration", hurried)


def _changed(
    scenario: Scenario, field: str, change: Callable[[Distribution], Distribution]
) -> Scenario:
    """With `change` made to a field of every device, and wherever the script sets it."""
    column = getattr(scenario.fleet, field)
    old = [column[row] for row in range(len(column))]
    new = {each: scenario.read_once(write_distribution(change(each))) for each in set(old)}
    settings = {
        f"script.{step.position}.set.{field}": write_distribution(change(value))
        for step in scenario.script
        if isinstance(value := step.set.get(field), Distribution)
    }
    overrides = overrides_with(scenario, {field: [new[each] for each in old]})
    return scenario.with_settings({"overrides": overrides, **settings})
