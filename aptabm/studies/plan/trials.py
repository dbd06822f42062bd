"""All of a plan's simulation. Effort is counted in events, so no machine changes the answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats
from aptabm.results.accumulator import Accumulator
from aptabm.results.statistics import Estimate
from aptabm.scenario.scenario import Scenario
from aptabm.strategies.players import Players
from aptabm.studies.execution import EVENTS_PER_DEVICE, Engine, Job
from aptabm.studies.simulate import simulate

_ROUND_EVENTS = 3e8  # for a round of the search; the reported simulations get three times that
_PYTHON_COST = 100  # what an event counts for where a strategy does not compile
_FIRST_ROUND, _FEWEST, _MOST = 128, 4, 4096  # replications
_ALIKE = 1000  # a plan makes so many runs that compiling a user's strategy nearly always pays
_SEARCH_START = 2**24  # the search draws replications that no reported figure uses
MARGIN = 0.01  # a gain of less than this share of the risk is not worth a change
_PRECISION = 0.03  # how far the reported intervals should reach, as a share of the risk
_NARROW = 0.1  # a very safe plan's upper limit, as a share of the present risk
RISK = "data_at_risk"


class Trial(NamedTuple):
    """One schedule, simulated."""

    job: Job
    run: Accumulator
    estimates: dict[str, Estimate]
    differences: dict[str, Estimate]  # less those of the first scenario, run by run
    shares: Floats  # each device's `time_compromised`

    @property
    def scenario(self) -> Scenario:
        return self.job.scenario

    @property
    def risk(self) -> Estimate:
        return self.estimates[RISK]

    @property
    def difference(self) -> Estimate:
        return self.differences[RISK]


@dataclass(frozen=True)
class Trials:
    """Runs scenarios on the same random numbers. The fields are the arguments of `run`."""

    engine: Engine
    workers: int | None
    cluster: Any

    def run(self, scenarios: Sequence[Scenario], count: int, first: int = 0) -> list[Trial]:
        """`count` replications of each, numbered from `first`."""
        jobs = [
            Job(each.replace(replications=count), self.engine, alike=_ALIKE) for each in scenarios
        ]
        pairs = [(place, 0) for place in range(len(jobs))]
        found = simulate(jobs, pairs, workers=self.workers, cluster=self.cluster, first=first)
        return [
            Trial(job, run, run.estimates(), paired, run.device_means()["time_compromised"])
            for job, run, paired in zip(jobs, found.runs, found.differences, strict=True)
        ]

    def best_of(self, scenarios: Sequence[Scenario], favours_first: bool) -> int:
        """The place of the scenario with the least risk, as far as the effort allowed can tell.

        Each round doubles the replications, and keeps those that may still beat the leader. With
        `favours_first`, the first leads until another is shown to be better.
        """
        if len(scenarios) == 1:
            return 0
        alive, totals = list(range(len(scenarios))), np.zeros(len(scenarios))
        room = affordable(scenarios, len(scenarios))
        count = int(np.clip(room // len(alive), _FEWEST, _FIRST_ROUND))
        while True:
            found = self.run([scenarios[i] for i in alive], count, _SEARCH_START + count)
            trials = dict(zip(alive, found, strict=True))
            totals[alive] += [count * (trial.risk.mean or 0) for trial in trials.values()]
            leader = alive[0]
            margin = MARGIN * (trials[leader].risk.mean or 0)
            rivals = [i for i in alive[1:] if (trials[i].difference.ci_low or 0) < -margin]
            rivals.sort(key=lambda i: totals[i])
            if rivals and totals[rivals[0]] < totals[leader] * (1 - MARGIN):
                is_shown = (trials[rivals[0]].difference.ci_high or 0) < -margin
                if is_shown or not (favours_first and leader == 0):
                    leader = rivals.pop(0)
                    rivals = sorted([*rivals, alive[0]], key=lambda i: totals[i])
            count *= 2
            alive = [leader, *rivals][: max(room // count, 1)]
            if len(alive) == 1 or count > _MOST:
                return leader

    def refined(self, scenarios: Sequence[Scenario], count: int) -> list[Trial]:
        """At least `count` replications, and more until the first two are told apart precisely."""
        most = min(affordable(scenarios), _MOST)
        count = max(count, first_count(scenarios))
        while True:
            trials = self.run(scenarios, count)
            gain, risk = trials[1].difference, trials[1].risk
            is_clear = (gain.ci_high or 0) < 0 or (gain.ci_low or 0) >= 0
            is_precise = max(gain.reach, risk.reach) <= _PRECISION * (risk.mean or 0)
            # Each pass starts afresh, which a small step up would not be worth.
            if 3 * count > most or (is_clear and is_precise):
                return trials
            count = most if 12 * count > most else 4 * count

    def narrowed(self, trial: Trial, present: Trial) -> Trial:
        """Run a very safe plan on alone, until its interval is small beside the present risk.

        That interval is mostly room for unseen events, which shrinks as 1 / replications.
        """
        scenario, high = trial.scenario, trial.risk.ci_high or 0
        wanted = scenario.replications * high / (_NARROW * (present.risk.mean or 1))
        count = int(min(wanted, affordable([scenario], 5), 4 * _MOST))
        if count < 2 * scenario.replications or high <= 3 * (trial.risk.mean or 0):
            return trial
        return self.run([scenario], count)[0]._replace(differences=trial.differences)


def first_count(scenarios: Sequence[Scenario]) -> int:
    """The fewest replications of each from which figures are reported."""
    most = min(affordable(scenarios), _MOST)
    return max(most, 2) if most < 3 * _FIRST_ROUND else _FIRST_ROUND


def affordable(scenarios: Sequence[Scenario], rounds: int = 3) -> int:
    """How many replications of them all take about as many events as these rounds."""
    cost = 0.0
    for scenario in scenarios:
        is_built_in = scenario.defender.traits.is_built_in and scenario.attacker.traits.is_built_in
        work = scenario.expected_events + EVENTS_PER_DEVICE * len(scenario.fleet)
        cost += work * (1 if is_built_in or not Players(scenario).refusal else _PYTHON_COST)
    return int(rounds * _ROUND_EVENTS / cost)
