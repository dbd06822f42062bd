"""`validate`: test every closed form that applies against event simulation, device by device."""

from __future__ import annotations

from functools import partial
from hashlib import sha256
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.errors import InputError
from aptabm.results.metrics import device_metrics
from aptabm.scenario.scenario import Scenario
from aptabm.studies.execution import Engine, Job, Progress
from aptabm.studies.sources import as_scenario
from aptabm.studies.trials import Trial, design
from aptabm.studies.validation import Check, Skip, Validation
from aptabm.theory.predict import Prediction, predict

FALSE_ALARM = 1e-3  # the chance that any check of a correct scenario fails
_SIMPY_SLOWDOWN = 100
_FEWEST_BREACHES = 1000  # for the ratio that is `dwell_time` to be near normal


class _Measured(NamedTuple):
    """One metric on some of a trial's devices."""

    metric: str
    rows: Ints
    mean: Floats
    stderr: Floats
    bias: Floats  # the most that the ends of the run, or a rare event missed, can account for
    replications: int


def validate(
    scenario: Scenario | str | PathLike[str],
    engine: Engine = "auto",
    workers: int | None = 1,
    *,
    effort: float = 1.0,
    cluster: Any = None,
    progress: Progress | None = None,
) -> Validation:
    """Simulate the devices that have a closed form, for long enough to test it.

    The run lengths are chosen here, not taken from the scenario. `effort` scales the work: four
    times as much halves the smallest error that can be seen, or takes in more devices.
    """
    scenario = as_scenario(scenario)
    if not 0 < effort <= 1e4:
        raise InputError(f"effort must be above 0 and at most 10,000, not {effort}.")
    digest = sha256(f"validate {scenario.digest} {effort}".encode()).hexdigest()
    job = Job(scenario, engine)  # refuses what `run` would, even if nothing can be checked
    if scenario.blotto and scenario.blotto.mode == "contest":
        from aptabm.studies.blotto_checks import blotto_checks
        from aptabm.studies.run import run

        result = run(scenario, engine, workers, cluster=cluster, progress=progress)
        checks, skipped = blotto_checks(scenario, result, FALSE_ALARM)
        rows = tuple(Check(**row) for row in checks), tuple(Skip(**row) for row in skipped)
        return Validation(scenario, digest, scenario.notes, *rows)

    split = None
    if scenario.blotto:
        from aptabm.studies.blotto_checks import fixed_split

        split = fixed_split(scenario)
    prediction = predict(scenario, split)
    trials = design(scenario, prediction, effort / (_SIMPY_SLOWDOWN if engine == "simpy" else 1))
    events = np.cumsum([0, *(t.scenario.expected_events * t.scenario.replications for t in trials)])
    measured = []
    for trial, *ends in zip(trials, events, events[1:], strict=False):
        step = progress and partial(_advance, progress, np.divide(ends, events[-1]))
        outcomes = Job(trial.scenario, engine).outcomes(None, workers, cluster, None, step)
        measured += _measure(scenario, prediction, trial, outcomes)

    notes = scenario.notes
    if trials:
        notes += (
            f"Validation sets its own horizon, warm-up and replications. It simulated about "
            f"{events[-1]:.1e} events on the {job.engine} engine.",
        )
    checks_made = _judge(scenario, prediction, measured)
    return Validation(scenario, digest, notes, checks_made, _skips(scenario, prediction, trials))


def _advance(progress: Progress, ends: Floats, share: float) -> None:
    progress(float(np.interp(share, [0, 1], ends)))


def _measure(
    scenario: Scenario, prediction: Prediction, trial: Trial, outcomes: Any
) -> list[_Measured]:
    excerpt, rows = trial.scenario, trial.rows
    count, span = excerpt.replications, excerpt.horizon - excerpt.warmup
    theory = {name: values[trial.simulated] for name, values in prediction.devices.items()}
    sums = {name: np.zeros((2, len(trial.simulated))) for name in theory}
    takeovers = np.zeros(len(trial.simulated))
    for outcome in outcomes:
        values = device_metrics(excerpt, outcome.rows, outcome.tallies)
        errors = {name: values[name] - theory[name][outcome.rows] for name in theory}
        # A mean of ratios is biased, so `dwell_time` is judged by time held less its prediction.
        taken = outcome.tallies["breaches"] + outcome.tallies["hops"]
        expected = taken * theory["dwell_time"][outcome.rows]
        errors["dwell_time"] = values["time_compromised"] * span - expected
        takeovers[outcome.rows] += taken.sum(axis=0)
        for name, error in errors.items():
            sums[name][:, outcome.rows] += error.sum(axis=0), (error**2).sum(axis=0)

    place, found = np.searchsorted(trial.simulated, rows), []
    for name, (matters, scale) in _metrics(scenario, prediction, rows).items():
        mean, square = sums[name][:, place] / count
        stderr = np.sqrt(np.maximum(square - mean**2, 0) / (count - 1))
        kept, bias = matters & ~np.isnan(theory[name][place]), trial.edge * scale
        if name == "dwell_time":
            kept &= takeovers[place] >= _FEWEST_BREACHES
            each = np.maximum(takeovers[place], 1) / count
            mean, stderr, bias = mean / each, stderr / each, 2 * bias * span / each
        columns = rows, theory[name][place] + mean, stderr, bias
        found.append(_Measured._make([name, *(column[kept] for column in columns), count]))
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
        "time_offline": (fleet.scan_downtime + fleet.restore_downtime > 0, one),
        "defender_utility": (gain > 0, 1 + gain * longest),
        "attacker_utility": (cost > 0, 1 + cost * np.maximum(launches * longest, 1)),
        "defender_benefit": (fleet.scan_price > 0, fleet.data + fleet.scan_price * scans),
        "attacker_benefit": (fleet.launch_price > 0, fleet.data + fleet.launch_price * moves),
        "dwell_time": (always, one),
    }


def _judge(
    scenario: Scenario, prediction: Prediction, measured: list[_Measured]
) -> tuple[Check, ...]:
    """Student's test with Bonferroni's correction, widened by the bias that cannot be ruled out."""
    from scipy.special import stdtrit

    tail = FALSE_ALARM / 2 / max(sum(len(each.rows) for each in measured), 1)
    found: list[tuple[int, Check]] = []
    for metric, rows, mean, stderr, bias, replications in measured:
        theory = prediction.devices[metric][rows]
        tolerance = -stdtrit(replications - 1, tail) * stderr + bias
        detectable = tolerance + 2.33 * stderr + bias  # fails the check 99 times in 100
        columns = theory, mean, stderr, np.abs(mean - theory) <= tolerance, tolerance, detectable
        for row, *values in zip(rows.tolist(), *(c.tolist() for c in columns), strict=True):
            found.append((row, Check(scenario.fleet.id[row], metric, *values)))
    return tuple(check for _, check in sorted(found, key=lambda entry: entry[0]))


def _skips(scenario: Scenario, prediction: Prediction, trials: list[Trial]) -> tuple[Skip, ...]:
    left_out = np.ones(len(scenario.fleet), bool)
    for trial in trials:
        left_out[trial.rows] = False
    costly = "it has a closed form, but checking it would take more `effort`"
    return tuple(
        Skip(scenario.fleet.id[row], None, prediction.reason(row) or costly)
        for row in np.flatnonzero(left_out).tolist()
    )
