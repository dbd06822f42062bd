"""What a plan is set beside: other budgets and other speeds of attack."""

import numpy as np

from aptabm.arrays import Floats
from aptabm.scenario.scenario import Scenario
from aptabm.studies.plan.budget import most_servable
from aptabm.studies.plan.proposals import EVEN, Method, Proposer
from aptabm.studies.plan.result import SPEEDS
from aptabm.studies.plan.trials import Trial, Trials, affordable
from aptabm.studies.plan.variants import at_speed
from aptabm.theory.planning.exposure import Exposure

# Budgets, as multiples of the one given.
_CURVE, _SIMULATED_CURVE = 2.0 ** np.arange(-3, 3.5, 0.5), np.array([0.25, 0.5, 1, 2, 4])
# Plans that are only there to compare with may be this far off; a large fleet has fewer.
_SLACK, _LARGE_SLACK, _LARGE_FLEET = 1e-4, 2e-3, 5_000


def by_closed_form(proposer: Proposer, planned: Scenario) -> tuple[Floats, Floats]:
    """A plan's `curve_points` and `speed_points`."""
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
    return np.array(curve), np.array(speeds)


def by_simulation(
    proposer: Proposer, method: Method, results: dict[str, Trial], trials: Trials
) -> tuple[Floats, Floats, int]:
    """The same, and their replications. Other plans are made by the same `method`."""
    source, budget, today = proposer.scenario, proposer.budget, proposer.today
    known = {trial.job.scenario: trial.risk for trial in results.values()}
    plan, even, present = (
        results[name].job.scenario for name in ("plan", "even spread", "present")
    )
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
    count = min(present.replications, max(affordable(fresh), 2))
    risks = known | {s: t.risk for s, t in zip(fresh, trials.run(fresh, count), strict=True)}
    curve_points = [
        [rate, a.mean, b.mean, a.ci_low, a.ci_high, b.ci_low, b.ci_high]
        for rate, (a, b) in zip(rates, (map(risks.__getitem__, row) for row in curve), strict=True)
    ]
    speed_points = np.array([[risks[each].mean for each in row] for row in speeds])
    speed_points[:, 2] = speed_points[:, [0, 2]].min(axis=1)  # replanning may keep the plan
    return np.array(curve_points, float), speed_points, count


def _rates(proposer: Proposer, multiples: Floats) -> Floats:
    scenario, rate = proposer.scenario, proposer.budget.rate
    fewest = proposer.budget.rate_range(scenario)[0].sum()
    rates = np.clip(rate * multiples, fewest, most_servable(scenario, proposer.today))
    return np.unique(np.where(np.isclose(rates, rate, 1e-8, 0), rate, rates))
