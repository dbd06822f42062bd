"""Folds the outcomes of batches, in order, into a run's metrics."""

from typing import Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.results.metrics import COUNTS, METRICS, device_metrics, fleet_metrics, fleet_terms
from aptabm.results.statistics import Estimate, Moments, running_sum
from aptabm.rules.outcome import Outcome
from aptabm.scenario.scenario import Scenario


class Ledger:
    """Every sum is taken in one fixed order, so neither engine nor workers show in it."""

    def __init__(self, scenario: Scenario, per_device: bool = True) -> None:
        self.scenario = scenario
        self.replications = 0
        self.counts = dict.fromkeys(COUNTS, 0)
        self._moments = Moments(len(METRICS))
        self._open: Floats | None = None  # sums of a replication that is not complete yet
        self._devices_in = 0
        self._per_device = per_device
        self._names: list[str] = []
        self._device_sums = self._device_counts = np.empty((0, 0))

    def add(self, outcome: Outcome) -> Floats:
        """Returns replications × METRICS for the replications that this outcome completes."""
        scenario, rows, tallies = self.scenario, outcome.rows, outcome.tallies
        for name in COUNTS:
            self.counts[name] += int(tallies[name].sum())
        metrics = device_metrics(scenario, rows, tallies)
        if self._per_device:
            self._add_devices(rows, {**metrics, **{name: tallies[name] for name in COUNTS}})

        terms = fleet_terms(scenario, rows, tallies, metrics)
        by_device = np.array(list(terms.values())).transpose(2, 0, 1)
        so_far = np.zeros(by_device.shape[1:]) if self._open is None else self._open
        self._open = sums = running_sum(so_far, by_device)
        self._devices_in += len(rows)
        if self._devices_in < len(scenario.fleet):
            return np.empty((0, len(METRICS)))

        self._open, self._devices_in = None, 0
        self.replications += len(tallies)
        fleet = fleet_metrics(scenario, dict(zip(terms, sums, strict=True)))
        absent = np.full(len(tallies), np.nan)
        values = np.array([fleet.get(name, absent) for name in METRICS]).T
        self._moments.add(values)
        return values

    def estimates(self) -> dict[str, Estimate]:
        return dict(zip(METRICS, self._moments.estimates(), strict=True))

    def device_means(self) -> dict[str, Floats]:
        """Each device's metrics and counts, averaged over the replications that define them."""
        with np.errstate(invalid="ignore"):
            means = self._device_sums / self._device_counts
        return dict(zip(self._names, means, strict=True))

    def _add_devices(self, rows: Any, metrics: dict[str, Any]) -> None:
        if not self._names:
            self._names = list(metrics)
            self._device_sums = np.zeros((len(metrics), len(self.scenario.fleet)))
            self._device_counts = np.zeros(self._device_sums.shape, np.int64)
        if len(rows) == rows[-1] - rows[0] + 1 and (np.diff(rows) == 1).all():
            rows = slice(rows[0], rows[-1] + 1)  # the usual case, and several times faster
        values = np.array(list(metrics.values()), float).transpose(1, 0, 2)
        undefined = np.isnan(values)
        values[undefined] = 0.0
        self._device_sums[:, rows] = running_sum(self._device_sums[:, rows], values)
        self._device_counts[:, rows] += len(values) - undefined.sum(axis=0)
