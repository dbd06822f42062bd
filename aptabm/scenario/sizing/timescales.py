"""How long things last on each device, roughly. It sizes runs and intervals, never a result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from aptabm.arrays import Flags, Floats
from aptabm.scenario.calendar import WEEK, Hours, scan_gaps
from aptabm.scenario.distributions import Distributions
from aptabm.scenario.resolved import Fleet, Links, ResolvedScenario, Step

_TARGETED_OFFSPRING = 0.8  # it aims once from each device that it takes, and not always in time


class TimeScales:
    """Each is the longest over the settings that the script gives a device.

    `played` replaces `scan_interval` or `attack_wait` where a strategy plays something else.
    """

    def __init__(self, fleet: Fleet, script: Sequence[Step], **played: Distributions) -> None:
        self.fleet, self._played = fleet, played
        self.queueing = self.responding = self.isolated = 0.0
        self._found: dict[tuple[str, str, np.ufunc], Any] = {}
        self._steps: dict[str, list[Step]] = {}
        for step in script:
            for field in step.set:
                self._steps.setdefault(field, []).append(step)

    @classmethod
    def of(cls, scenario: ResolvedScenario, **played: Distributions) -> TimeScales:
        """With the script's calendars, and the waits for scanners and responders."""
        week = 7 * scenario.day
        calendars = [
            replace(step, set={"scan_interval": scan_gaps(packed, scenario.day)})
            for step in scenario.script
            if (packed := step.set.get("scan_at"))
        ]
        scales = cls(scenario.fleet, [*scenario.script, *calendars], **played)
        if pool := scenario.scanners:  # at worst, behind every other device
            work = scales.most("scan_duration", "mean").sum() / pool.count
            scales.queueing = work / pool.share_open + week * _closure(pool.hours)
        if pool := scenario.responders:
            work = scales.most("restore_downtime", "mean").sum() / pool.count
            wait = work / pool.share_open + week * _closure(pool.hours)
            scales.responding, scales.isolated = (0.0, wait) if pool.isolate else (wait, 0.0)
        return scales

    def most(self, field: str, measure: str = "") -> Any:
        """A field's largest value on each device, or that of a `measure` of its distribution."""
        return self._over_script(field, measure, np.maximum)

    def least(self, field: str, measure: str = "") -> Any:
        return self._over_script(field, measure, np.minimum)

    @cached_property
    def cycle(self) -> Floats:
        """The scan cycle in which a random moment falls; 0 where there are no scans."""
        return self.most("scan_interval", "biased_mean") + self.pause

    @cached_property
    def pause(self) -> Floats:
        """From the end of one interval to the start of the next."""
        return (
            self.most("scan_downtime") + self.most("scan_duration", "biased_mean") + self.queueing
        )

    @cached_property
    def hold(self) -> Floats:
        """From a takeover to the scan that ends it; infinite where none need ever come."""
        return self._until_found(self.least("detection")) + self.responding

    @cached_property
    def restoring(self) -> Floats:
        """How long a device is offline once a breach is found."""
        return self.most("restore_downtime", "biased_mean") + self.isolated

    @cached_property
    def stopping(self) -> Floats:
        """The least chance that a scan stops an unfinished attack."""
        follows = np.where(self.fleet.early_follows, self.least("detection"), 1.0)
        return np.minimum(follows, self.least("early_detection"))

    @cached_property
    def attempt(self) -> Floats:
        """From a launch to the scan that would stop the attack."""
        return self._until_found(self.stopping)

    def _until_found(self, chance: Floats) -> Floats:
        gap = self.most("scan_interval", "mean") + self.pause
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(gap < np.inf, self.cycle + gap * (1 - chance) / chance, np.inf)

    def _over_script(self, field: str, measure: str, pick: np.ufunc) -> Any:
        column = self._played.get(field) or getattr(self.fleet, field)
        values: Any = getattr(column, measure) if measure else column
        if (key := (field, measure, pick)) in self._found:
            return self._found[key]
        if steps := self._steps.get(field):
            scripted: Any = [step.set[field] for step in steps]
            scripted = getattr(Distributions.of(scripted), measure) if measure else scripted
            values = values.copy()
            for step, value in zip(steps, scripted, strict=True):
                values[step.devices] = pick(values[step.devices], value)
            self._found[key] = values
        return values


def _closure(hours: Hours) -> float:
    """The mean length, in weeks, of the closed stretch in which a random moment falls."""
    opens = [first for first, _ in hours[1:]] + [hours[0][0] + WEEK]
    return sum((first - last) ** 2 for first, (_, last) in zip(opens, hours, strict=True)) / WEEK**2


def aimable_links(scenario: ResolvedScenario) -> Flags:
    """Those that an attacker who aims its launches can follow at some time."""
    return ~scenario.closed_links | (scenario.widest_links.hop_rate > 0)


def spreading(scenario: ResolvedScenario) -> tuple[Links, Flags]:
    """`widest_links` with aimed launches counted as hops, and the devices that those connect."""
    links, fleet, traits = scenario.widest_links, scenario.fleet, scenario.attacker.traits
    if not (traits.aims and (is_open := aimable_links(scenario)).any()):
        return links, scenario.conditions.linked
    hold = TimeScales.of(scenario).hold
    hold = np.where(hold < np.inf, hold, fleet.max_interval)
    if traits.is_built_in:
        degree = np.bincount(links.take(is_open).both_ways()[0], minlength=len(fleet))
        hold = hold * degree / _TARGETED_OFFSPRING
    aims = is_open / np.where(is_open, np.maximum(hold[links.source], hold[links.target]), 1)
    links = replace(links, hop_rate=links.hop_rate + aims)
    return links, np.isin(np.arange(len(fleet)), links.arcs()[:2])
