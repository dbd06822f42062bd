"""The schedules that are worth simulating: rules of thumb and the optima of simpler models."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq

from aptabm.arrays import Floats
from aptabm.scenario.resolved import EVICTIONS
from aptabm.scenario.scenario import Scenario
from aptabm.studies.plan.budget import Budget
from aptabm.studies.plan.figures import KEPT
from aptabm.studies.plan.variants import scheduled
from aptabm.theory.distributions.laws import Law
from aptabm.theory.planning.exposure import Exposure
from aptabm.theory.planning.knapsack import best_choices
from aptabm.theory.planning.meanfield import MeanField, usual_links
from aptabm.theory.planning.schedule import Schedule, best_schedule
from aptabm.theory.renewal.obstacles import uses_unknown_field

OPTIMUM, EVEN, PRESENT = "the long-run optimum", "an even spread", "the present spread"
_BY_DEGREE, _BY_DATA = "scans by number of links", "scans by the root of data"
_NO_HOPS = "the optimum of a model without hops"
_HOP_SHARES = {
    _NO_HOPS: 0.0,
    "the optimum of a mean-field model": 1.0,
    "the optimum of a mean-field model with half the hops": 0.5,
    "the optimum of a mean-field model with a fifth of the hops": 0.2,
}
_LEVELS = 64


class Method(NamedTuple):
    """How a schedule is made, so that the same can be done on another budget."""

    rule: str
    phase: Any  # `defender.phase`
    nested: bool = False  # each interval is a multiple of the shorter ones


class Proposer:
    """Makes schedules for one scenario and budget. `today` is each device's present rate."""

    def __init__(self, scenario: Scenario, budget: Budget, today: Floats) -> None:
        self.scenario, self.budget, self.today = scenario, budget, today
        self._rates: dict[str, Floats] = {}
        self._duration = scenario.fleet.scan_duration.mean
        self._options = 1 / (np.array(budget.intervals) + self._duration[:, None])

    def at(self, rate: float) -> "Proposer":
        """The same on another budget."""
        return Proposer(self.scenario, self.budget.at(rate), self.today)

    @cached_property
    def exposure(self) -> Exposure | None:
        """The closed form that `best_schedule` minimises, if it is this scenario's long run."""
        scenario, wait = self.scenario, Law.of(self.scenario.fleet.attack_wait)
        is_plain = scenario.attacker.traits.scheduled and not scenario.script
        is_plain &= not (scenario.has_pools or self._duration.any() or uses_unknown_field(scenario))
        is_plain &= not (scenario.defender.traits.traces and len(scenario.links))
        strikes = (wait.always(0) | wait.always(np.inf)) & (scenario.conditions.sees <= EVICTIONS)
        if not (is_plain and (strikes & ~scenario.spreading).all()):
            return None
        exposure = Exposure.of(scenario.fleet)
        spared = wait.always(np.inf)
        return replace(
            exposure,
            duration=exposure.duration.fixed_where(spared, np.inf),
            early_detection=np.where(spared, exposure.detection, exposure.early_detection),
        )

    @cached_property
    def optimum(self) -> Schedule:
        assert self.exposure
        return self.optimum_of(self.exposure)

    def optimum_of(self, exposure: Exposure, slack: float = 0.0) -> Schedule:
        data, budget, options = self.scenario.fleet.data, self.budget, self._options
        if not budget.intervals:
            return best_schedule(exposure, data, budget.rate, budget.least_rate, slack)
        risks = np.transpose([exposure.shares(rates) * data / data.sum() for rates in options.T])
        choice, lower = best_choices(risks, options, budget.rate)
        chosen = np.arange(len(data)), choice
        return Schedule(options[chosen], float(risks[chosen].sum()), lower)

    def methods(self) -> list[Method]:
        """Those that give different schedules. The first wins a tie in the search."""
        is_linked, phase = self.scenario.spreading.any(), self.scenario.defender.phase
        first = [Method(OPTIMUM, phase)] if self.exposure else []
        rules = [*_HOP_SHARES, PRESENT, EVEN, _BY_DATA, _BY_DEGREE]
        timings: list[tuple[Any, bool]] = [("random", False), ("zero", False), ("zero", True)]
        if not is_linked:
            rules = [_NO_HOPS, PRESENT, EVEN, _BY_DATA]
            in_step = not self.scenario.conditions.defender_random_phase.any()
            timings = [(phase, False), ("random" if in_step else "zero", False)]
        distinct: dict[Any, Method] = {}
        for method in first + [Method(rule, *timing) for timing in timings for rule in rules]:
            distinct.setdefault((self.intervals(method).tobytes(), str(method.phase)), method)
        return list(distinct.values())

    def intervals(self, method: Method) -> Floats:
        """Each device's interval; infinite for never."""
        if method.rule not in self._rates:
            self._rates[method.rule] = self._rates_by(method.rule)
        rates = self._rates[method.rule]
        if self.budget.intervals:
            return np.array(self.budget.intervals)[abs(self._options.T - rates).argmin(axis=0)]
        cycles = np.divide(1, rates, out=np.full(len(rates), np.inf), where=rates > 1e-29)
        if method.nested:
            cycles = _nested(rates, self.budget, self.scenario.ticks_per_unit)
        cycles = np.maximum(cycles, 1 / self.budget.rate_range(self.scenario)[1])
        intervals = np.minimum(cycles - self._duration, self.budget.max_interval or np.inf)
        if method.nested:
            return intervals
        # Drop the rounding residue of 1/(1/x), so that a week reads as 7 days.
        distinct, index = np.unique(intervals, return_inverse=True)
        return np.array([float(f"{interval:.14g}") for interval in distinct])[index]

    def rates_of(self, intervals: Floats) -> Floats:
        """An interval begins when a scan ends."""
        return 1 / (intervals + self._duration)

    def scenario_of(self, method: Method) -> Scenario:
        if method.rule == KEPT:
            return self.scenario
        return scheduled(self.scenario, self.intervals(method), method.phase)

    def _rates_by(self, rule: str) -> Floats:
        fleet = self.scenario.fleet
        if rule == OPTIMUM:
            return self.optimum.rates
        if rule in _HOP_SHARES:
            weights = self.mean_field.best_rates(self.budget.rate, _HOP_SHARES[rule])
        elif rule == _BY_DEGREE:
            ends = np.concatenate(usual_links(self.scenario).arcs()[:2])
            weights = np.bincount(ends, minlength=len(fleet)).astype(float)
        else:
            others = {EVEN: np.ones(len(fleet)), _BY_DATA: np.sqrt(fleet.data)}
            weights = others.get(rule, self.today)
        rates = _in_proportion(weights, self.budget.rate, *self.budget.rate_range(self.scenario))
        if not self.budget.intervals:
            return rates
        # Losses that fall about as 1/rate, and for which these rates would be the optimum.
        losses = rates[:, None] ** 2 / (self._options + rates[:, None] / 4 + 1e-300)
        choice, _ = best_choices(losses, self._options, self.budget.rate)
        return self._options[np.arange(len(rates)), choice]

    @cached_property
    def mean_field(self) -> MeanField:
        scenario, budget = self.scenario, self.budget
        even = budget.rate / len(scenario.fleet)
        lowest, highest = max(budget.least_rate, even / 50), min(budget.rate, 1000 * even)
        levels = np.unique([budget.least_rate, *np.geomspace(lowest, 1.001 * highest, _LEVELS)])
        if budget.intervals:  # the second level marks what is too little to round up
            options = self._options.mean(axis=0)
            levels = np.unique([*options, options[0] + even / 50])
        span = scenario.horizon if "horizon" in scenario.written else np.inf
        return MeanField(scenario, levels, span)


