"""Folds the outcomes of batches, in order, into a run's metrics."""

from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.results.metrics import (
    COUNTS,
    METRICS,
    RISE,
    Tallies,
    asset_metrics,
    device_metrics,
    fleet_terms,
    fleet_values,
    formulas_of,
    rise_of,
    tallies_of,
)
from aptabm.results.outcomes import MAX_CELLS, Outcomes, percentiles
from aptabm.results.possible import Possible
from aptabm.results.recorded import Recorded
from aptabm.results.statistics import Estimate, Moments, running_sum
from aptabm.results.summary import AT_ONCE, Summary
from aptabm.rules.assets import FIRST_HELD, TICKS_HELD
from aptabm.rules.clocks import NEVER
from aptabm.rules.outcome import Outcome


class Accumulator:
    """Every sum is taken in one fixed order, so neither engine nor workers show in it."""

    def __init__(self, possible: Possible, cells: int = MAX_CELLS) -> None:
        self._possible = possible
        self.scenario = scenario = possible.scenario
        self.replications = 0
        self.recorded, self.is_steered = Recorded(), False
        # The metric that findings lead with. A fleet may have no data at all.
        self.headline = "data_at_risk" if scenario.fleet.data.any() else "time_compromised"
        formulas = formulas_of(scenario) | {RISE: rise_of(self.headline)}
        self.metrics = formulas | asset_metrics(scenario)  # in the order of every array
        self._formulas = list(formulas.values())
        self._is_ratio = np.array([bool(metric.per) for metric in self._formulas])
        self._moments = Moments(len(self.metrics), 2)
        self._tallies = [*tallies_of(scenario), "with_hold"]
        self._totals = np.zeros((len(self._tallies), len(scenario.fleet)))
        self._asset_totals = np.zeros(2 * len(scenario.assets))
        firsts = [f"{asset.id}.first_held" for asset in scenario.assets]
        self._outcomes = Outcomes([*self.metrics, *firsts], cells)
        # Of the replications that are not complete yet: tallies × replications × devices.
        self._open: Floats = np.empty(0)
        self._assets: Any = None
        self._devices_in = 0
        self._summary: Summary | None = None

    def add(self, outcome: Outcome) -> Floats:
        """Returns metrics × 2 × the replications that this completes.

        The two are a ratio's numerator and denominator, and for any other metric its value and 1.
        """
        if outcome.assets is not None:
            self._assets = outcome.assets
        if outcome.is_steered and not self.is_steered:
            self.is_steered, self._possible = True, self._possible.steered()
        self._gather(outcome)
        if self._devices_in < len(self.scenario.fleet):
            return np.empty((len(self.metrics), 2, 0))

        sums, self._summary = self._add_devices(), None
        self.replications += len(outcome.tallies)
        values = fleet_values(self._formulas, sums)
        shown, firsts = values, values[:0]
        if self.scenario.assets:
            held, firsts = self._add_assets()
            shown = np.concatenate([values, held])
        parts = np.stack([shown, np.ones_like(shown)], axis=1)
        parts[: len(sums)][self._is_ratio] = sums[self._is_ratio]
        self._moments.add(parts)
        if outcome.recorded is not None:
            self.recorded.add(outcome.recorded)
            self._outcomes.add_recorded(outcome.recorded)
        self._outcomes.add(np.concatenate([shown, firsts]))
        return parts

    @property
    def counts(self) -> dict[str, int]:
        return {name: int(self._totals[self._tallies.index(name)].sum()) for name in COUNTS}

    def estimates(self) -> dict[str, Estimate]:
        """Every built-in metric, whether or not it applies, then the assets' and the user's own."""
        found = dict.fromkeys(METRICS, Estimate()) | self.summary.estimates
        found |= self.recorded.estimates()
        columns = self.outcomes()
        del found[RISE]
        names = [name for name, each in found.items() if each.mean is not None and name in columns]
        rows = percentiles(np.array([columns[name] for name in names]))
        for name, row in zip(names, np.where(np.isnan(rows), None, rows).tolist(), strict=True):  # type: ignore[call-overload]
            found[name] = Estimate(*found[name][:5], *row)
        return found

    def outcomes(self) -> dict[str, Floats]:
        """A column for each metric, and one for when each asset first fell."""
        return {name: column for name, column in self._outcomes.columns().items() if name != RISE}

    def device_means(self) -> dict[str, Floats]:
        """Each device's metrics and counts, over all replications."""
        means = self.summary.means
        columns = device_metrics(Tallies(self.scenario, slice(None), means))
        return columns | {"chance_held": means["with_hold"]}

    @property
    def summary(self) -> Summary:
        if self._summary is None:
            self._summary = Summary(
                self._possible,
                self.metrics,
                self.replications,
                dict(zip(self._tallies, self._totals / self.replications, strict=True)),
                self._asset_totals / self.replications,
                self._moments,
            )
        return self._summary

    def _gather(self, outcome: Outcome) -> None:
        rows: Any = outcome.rows
        if not self._devices_in:
            shape = len(self._tallies), len(outcome.tallies), len(self.scenario.fleet)
            self._open = np.empty(shape)
        self._devices_in += len(rows)
        if (rows[1:] - rows[:-1] == 1).all():  # the usual case, and several times faster
            rows = slice(rows[0], rows[-1] + 1)
        for name, values in zip(self._tallies[:-1], self._open, strict=False):
            values[:, rows] = outcome.tallies[name]

    def _add_devices(self) -> Floats:
        """Add the open replications to the totals. Returns their `fleet_terms`."""
        values, self._open, self._devices_in = self._open, np.empty(0), 0
        values[-1] = values[self._tallies.index("ticks_held")] > 0
        self._totals = running_sum(self._totals, values.transpose(1, 0, 2))
        sums: Any = 0.0
        for start in range(0, values.shape[2], AT_ONCE):
            rows = slice(start, start + AT_ONCE)
            named = dict(zip(self._tallies, values[:, :, rows], strict=True))
            sums += fleet_terms(self._formulas, Tallies(self.scenario, rows, named))
        return sums

    def _add_assets(self) -> tuple[Floats, Floats]:
        """Returns each asset's two metrics, and when it first fell, by replication."""
        scenario, (ticks, first) = self.scenario, self._assets.T[[TICKS_HELD, FIRST_HELD]]
        span = scenario.ticks(scenario.horizon) - scenario.ticks(scenario.warmup)
        held = np.stack([ticks / span, ticks > 0], axis=1).reshape(2 * len(ticks), -1)
        self._asset_totals = running_sum(self._asset_totals, held.T)
        return held, np.where(first < NEVER, first / scenario.ticks_per_unit, np.nan)
