"""Measures how far a simulation fell from the closed forms, and judges whether that is too far."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints, Texts
from aptabm.results.metrics import Tallies, device_metrics
from aptabm.results.statistics import running_sum
from aptabm.rules.assets import TICKS_HELD
from aptabm.rules.outcome import Outcome
from aptabm.scenario.scenario import Scenario
from aptabm.studies.validate.design import CheckRun
from aptabm.studies.validate.result import FALSE_ALARM, Check
from aptabm.theory.distributions.laws import Law, limits_allowed
from aptabm.theory.predict import Prediction

_FEWEST_BREACHES = 1000  # for the ratio that is `dwell_time` to be near normal
_UNSEEN = 10  # a draw that is expected fewer times than this may well not come up


class Measured(NamedTuple):
    """One metric on some devices, or on some assets."""

    metric: str
    rows: Ints  # which order the checks
    ids: Texts
    theory: Floats
    mean: Floats
    stderr: Floats
    bias: Floats  # the most that the ends of the run, or a rare event missed, can account for
    replications: int


@limits_allowed
def measure_devices(
    scenario: Scenario, prediction: Prediction, run: CheckRun, outcomes: Iterable[Outcome]
) -> list[Measured]:
    excerpt, rows = run.scenario, run.rows
    count, span = excerpt.replications, excerpt.horizon - excerpt.warmup
    metrics = _metrics(scenario, prediction, rows)
    theory = {name: prediction.devices[name][run.simulated] for name in metrics}
    sums = {name: np.zeros((2, len(run.simulated))) for name in metrics}
    takeovers = np.zeros(len(run.simulated))
    for outcome in outcomes:
        values = device_metrics(Tallies(excerpt, outcome.rows, outcome.tallies))
        # The closed form of `damage` is for the scenario's own length.
        values["damage"] = outcome.tallies["damage"] * (scenario.horizon - scenario.warmup) / span
        errors = {name: values[name] - theory[name][outcome.rows] for name in metrics}
        # A mean of ratios is biased, so `dwell_time` is judged by time held less its prediction.
        taken = outcome.tallies["breaches"] + outcome.tallies["hops"]
        expected = taken * theory["dwell_time"][outcome.rows]
        errors["dwell_time"] = values["time_compromised"] * span - expected
        takeovers[outcome.rows] += taken.sum(axis=0)
        for name, error in errors.items():
            powers = np.stack([error, error**2], axis=1)
            sums[name][:, outcome.rows] = running_sum(sums[name][:, outcome.rows], powers)

    place, found = np.searchsorted(run.simulated, rows), []
    for name, (matters, scale) in metrics.items():
        known, (mean, square) = theory[name][place], sums[name][:, place] / count
        stderr = np.sqrt(np.maximum(square - mean**2, 0) / (count - 1))
        kept, bias = matters & np.isfinite(known), run.edge * scale
        if name == "dwell_time":
            kept &= takeovers[place] >= _FEWEST_BREACHES
            each = np.maximum(takeovers[place], 1) / count
            mean, stderr, bias = mean / each, stderr / each, 2 * bias * span / each
        elif name == "damage":
            draws = prediction.rates.takeovers[rows] * span * count
            bias += known * _rare_part(Law.of(scenario.fleet.breach_cost).take(rows), draws)
        columns = rows, scenario.fleet.id[rows], known, known + mean, stderr, bias
        found.append(Measured._make([name, *(column[kept] for column in columns), count]))
    return found


def measure_assets(prediction: Prediction, run: CheckRun, outcomes: Iterable[Outcome]) -> Measured:
    excerpt = run.scenario
    span = excerpt.ticks(excerpt.horizon) - excerpt.ticks(excerpt.warmup)
    kept = [each.assets[:, :, TICKS_HELD] for each in outcomes if each.assets is not None]
    shares = np.concatenate(kept) / span
    ids = np.array([asset.id for asset in excerpt.assets], object)
    theory = np.array([prediction.fleet[f"{name}.time_held"] for name in ids])
    rows = len(prediction.obstacles) + np.arange(len(ids))  # after every device
    mean, stderr = shares.mean(axis=0), shares.std(axis=0, ddof=1) / np.sqrt(len(shares))
    return Measured("time_held", rows, ids, theory, mean, stderr, run.edge, len(shares))


def _metrics(
    scenario: Scenario, prediction: Prediction, rows: Ints
) -> dict[str, tuple[Flags, Floats]]:
    """For each metric: where it says more than the others do, and its size next to a share's."""
    fleet, play, rates = scenario.fleet.take(rows), prediction.play.take(rows), prediction.rates
    always, one = np.ones(len(rows), bool), np.ones(len(rows))
    span = scenario.horizon - scenario.warmup
    scans, launches, longest = rates.scans[rows], rates.launches[rows], play.interval.reach
    cycles = np.where(scans > 0, scans, 1 / span)  # per time unit; each has one breach at most
    gain, cost, price = fleet.interval_gain, fleet.attack_cost, fleet.launch_price
    return {
        "attack_rate": (always, one),
        "time_compromised": (always, one),
        "time_offline": (play.has_downtime, one),
        "defender_utility": (gain > 0, 1 + gain * longest),
        "attacker_utility": (cost > 0, 1 + cost * np.maximum(launches * longest, 1)),
        "defender_benefit": (fleet.scan_price > 0, fleet.data + fleet.scan_price * scans),
        "attacker_benefit": (price > 0, fleet.data + price * (launches + cycles)),
        "dwell_time": (always, one),
        "damage": (fleet.breach_cost.mean > 0, fleet.breach_cost.mean * cycles * span),
    }


def _rare_part(costs: Law, draws: Floats) -> Floats:
    """The share of each mean that comes from costs too rare to be sure of in so many `draws`."""
    chance = np.minimum(_UNSEEN / draws, 1)
    common = costs.below(costs.quantile(1 - chance[:, None], chance[:, None])[:, 0])[1]
    return np.where(costs.continuous, costs.mean - common, costs.reach * chance) / costs.mean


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