def _in_proportion(weights: Floats, total: float, least: Floats, most: Floats) -> Floats:
    """Rates that add up to `total`, in proportion to `weights` wherever their bounds allow."""
    shares = weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))
    rates = shares * total

    def excess(scale: float) -> float:
        return float(np.maximum(scale * rates, least).sum() - total)

    if excess(1) > 0 and (rates < least).any():
        scale = brentq(excess, 0, 1, xtol=1e-15) if excess(0) < 0 else 0.0
        rates = np.maximum(scale * rates, least)
    if (free := rates <= most).any() and not free.all():
        left = total - most[~free].sum()
        rates[free] = _in_proportion(weights[free], left, least[free], most[free])
    return np.minimum(rates, most)


def _nested(rates: Floats, budget: Budget, ticks_per_unit: int) -> Floats:
    """The nearest intervals that are powers of two apart, so that scans in step keep coinciding."""
    scanned = rates > 0
    doublings = np.log2(rates[scanned] / rates[scanned].min())
    roundings = 2 ** np.floor(doublings + 1e-9 + np.linspace(0, 1, 16, endpoint=False)[:, None])
    choices = roundings * budget.rate / roundings.sum(axis=1, keepdims=True)
    # Rounding down, as the first choice does, always keeps to `max_interval`.
    allowed = choices.min(axis=1) >= min(budget.least_rate, choices[0].min())
    best = min(choices[allowed], key=lambda choice: (rates[scanned] ** 2 / choice).sum())
    shortest = np.ceil(ticks_per_unit / best.max() * (1 - 1e-14)) / ticks_per_unit
    intervals = np.full(len(rates), np.inf)
    intervals[scanned] = shortest * np.round(best.max() / best)
    return intervals
