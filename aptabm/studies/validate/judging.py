"""Measures how far a trial fell from the closed forms, and judges whether that is too far."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints, Texts
from aptabm.results.metrics import Tallies, device_metrics
from aptabm.results.statistics import running_sum
from aptabm.scenario.scenario import Scenario
from aptabm.studies.validate.result import FALSE_ALARM, Check
from aptabm.studies.validate.trials import Trial
from aptabm.theory.predict import Prediction

_FEWEST_BREACHES = 1000  # for the ratio that is `dwell_time` to be near normal


class Measured(NamedTuple):
    """One metric on some of a trial's devices."""

    metric: str
    rows: Ints  # which order the checks
    ids: Texts
    theory: Floats
    mean: Floats
    stderr: Floats
    bias: Floats  # the most that the ends of the run, or a rare event missed, can account for
    replications: int


def measure(
    scenario: Scenario, prediction: Prediction, trial: Trial, outcomes: Any
) -> list[Measured]:
    excerpt, rows = trial.scenario, trial.rows
    count, span = excerpt.replications, excerpt.horizon - excerpt.warmup
    theory = {name: values[trial.simulated] for name, values in prediction.devices.items()}
    sums = {name: np.zeros((2, len(trial.simulated))) for name in theory}
    takeovers = np.zeros(len(trial.simulated))
    for outcome in outcomes:
        values = device_metrics(Tallies(excerpt, outcome.rows, outcome.tallies))
        errors = {name: values[name] - theory[name][outcome.rows] for name in theory}
        # A mean of ratios is biased, so `dwell_time` is judged by time held less its prediction.
        taken = outcome.tallies["breaches"] + outcome.tallies["hops"]
        expected = taken * theory["dwell_time"][outcome.rows]
        errors["dwell_time"] = values["time_compromised"] * span - expected
        takeovers[outcome.rows] += taken.sum(axis=0)
        for name, error in errors.items():
            powers = np.stack([error, error**2], axis=1)
            sums[name][:, outcome.rows] = running_sum(sums[name][:, outcome.rows], powers)

    place, found = np.searchsorted(trial.simulated, rows), []
    for name, (matters, scale) in _metrics(scenario, prediction, rows).items():
        mean, square = sums[name][:, place] / count
        stderr = np.sqrt(np.maximum(square - mean**2, 0) / (count - 1))
        kept, bias = matters & ~np.isnan(theory[name][place]), trial.edge * scale
        if name == "dwell_time":
            kept &= takeovers[place] >= _FEWEST_BREACHES
            each = np.maximum(takeovers[place], 1) / count
            mean, stderr, bias = mean / each, stderr / each, 2 * bias * span / each
        known = theory[name][place]
        columns = rows, scenario.fleet.id[rows], known, known + mean, stderr, bias
        found.append(Measured._make([name, *(column[kept] for column in columns), count]))
    return found


def _metrics(
    scenario: Scenario, prediction: Prediction, rows: Ints
) -> dict[str, tuple[Flags, Floats]]:
    """For each metric: where it says more than the others do, and its size next to a share's."""
    fleet, play, rates = scenario.fleet.take(rows), prediction.play.take(rows), prediction.rates
    always, one = np.ones(len(rows), bool), np.ones(len(rows))
    scans, launches, longest = rates.scans[rows], rates.launches[rows], play.interval.reach
    moves = launches + np.where(scans > 0, scans, 1 / (scenario.horizon - scenario.warmup))
    gain, cost = fleet.interval_gain, fleet.attack_cost
    return {
        "attack_rate": (always, one),
        "time_compromised": (always, one),
        "time_offline": (fleet.scan_downtime + fleet.restore_downtime.mean > 0, one),
        "defender_utility": (gain > 0, 1 + gain * longest),
        "attacker_utility": (cost > 0, 1 + cost * np.maximum(launches * longest, 1)),
        "defender_benefit": (fleet.scan_price > 0, fleet.data + fleet.scan_price * scans),
        "attacker_benefit": (fleet.launch_price > 0, fleet.data + fleet.launch_price * moves),
        "dwell_time": (always, one),
    }


def judge(measured: list[Measured]) -> list[Check]:
    """Student's test with Bonferroni's correction, widened by the bias that cannot be ruled out."""
    from scipy.special import stdtrit

    tail = FALSE_ALARM / 2 / max(sum(len(each.rows) for each in measured), 1)
    found: list[tuple[int, Check]] = []
    for metric, rows, ids, theory, mean, stderr, bias, replications in measured:
        tolerance = -stdtrit(replications - 1, tail) * stderr + bias
        detectable = tolerance + 2.33 * stderr + bias  # fails the check 99 times in 100
        columns = theory, mean, stderr, np.abs(mean - theory) <= tolerance, tolerance, detectable
        for row, name, *values in zip(
            rows.tolist(), ids, *(c.tolist() for c in columns), strict=True
        ):
            found.append((row, Check(name, metric, *values)))
    return [check for _, check in sorted(found, key=lambda entry: entry[0])]
