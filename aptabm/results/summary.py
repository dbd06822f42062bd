"""The estimates and intervals that a run's sums give."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.results.metrics import Metric, Tallies, fleet_terms, fleet_values
from aptabm.results.outcomes import chance_interval
from aptabm.results.possible import Possible
from aptabm.results.statistics import MORE, Moments, estimate, scarcity, student
from aptabm.results.unseen import Surprise, Unseen

AT_ONCE = 16_384  # devices, so that their formulas work within the processor's cache


class Summary:
    """Arrays have an entry per metric: first those with a formula, and then the assets'.

    `means` has each device's mean tallies, and `assets` the means of the assets' metrics.
    """

    def __init__(
        self,
        possible: Possible,
        metrics: Mapping[str, Metric],
        replications: int,
        means: dict[str, Floats],
        assets: Floats,
        moments: Moments,
    ) -> None:
        self.means, self._names = means, list(metrics)
        self._scenario, self._replications = possible.scenario, replications
        self._unseen = Unseen(possible, means, replications)
        self._formulas = [metric for metric in metrics.values() if metric.formula]
        starts = range(0, len(self._scenario.fleet), AT_ONCE)
        self._sums = np.add.reduce([self._terms(slice(at, at + AT_ONCE)) for at in starts])
        self._values = fleet_values(self._formulas, self._sums)
        self.values = np.concatenate([self._values, assets])

        # How each value moves with its two parts, which gives a ratio its standard error.
        ratios = [place for place, metric in enumerate(self._formulas) if metric.per]
        slopes = np.zeros((2, len(metrics), 2))  # the second row is for a denominator alone
        slopes[0, :, 0] = 1.0
        for place in ratios:
            if below := self._sums[place, 1]:
                slopes[:, place] = [1 / below, -self.values[place] / below], [0.0, 1 / below]
        self.slopes = slopes[0]
        (stderrs, spreads), counts = moments.stderrs(slopes)

        self.unseen = np.zeros((len(metrics), 2))  # how far each may be below and above
        if replications > 1:
            self._widen_by(self._unseen.surprises())
            if len(assets):
                sides = self._unseen.of_assets(assets[::2], assets[1::2])
                self.unseen[len(self._formulas) :] = sides * MORE / replications
            # A ratio that rests on a few replications has a spread that they cannot show.
            for place in ratios:
                few = replications / (1 + spreads[place] ** 2 * (replications - 1))
                doubt = self.values[place] * scarcity(few, replications) / max(few, 1)
                self.unseen[place] = np.fmax(self.unseen[place], doubt)
        self._rare = self.unseen.max(axis=1)  # the part that more replications would narrow
        self._widen_by(self._unseen.cut_episodes())
        columns = (each.tolist() for each in (self.values, stderrs, counts, self.unseen))
        self.estimates = {
            name: estimate(*row, metric.bounds)  # type: ignore[call-arg]
            for (name, metric), *row in zip(metrics.items(), *columns, strict=True)
        }
        for name in self._names[len(self._formulas) + 1 :: 2]:  # each asset's chance
            if (found := self.estimates[name]).ci_low != found.ci_high:
                low, high = chance_interval(round((found.mean or 0) * replications), replications)
                self.estimates[name] = found._replace(ci_low=low, ci_high=high)

    def is_mostly_unseen(self, metric: str) -> bool:
        """Whether what was not seen makes up more of a metric's interval than the spread does."""
        spread = (self.estimates[metric].stderr or 0.0) * student(max(self._replications, 2))
        return bool(self._rare[self._names.index(metric)] > spread)

    @cached_property
    def one_hold(self) -> Floats:
        """How far a few more takeovers could move each metric, either way."""
        devices = self._shift(self._unseen.one_hold()).max(axis=1)
        return np.append(devices, self._unseen.one_asset_hold() * MORE / self._replications)

    def _widen_by(self, surprises: Iterable[Surprise]) -> None:
        shifts = self.unseen[: len(self._formulas)]
        for surprise in surprises:
            np.maximum(shifts, self._shift(surprise), out=shifts)

    def _terms(self, rows: Any) -> Floats:
        tallies = {name: column[rows] for name, column in self.means.items()}
        return fleet_terms(self._formulas, Tallies(self._scenario, rows, tallies))

    def _change(self, rows: Ints, more: Mapping[str, Floats]) -> Floats:
        """What a few more of these tallies would do to each of these devices' `fleet_terms`."""
        tallies = {name: column[rows] * np.ones((2, 1)) for name, column in self.means.items()}
        for name in more.keys() & tallies.keys():
            tallies[name][1] += more[name][rows] * (MORE / self._replications)
        terms = fleet_terms(self._formulas, Tallies(self._scenario, rows, tallies), False)
        return terms[:, :, 1] - terms[:, :, 0]

    def _shift(self, surprise: Surprise) -> Floats:
        """Metrics × how far down and up they move, if it comes where it matters the most."""
        shift, more = np.zeros((len(self._formulas), 2)), surprise.tallies
        rows = np.flatnonzero(np.any(list(more.values()), axis=0)) if more else np.empty(0, int)
        parts = [slice(at, at + AT_ONCE) for at in range(0, len(rows), AT_ONCE)]
        changes: Any = (self._change(rows[part], more) for part in parts)
        if surprise.group is not None and len(rows):
            groups, place = np.unique(surprise.group[rows], return_inverse=True)
            totals = np.zeros((len(groups), *self._sums.shape))
            for part, change in zip(parts, changes, strict=True):
                np.add.at(totals, place[part], np.moveaxis(change, 2, 0))
            changes = [np.moveaxis(totals, 0, 2)]
        for change in changes:
            moved = fleet_values(self._formulas, self._sums[:, :, None] + change)
            moved = np.nan_to_num(moved - self._values[:, None])
            shift = np.maximum(shift, np.column_stack([-moved.min(axis=1), moved.max(axis=1)]))
        return shift
