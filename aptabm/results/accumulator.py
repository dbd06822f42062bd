"""Folds the outcomes of batches, in order, into a run's metrics and their intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.results.metrics import (
    COUNTS,
    METRICS,
    RISE,
    Metric,
    Tallies,
    device_metrics,
    fleet_terms,
    fleet_values,
    metrics_of,
)
from aptabm.results.recorded import Recorded
from aptabm.results.statistics import Estimate, Moments, estimate, running_sum, student
from aptabm.results.unseen import MORE, Surprise, Unseen, scarcity
from aptabm.rules.outcome import Outcome
from aptabm.rules.state import TALLY
from aptabm.scenario.scenario import Scenario

_TOTALS = (*(TALLY.names or ()), "with_hold")
_AT_ONCE = 50_000  # devices, which bounds the memory that their formulas take


def _rise(t: Tallies) -> Floats:
    return 4 * t["ticks_held_late"] / t.ticks - 2 * t.held


class Accumulator:
    """Every sum is taken in one fixed order, so neither engine nor workers show in it."""

    def __init__(self, scenario: Scenario, unseen: Unseen) -> None:
        self.scenario, self._unseen = scenario, unseen
        self.replications = 0
        self.recorded, self.is_steered = Recorded(), False
        self.counts = dict.fromkeys(COUNTS, 0)
        # The metric that findings lead with. A fleet may have no data at all.
        self.headline = "data_at_risk" if scenario.fleet.data.any() else "time_compromised"
        rise = Metric("from the first half to the second", _rise, METRICS[self.headline].fleet)
        self.metrics = metrics_of(scenario) | {RISE: rise._replace(bounds=(-1, 1))}
        self._metrics = list(self.metrics.values())
        self._is_ratio = np.array([bool(metric.per) for metric in self._metrics])
        self._moments = Moments(len(self._metrics), 2)
        self._totals = np.zeros((len(_TOTALS), len(scenario.fleet)))
        self._open: Floats | None = None  # sums of a replication that is not complete yet
        self._devices_in = 0
        self._summary: Summary | None = None

    def add(self, outcome: Outcome) -> Floats:
        """Returns metrics × 2 × the replications that this completes.

        The two are a ratio's numerator and denominator, and for any other metric its value and 1.
        """
        rows, tallies, self._summary = outcome.rows, outcome.tallies, None
        self.recorded.add(outcome.recorded)
        if outcome.is_steered and not self.is_steered:
            self.is_steered, self._unseen = True, self._unseen.steered()
        for name in COUNTS:
            self.counts[name] += int(tallies[name].sum())
        if len(rows) == rows[-1] - rows[0] + 1 and (np.diff(rows) == 1).all():
            rows = slice(rows[0], rows[-1] + 1)  # type: ignore[assignment]  # several times faster
        columns = [tallies[name] for name in _TOTALS[:-1]] + [tallies["ticks_held"] > 0]
        values = np.array(columns, float)
        self._totals[:, rows] = running_sum(self._totals[:, rows], values.transpose(1, 0, 2))

        named = Tallies(self.scenario, rows, dict(zip(_TOTALS, values, strict=True)))
        terms = np.moveaxis(fleet_terms(self._metrics, named), -1, 0)
        so_far = np.zeros(terms.shape[1:]) if self._open is None else self._open
        self._open = sums = running_sum(so_far, terms)
        self._devices_in += len(terms)
        if self._devices_in < len(self.scenario.fleet):
            return sums[:, :, :0]

        self._open, self._devices_in = None, 0
        self.replications += len(tallies)
        plain = fleet_values(self._metrics, sums)[~self._is_ratio]
        sums[~self._is_ratio] = np.stack([plain, np.ones_like(plain)], axis=1)
        self._moments.add(sums)
        return sums

    def estimates(self) -> dict[str, Estimate]:
        """Every built-in metric, whether or not it applies, and then the user's own."""
        found = self.summary.estimates
        return {name: found.get(name, Estimate()) for name in METRICS} | self.recorded.estimates()

    def device_means(self) -> dict[str, Floats]:
        """Each device's metrics and counts, over all replications."""
        return device_metrics(Tallies(self.scenario, slice(None), self.summary.means))

    @property
    def summary(self) -> "Summary":
        if self._summary is None:
            means = dict(zip(_TOTALS, self._totals / self.replications, strict=True))
            self._summary = Summary(self, means, self._moments, self._unseen)
        return self._summary


