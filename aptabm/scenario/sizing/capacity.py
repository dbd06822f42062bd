"""How many scans a schedule asks for, and how many the scanners can make."""

import math

import numpy as np

from aptabm.arrays import Floats
from aptabm.scenario.calendar import WEEK
from aptabm.scenario.resolved import ResolvedScenario


def scheduled_rates(scenario: ResolvedScenario) -> Floats:
    """Each device's scans per time unit under `scheduled`, if none had to wait."""
    fleet = scenario.fleet
    gaps, duration = fleet.scan_interval.mean, fleet.scan_duration.mean
    # An interval begins when a scan ends. A calendar skips the times that a scan overruns.
    return 1 / np.where(fleet.scan_at, gaps * (1 + duration // gaps), gaps + duration)


def servable(scenario: ResolvedScenario, rates: Floats) -> float:
    """The most scans per time unit that the scanners can make, if shared out as these are."""
    durations, pool = scenario.fleet.scan_duration.mean, scenario.scanners
    if not (pool and (mean := np.average(durations, weights=rates if rates.any() else None))):
        return math.inf
    # A scan that starts within the hours runs to its end.
    seconds = mean * scenario.time_unit * (1 + 1e-9)
    weekly = sum(math.ceil((last - first) / seconds) for first, last in pool.hours)
    return float(pool.count * min(weekly * scenario.time_unit / WEEK, 1 / mean))
