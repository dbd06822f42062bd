"""What the results of `sweep` and `compare` share: every metric of several runs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.results.metrics import METRICS
from aptabm.results.statistics import Estimate
from aptabm.scenario.scenario import Scenario
from aptabm.studies.answer import Answer, Stored
from aptabm.studies.precision import check_metric

if TYPE_CHECKING:
    import pandas as pd

_LEADING = ("protection_level", "data_at_risk", "time_compromised")


@dataclass(frozen=True, eq=False, repr=False)
class Experiment(Answer):
    """Several runs of one scenario."""

    wanted_metric: str | None
    values: Floats  # runs × METRICS × the fields of an Estimate; NaN where undefined

    @property
    def metric(self) -> str:
        """The metric to lead with: the one asked for, or else one that differs between runs."""
        defined = self.metric_names
        if self.wanted_metric in defined:
            return str(self.wanted_metric)
        names = [name for name in (*_LEADING, *METRICS) if name in defined]
        means = dict(zip(METRICS, self.values[:, :, 0].T, strict=True))
        return next((n for n in names if np.nanmin(means[n]) < np.nanmax(means[n])), names[0])

    @property
    def metric_names(self) -> list[str]:
        """The names of the metrics that some run defines."""
        means = zip(METRICS, self.values[:, :, 0].T, strict=True)
        return [name for name, column in means if not np.isnan(column).all()]

    @property
    def details(self) -> list[str]:
        if self.wanted_metric in (None, self.metric):
            return []
        return [f"`{self.wanted_metric}` is undefined here, so `{self.metric}` leads."]

    def _chosen(self, metric: str | None) -> str:
        check_metric(metric)
        if metric and metric not in self.metric_names:
            choices = ", ".join(self.metric_names)
            raise InputError(f"`{metric}` is undefined in this scenario. Choose from {choices}.")
        return metric or self.metric

    def _header(self) -> dict[str, Any]:
        return super()._header() | {"metric": self.metric}

    def _arrays(self) -> dict[str, Any]:
        return {"values": self.values}

    @classmethod
    def _fields(cls, scenario: Scenario, summary: Stored, arrays: Stored) -> dict[str, Any]:
        return {"wanted_metric": summary["metric"], **arrays}


def tidy(labels: Mapping[str, Any], values: Floats, extras: Mapping[str, Any]) -> pd.DataFrame:
    """A row per run and defined metric. `labels` and `extras` have an entry per run."""
    import pandas as pd

    run, metric = np.nonzero(~np.isnan(values[:, :, 0]))

    def spread(columns: Mapping[str, Any]) -> dict[str, Any]:
        return {name: pd.Series(column).array.take(run) for name, column in columns.items()}

    columns = spread(labels) | {"metric": pd.Series(list(METRICS)).array.take(metric)}
    columns |= dict(zip(Estimate._fields, values[run, metric].T, strict=False))
    return pd.DataFrame(columns | spread({k: v for k, v in extras.items() if k not in columns}))


def of_metric(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """One metric's rows, with its name heading the means, and no empty columns."""
    rows = table[table["metric"] == metric].drop(columns="metric").reset_index(drop=True)
    return rows.dropna(axis="columns", how="all").rename(columns={"mean": metric})


def metrics_json(values: Floats) -> dict[str, dict[str, float | None]]:
    """One run's metrics, as `run` gives them."""
    rows = np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
    return {
        name: dict(zip(Estimate._fields, row, strict=False))
        for name, row in zip(METRICS, rows, strict=True)
    }
