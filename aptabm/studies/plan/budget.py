"""A budget of scans, as a user writes it."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError, Invalid, counted
from aptabm.scenario import quantities
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.sizing.capacity import servable
from aptabm.studies.choices import listed
from aptabm.viz.wording import duration_words, number_words

_MOST_RATE = 1e6  # per device and time unit, which keeps an interval far longer than a tick
_ROUNDING = 1 + 1e-9
_MOST_INTERVALS = 32
_LEAST_REST = 0.01  # between two scans of a device, as a share of their duration


class Budget(NamedTuple):
    """`scans` in every `period`. Times are in time units."""

    scans: float
    period: float
    period_name: str
    max_interval: float | None
    intervals: tuple[float, ...] = ()  # the only ones allowed, longest first

    @property
    def rate(self) -> float:
        return self.scans / self.period

    @property
    def least_rate(self) -> float:
        return 1 / self.max_interval if self.max_interval else 0.0

    def rate_range(self, scenario: Scenario) -> tuple[Floats, Floats]:
        """The fewest and the most scans per time unit that each device may get."""
        duration = scenario.fleet.scan_duration.mean
        longest = max(self.intervals, default=self.max_interval or math.inf)
        shortest = min(self.intervals) if self.intervals else duration * _LEAST_REST
        with np.errstate(divide="ignore"):
            return 1 / (longest + duration), 1 / (np.minimum(shortest, longest) + duration)

    def words(self, rate: float) -> str:
        """Such as "100 scans per week"."""
        number = number_words(rate * self.period)
        return f"{number} scan{'' if number == '1' else 's'} per {self.period_name}"

    def at(self, rate: float) -> "Budget":
        return self._replace(scans=rate * self.period)

    def allows(self, rate: float, longest: float) -> bool:
        """Whether a schedule with this rate of scans and this longest interval keeps to it."""
        return (
            rate <= self.rate * _ROUNDING and longest <= (self.max_interval or math.inf) * _ROUNDING
        )


def read_budget(
    scenario: Scenario, scans: Any, max_interval: Any, intervals: Any, today: Floats
) -> Budget:
    """Refuse a budget that is malformed, or that no schedule could keep.

    Without `scans` it is the sum of `today`, each device's scans per time unit.
    """
    if scans is None:
        if not today.any():
            raise InputError(
                "scans: the scenario scans nothing, so give a budget such as 100/week."
            )
        daily = today.sum() * quantities.DAY / scenario.time_unit
        scans = f"{daily}/day" if daily >= len(scenario.fleet) else f"{7 * daily}/week"
    try:
        longest = math.inf if max_interval is None else scenario.duration(max_interval)
    except Invalid as problem:
        raise InputError(f"max_interval: {problem.cause}") from None
    if longest == 0:
        raise InputError("max_interval: must be greater than 0.")
    try:
        budget = Budget(
            *_scans_per_period(scenario, scans), None if math.isinf(longest) else longest
        )
    except Invalid as problem:
        advice = "Write it as 100/week or 5/12h, or as a number per time unit."
        raise InputError(f"scans: {problem.cause} {advice}") from None
    devices = len(scenario.fleet)
    if not 1 / _MOST_RATE**2 <= budget.rate / devices <= _MOST_RATE:
        raise InputError(
            f"scans: {budget.words(budget.rate)} is past the limits of {1 / _MOST_RATE**2:g} to "
            f"{_MOST_RATE:g} per device and time unit. Choose another `time_unit`."
        )
    if budget.rate > (most := most_servable(scenario, today)) * _ROUNDING:
        raise InputError(
            f"scans: the scanners can serve at most {budget.words(most)}, but the budget is "
            f"{budget.scans:g}. Lower it, or give `scanners` a higher `count` or longer `hours`."
        )
    if intervals is not None:
        budget = budget._replace(intervals=_read_intervals(scenario, intervals, longest))
        longest = budget.intervals[0]
    if (needed := budget.rate_range(scenario)[0].sum()) > budget.rate * (1 + 1e-13):
        raise InputError(
            f"Scanning {counted(devices, 'device')} at least every "
            f"{duration_words(longest, scenario.time_unit)} takes {budget.words(needed)}, but the "
            f"budget is {budget.scans:g}. Raise it, or allow intervals of "
            f"{duration_words(devices / budget.rate, scenario.time_unit)}."
        )
    return budget


def most_servable(scenario: Scenario, today: Floats) -> float:
    """The largest budget: what the scanners can serve, spread evenly or as `today`."""
    return max(servable(scenario, today), servable(scenario, np.ones(len(today))))


def _read_intervals(scenario: Scenario, written: Any, longest: float) -> tuple[float, ...]:
    try:
        intervals = {scenario.duration(each) for each in listed(written, "intervals")}
    except Invalid as problem:
        raise InputError(f"intervals: {problem.cause} Write them as 6h,1d,1w.") from None
    if min(intervals) < 1 / _MOST_RATE:
        raise InputError(f"intervals: each must be at least {1 / _MOST_RATE:g} time units.")
    if len(intervals) > _MOST_INTERVALS:
        raise InputError(f"intervals: give at most {_MOST_INTERVALS}.")
    if min(intervals) > longest or min(intervals) == math.inf:
        raise InputError("intervals: none is a finite time within `max_interval`.")
    return tuple(sorted((each for each in intervals if each <= longest), reverse=True))


def _scans_per_period(scenario: Scenario, written: Any) -> tuple[float, float, str]:
    # A period ends in a unit, which tells 5/12h from the fraction 5/12.
    pattern = r"(.+?)(?:/|\sper\s)([^/]*[^\W\d])\s*"
    if not (isinstance(written, str) and (match := re.fullmatch(pattern, written))):
        name = duration_words(1, scenario.time_unit).removeprefix("1 ")
        return quantities.positive(written), 1.0, "day" if name == "24 hours" else name
    name = match[2].strip()
    period = quantities.unit_seconds(name) / scenario.time_unit
    return quantities.positive(match[1]), period, name
