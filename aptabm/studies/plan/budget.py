"""A budget of scans, as a user writes it."""

import math
import re
from typing import Any, NamedTuple

from aptabm.errors import InputError, Invalid, counted
from aptabm.scenario import quantities
from aptabm.scenario.scenario import Scenario
from aptabm.viz.wording import duration_words, number_words

_MOST_RATE = 1e6  # per device and time unit, which keeps an interval far longer than a tick
_ROUNDING = 1 + 1e-9


class Budget(NamedTuple):
    """`scans` in every `period`. Times are in time units."""

    scans: float
    period: float
    period_name: str
    max_interval: float | None

    @property
    def rate(self) -> float:
        return self.scans / self.period

    @property
    def least_rate(self) -> float:
        return 1 / self.max_interval if self.max_interval else 0.0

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


def read_budget(scenario: Scenario, scans: Any, max_interval: Any, today: float) -> Budget:
    """Refuse a budget that is malformed, or that no schedule could keep.

    Without `scans` it is `today`, a rate per time unit.
    """
    if scans is None:
        if not today:
            raise InputError(
                "scans: the scenario scans nothing, so give a budget such as 100/week."
            )
        daily = today * quantities.DAY / scenario.time_unit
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
    if (needed := devices * budget.least_rate) > budget.rate * (1 + 1e-13):
        raise InputError(
            f"Scanning {counted(devices, 'device')} at least every "
            f"{duration_words(longest, scenario.time_unit)} takes {budget.words(needed)}, but the "
            f"budget is {budget.scans:g}. Raise it, or allow intervals of "
            f"{duration_words(devices / budget.rate, scenario.time_unit)}."
        )
    return budget


def _scans_per_period(scenario: Scenario, written: Any) -> tuple[float, float, str]:
    # A period ends in a unit, which tells 5/12h from the fraction 5/12.
    pattern = r"(.+?)(?:/|\sper\s)([^/]*[^\W\d])\s*"
    if not (isinstance(written, str) and (match := re.fullmatch(pattern, written))):
        name = duration_words(1, scenario.time_unit).removeprefix("1 ")
        return quantities.positive(written), 1.0, "day" if name == "24 hours" else name
    name = match[2].strip()
    period = quantities.unit_seconds(name) / scenario.time_unit
    return quantities.positive(match[1]), period, name
