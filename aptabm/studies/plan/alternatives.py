"""What a plan is set beside: other budgets and other speeds of attack."""

from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.scenario.scenario import Scenario
from aptabm.studies.plan.budget import most_servable
from aptabm.studies.plan.figures import SPEEDS
from aptabm.studies.plan.proposals import EVEN, Method, Proposer
from aptabm.studies.plan.trials import Trial, Trials, affordable
from aptabm.studies.plan.variants import at_speed
from aptabm.theory.planning.exposure import Exposure

# Budgets, as multiples of the one given.
_CURVE, _SIMULATED_CURVE = 2.0 ** np.arange(-3, 3.5, 0.5), np.array([0.25, 0.5, 1, 2, 4])
# Plans that are only there to compare with may be this far off; a large fleet has fewer.
_SLACK, _LARGE_SLACK, _LARGE_FLEET = 1e-4, 2e-3, 5_000
_CURVE_COLUMNS = ["scans", "plan", "even", "plan_low", "plan_high", "even_low", "even_high"]
_SPEED_COLUMNS = ["plan", "even", "replanned", "current"]

Columns = dict[str, Floats]


def by_closed_form(proposer: Proposer, planned: Scenario) -> tuple[Columns, Columns, int]:
    """A plan's `curve_points`, `speed_points` and `side_replications`."""
    exposure, budget, data = proposer.exposure, proposer.budget, planned.fleet.data
    assert exposure
    plan, present = 1 / planned.fleet.scan_interval.first, proposer.today
    is_large = len(data) > _LARGE_FLEET

    def risk(exposure: Exposure, rates: Floats) -> float:
        return float(np.average(exposure.shares(rates), weights=data))

    def least(exposure: Exposure, rate: float) -> float:
        slack = _LARGE_SLACK if is_large else _SLACK
        return proposer.at(rate).optimum_of(exposure, slack).risk

    def even(rate: float) -> Floats:
        return 1 / proposer.at(rate).intervals(Method(EVEN, None))

    curve, speeds = [], []
    for rate in _rates(proposer, _CURVE[::2] if is_large else _CURVE):
        best = risk(exposure, plan) if rate == budget.rate else least(exposure, rate)
        curve.append([rate, best, risk(exposure, even(rate))])
    for speed in SPEEDS:
        hurried = exposure.with_durations(1 / speed)
        kept, spread, today = (risk(hurried, rates) for rates in (plan, even(budget.rate), present))
        remade = kept if speed == 1 else min(kept, least(hurried, budget.rate))
        speeds.append([kept, spread, remade, today])
    return _named(_CURVE_COLUMNS, curve), _named(_SPEED_COLUMNS, speeds), 0


def by_simulation(
    proposer: Proposer, method: Method, results: dict[str, Trial], trials: Trials
) -> tuple[Columns, Columns, int]:
    """The same. Other plans are made by the same `method`."""
    source, budget, today = proposer.scenario, proposer.budget, proposer.today
    known = {trial.scenario: trial.risk for trial in results.values()}
    plan, even, present = (results[name].scenario for name in ("plan", "even spread", "present"))
    rates = _rates(proposer, _SIMULATED_CURVE)
    curve, speeds = [], []
    for rate in rates:
        other = proposer.at(rate)
        methods = method, Method(EVEN, source.defender.phase)
        curve.append([plan, even] if rate == budget.rate else [*map(other.scenario_of, methods)])
    for speed in SPEEDS:
        if speed == 1:
            speeds.append([plan, even, plan, present])
        else:
            remade = Proposer(at_speed(source, speed), budget, today).scenario_of(method)
            speeds.append(
                [at_speed(plan, speed), at_speed(even, speed), remade, at_speed(present, speed)]
            )

    fresh = [each for row in curve + speeds for each in row if each not in known]
    count = min(present.replications, max(affordable(fresh, 2), 2))
    risks = known | {s: t.risk for s, t in zip(fresh, trials.run(fresh, count), strict=True)}
    curve_points = [
        [rate, a.mean, b.mean, a.ci_low, a.ci_high, b.ci_low, b.ci_high]
        for rate, (a, b) in zip(rates, (map(risks.__getitem__, row) for row in curve), strict=True)
    ]
    speed_points = _named(_SPEED_COLUMNS, [[risks[each].mean for each in row] for row in speeds])
    # Planning again may keep the plan.
    speed_points["replanned"] = np.minimum(speed_points["replanned"], speed_points["plan"])
    # A rare breach may not have come up, and the mean alone would then pass for safety.
    speed_points["plan_high"] = np.array([risks[row[0]].ci_high for row in speeds], float)
    return _named(_CURVE_COLUMNS, curve_points), speed_points, count


def _named(names: list[str], rows: list[Any]) -> Columns:
    return dict(zip(names, np.array(rows, float).T, strict=False))


def _rates(proposer: Proposer, multiples: Floats) -> Floats:
    """Multiples of the budget, held within what the intervals and the scanners allow."""
    scenario, rate = proposer.scenario, proposer.budget.rate
    fewest = proposer.budget.rate_range(scenario)[0].sum()
    rates = np.clip(rate * multiples, fewest, most_servable(scenario, proposer.today))
    return np.unique(np.where(np.isclose(rates, rate, 1e-8, 0), rate, rates))
