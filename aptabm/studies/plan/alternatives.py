"""What a plan is set beside: an even spread, other budgets and other speeds of attack."""

import numpy as np

from aptabm.arrays import Floats
from aptabm.studies.plan.budget import Budget
from aptabm.theory.exposure import Exposure
from aptabm.theory.planning import Schedule, best_schedule

_CURVE = 2.0 ** np.arange(-3, 3.5, 0.5)  # budgets, as multiples of the one given
# Plans that are only there to compare with may be this far off; a large fleet has fewer.
_SLACK, _LARGE_SLACK, _LARGE_FLEET = 1e-4, 2e-3, 5_000


def even_risk(exposure: Exposure, data: Floats, rate: float) -> float:
    return float(np.average(exposure.shares(np.full(len(data), rate / len(data))), weights=data))


def _rough_risk(exposure: Exposure, data: Floats, rate: float, least_rate: float) -> float:
    slack = _SLACK if len(data) <= _LARGE_FLEET else _LARGE_SLACK
    return best_schedule(exposure, data, rate, least_rate, slack).risk


def risk_curve(exposure: Exposure, data: Floats, budget: Budget, best: Schedule) -> Floats:
    """Rows of a rate of scans, the planned risk and that of an even spread."""
    least = budget.least_rate
    multiples = _CURVE if len(data) <= _LARGE_FLEET else _CURVE[::2]
    rates = np.unique(np.maximum(budget.rate * multiples, min(len(data) * least, budget.rate)))
    planned = [
        best.risk if rate == budget.rate else _rough_risk(exposure, data, rate, least)
        for rate in rates
    ]
    return np.array([rates, planned, [even_risk(exposure, data, rate) for rate in rates]]).T


def risks_at_speed(
    speed: float, exposure: Exposure, data: Floats, budget: Budget, best: Schedule
) -> tuple[float, float, float]:
    """The risk of this plan, of an even spread, and of a plan made for attacks of this speed."""
    if speed == 1:
        return best.risk, even_risk(exposure, data, budget.rate), best.risk
    exposure = exposure.with_durations(1 / speed)
    kept = float(np.average(exposure.shares(best.rates), weights=data))
    remade = _rough_risk(exposure, data, budget.rate, budget.least_rate)
    return kept, even_risk(exposure, data, budget.rate), min(remade, kept)
