"""The numbers that a plan holds."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from aptabm.arrays import Floats
from aptabm.results.statistics import Estimate
from aptabm.studies.base import StudyResult
from aptabm.studies.plan.budget import Budget

# The schedules that are simulated for the report are "plan", "present", "even spread" and these.
OUT_OF_STEP, NO_CUTS = "plan, out of step", "best plan without cuts"
KEPT = "the present schedule"  # as a `method`, beside links to close
SPEEDS = {3.0: "3 times faster", 1.0: "as assumed", 1 / 3: "3 times slower"}


class Present(NamedTuple):
    """The schedule that the scenario came with."""

    intervals: Floats  # means, where they vary
    shares: Floats  # each device's `time_compromised`
    fits: bool  # whether it keeps to the budget, `max_interval` and `intervals`
    rate: float  # its scans per time unit


class SideEffect(NamedTuple):
    """A metric that the plan does not aim at. The interval is of its paired change."""

    metric: str
    current: float
    plan: float
    change_low: float | None
    change_high: float | None
    worse: bool


@dataclass(frozen=True, eq=False, repr=False)
class PlanFigures(StudyResult):
    budget: Budget
    method: str | None  # where the intervals came from; None if the present schedule is kept
    is_exact: bool  # whether the figures are closed forms, or else simulated
    risks: dict[str, Estimate]  # each schedule's simulated `data_at_risk`, beside any closed form
    difference: Estimate  # the plan's less the present schedule's, paired
    paired_replications: int  # behind that, and every risk but the plan's own
    side_effect_rows: list[SideEffect]
    cut: int  # how many links it was free to close
    cuts: list[tuple[str, str]]  # those that it closes, by the ids at their ends
    present: Present | None  # a folder in format 1 has none
    lower_bound: float | None  # no fixed intervals on this budget have a lower closed form
    shares: Floats  # each device's `time_compromised`
    curve_points: dict[str, Floats]
    speed_points: dict[str, Floats]
    side_replications: int  # behind those two, where they are simulated

    @cached_property
    def intervals(self) -> dict[str, float]:
        """By device id, in time units; infinite for never."""
        return dict(zip(self.scenario.fleet.id.tolist(), self.schedule.tolist(), strict=True))

    @property
    def schedule(self) -> Floats:
        """The same, in the order of the devices."""
        if self.present and self.method in (None, KEPT):
            return self.present.intervals
        return self.scenario.fleet.scan_interval.first

    @property
    def in_step(self) -> bool:
        """Whether all devices count their intervals from one instant."""
        return not self.scenario.conditions.defender_random_phase.any()

    @property
    def risk(self) -> Estimate:
        return self.risks["plan"]

    @property
    def data_at_risk(self) -> float:
        return self.figure("plan")

    @property
    def current_data_at_risk(self) -> float | None:
        """The same, on the present schedule."""
        return self.figure("present") if self.present else None

    @property
    def baseline_data_at_risk(self) -> float:
        """The same, with the budget spread evenly over the devices."""
        return self.figure("even spread")

    @property
    def gap(self) -> float | None:
        """At most how far the plan's closed form lies above the best possible, if it has one."""
        if self.risk.theory is None or self.lower_bound is None:
            return None
        return max(self.risk.theory - self.lower_bound, 0.0)

    @property
    def lacks_hops(self) -> bool:
        """In format 1, all but the simulated figures ignored hops."""
        return not (self.present or self.is_exact)

    def figure(self, schedule: str) -> float:
        """The `data_at_risk` that is reported for one of `risks`."""
        risk = self.risks[schedule]
        return (risk.theory if self.is_exact else risk.mean) or 0.0
