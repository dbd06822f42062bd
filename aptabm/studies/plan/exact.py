"""When closed forms answer a plan's question, so that no search by simulation is needed."""

import numpy as np

from aptabm.arrays import Floats
from aptabm.scenario.distributions import Kind
from aptabm.scenario.scenario import Scenario
from aptabm.studies.plan.proposals import EVEN, OPTIMUM, Method, Proposer

_LONG_RUN = 100  # episodes; a horizon of this many is the long run, to about 1% of the risk


def has_fixed_intervals(scenario: Scenario) -> bool:
    is_fixed = (scenario.fleet.scan_interval.kind == Kind.FIXED).all()
    return bool(is_fixed) and scenario.defender.traits.scheduled


def has_closed_form(scenario: Scenario) -> bool:
    """Whether its schedule has one. Downtime delays an interval, but not a calendar."""
    fleet = scenario.fleet
    pauses = fleet.scan_downtime + fleet.restore_downtime.mean
    return has_fixed_intervals(scenario) and not (fleet.scan_at * pauses).any()


def closed_forms_suffice(proposer: Proposer) -> bool:
    """Whether they exist, and the scenario asks about the long run."""
    scenario = proposer.scenario
    if not (proposer.exposure and has_closed_form(scenario)):
        return False
    schedules = [proposer.intervals(Method(rule, None)) for rule in (OPTIMUM, EVEN)]
    schedules.append(scenario.fleet.scan_interval.first)
    longest = max(_episode_length(scenario, intervals) for intervals in schedules)
    return "horizon" not in scenario.written or scenario.horizon >= _LONG_RUN * longest


@np.errstate(divide="ignore")
def _episode_length(scenario: Scenario, intervals: Floats) -> float:
    """Roughly how long a device takes to forget how the run began, averaged by data."""
    fleet = scenario.fleet
    attack = np.nan_to_num(fleet.attack_duration.mean, posinf=0.0)
    attack = np.minimum(attack, intervals / fleet.early_detection)
    breach = (intervals + fleet.scan_downtime) / fleet.detection + fleet.restore_downtime.mean
    return float(np.average(attack + np.nan_to_num(breach, posinf=0.0), weights=fleet.data))