class Summary:
    """The estimates from the replications so far. Arrays have an entry per metric."""

    def __init__(
        self, source: Accumulator, means: dict[str, Floats], moments: Moments, unseen: Unseen
    ) -> None:
        self.means, self._unseen = means, unseen
        self._scenario, self._replications = source.scenario, source.replications
        self._names, self._metrics = list(source.metrics), list(source.metrics.values())
        starts = range(0, len(source.scenario.fleet), _AT_ONCE)
        parts = [self._terms(slice(at, at + _AT_ONCE)).sum(axis=2) for at in starts]
        self._sums = np.sum(parts, axis=0)
        self.values = fleet_values(self._metrics, self._sums)

        # How each value moves with its two parts, which gives a ratio its standard error.
        is_ratio = np.array([bool(metric.per) for metric in self._metrics])
        below = np.where(is_ratio & (self._sums[:, 1] > 0), self._sums[:, 1], 1.0)
        self.slopes = np.column_stack([1 / below, -np.nan_to_num(self.values) / below * is_ratio])
        only_below = np.column_stack([0 * below, 1 / below])
        (stderrs, spread), counts = moments.stderrs(np.array([self.slopes, only_below]))

        self.unseen = np.zeros((len(self._metrics), 2))  # how far each may be below and above
        for surprise in (
            unseen.surprises(means, self._replications) if self._replications > 1 else ()
        ):
            if any(column.any() for column in surprise.tallies.values()):
                self.unseen = np.maximum(self.unseen, self._shift(surprise))
        # A ratio that rests on a few replications has a spread that they cannot show.
        few = counts / (1 + np.nan_to_num(spread) ** 2 * (counts - 1).clip(min=0))
        doubt = np.nan_to_num(self.values * scarcity(few, self._replications) / few.clip(min=1))
        self.unseen = np.maximum(self.unseen, (doubt * is_ratio)[:, None])
        rows = zip(self.values.tolist(), stderrs.tolist(), counts.tolist(), strict=True)
        self.estimates = {
            name: estimate(*row, sides, metric.bounds)
            for (name, metric), row, sides in zip(
                source.metrics.items(), rows, self.unseen.tolist(), strict=True
            )
        }

    def is_mostly_unseen(self, metric: str) -> bool:
        """Whether what was not seen makes up more of a metric's interval than the spread does."""
        spread = (self.estimates[metric].stderr or 0.0) * student(max(self._replications, 2))
        return bool(self.unseen[self._names.index(metric)].max() > spread)

    def one_hold(self) -> Floats:
        """How far a few more takeovers could move each metric, either way."""
        return self._shift(self._unseen.one_hold(self.means)).max(axis=1)

    def _terms(self, rows: Any, more: dict[str, Floats] | None = None) -> Floats:
        tallies = {name: column[rows] for name, column in self.means.items()}
        for name, column in (more or {}).items():
            tallies[name] = tallies[name] + column[rows] * (MORE / self._replications)
        return fleet_terms(self._metrics, Tallies(self._scenario, rows, tallies))

    def _shift(self, surprise: Surprise) -> Floats:
        """Metrics × how far down and up they move, if it comes where it matters the most."""
        shift = np.zeros((len(self._metrics), 2))
        more = dict(surprise.tallies)
        rows = np.flatnonzero(np.any(list(more.values()), axis=0)) if more else np.empty(0, int)
        changes = (
            self._terms(part, more) - self._terms(part)
            for part in (rows[at : at + _AT_ONCE] for at in range(0, len(rows), _AT_ONCE))
        )
        if surprise.group is not None and len(rows):
            groups, place = np.unique(surprise.group[rows], return_inverse=True)
            totals = np.zeros((len(groups), *self._sums.shape))
            for at, change in zip(range(0, len(rows), _AT_ONCE), changes, strict=True):
                np.add.at(totals, place[at : at + _AT_ONCE], np.moveaxis(change, 2, 0))
            changes = (each for each in [np.moveaxis(totals, 0, 2)])
        for change in changes:
            moved = fleet_values(self._metrics, self._sums[:, :, None] + change)
            moved = np.nan_to_num(moved - self.values[:, None])
            shift = np.maximum(shift, np.column_stack([-moved.min(axis=1), moved.max(axis=1)]))
        return shift


class Difference:
    """One run less another, replication by replication, so that the luck they share cancels."""

    def __init__(self, first: Accumulator, second: Accumulator, may_differ: bool) -> None:
        self._runs, self._may_differ = (first, second), may_differ
        self._names = [name for name in first.metrics if name in second.metrics and name != RISE]
        self._places = [[*map(list(run.metrics).index, self._names)] for run in self._runs]
        self._moments = Moments(len(self._names), 4)
        self._unequal, self._recorded = np.zeros(len(self._names)), Recorded()

    def add(self, first: Floats, second: Floats) -> None:
        """Take in what `Accumulator.add` returned for the same replications."""
        first, second = first[self._places[0]], second[self._places[1]]
        self._moments.add(np.concatenate([first - second, second], axis=1))
        self._unequal += (first != second).any(axis=1).sum(axis=1)

    def add_recorded(self, first: Mapping[str, float], second: Mapping[str, float]) -> None:
        """Take in the user's own metrics of one replication."""
        self._recorded.add({name: first[name] - second[name] for name in first if name in second})

    def estimates(self) -> dict[str, Estimate]:
        """Of the metrics that both runs have."""
        (one, other), (a, b) = (run.summary for run in self._runs), self._places
        slopes = np.hstack([one.slopes[a], one.slopes[a] - other.slopes[b]])
        stderrs, counts = self._moments.stderrs(slopes)
        unseen = np.maximum(one.unseen[a], other.unseen[b, ::-1])
        # Two runs may see plenty, and yet differ only in what is rare.
        if (rare := scarcity(self._unequal, self._runs[0].replications)).any():
            holds = np.maximum(one.one_hold()[a], other.one_hold()[b])
            unseen = np.maximum(unseen, (rare * holds)[:, None])
        found = dict.fromkeys(METRICS, Estimate())
        for place, name in enumerate(self._names):
            ours, theirs = (run.metrics[name].bounds for run in self._runs)
            found[name] = estimate(
                float(one.values[a[place]] - other.values[b[place]]),
                float(stderrs[place]),
                counts[place],
                (unseen[place] * self._may_differ).tolist(),
                (ours[0] - theirs[1], ours[1] - theirs[0]),
            )
        return found | self._recorded.estimates(is_signed=True)
