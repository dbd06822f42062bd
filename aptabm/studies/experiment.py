"""What the results of `sweep` and `compare` share: every metric of several runs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from aptabm.errors import InputError, near_match
from aptabm.results.metrics import METRICS
from aptabm.results.outcomes import PERCENTILES
from aptabm.results.statistics import Estimate
from aptabm.results.store import Tables
from aptabm.scenario.scenario import Scenario
from aptabm.studies.base import Json, StudyResult

if TYPE_CHECKING:
    import pandas as pd

# By metric, a record per run with the fields of an Estimate. NaN stands for undefined.
Estimates = Mapping[str, NDArray[np.void]]

_LEADING = ("protection_level", "data_at_risk", "time_compromised")


@dataclass(frozen=True, eq=False, repr=False)
class Experiment(StudyResult):
    """Several runs of one scenario."""

    wanted_metric: str | None
    estimates: Estimates

    @property
    def metric(self) -> str:
        """The metric to lead with: the one asked for, or else one that differs between runs."""
        defined = self.metric_names
        if self.wanted_metric in defined:
            return str(self.wanted_metric)
        means = {n: self.estimates[n]["mean"] for n in (*_LEADING, *defined) if n in defined}
        varying = (name for name, each in means.items() if np.nanmin(each) < np.nanmax(each))
        return next(varying, next(iter(means)))

    @property
    def metric_names(self) -> list[str]:
        """The names of the metrics that some run defines."""
        return [name for name, each in self.estimates.items() if not np.isnan(each["mean"]).all()]

    @property
    def details(self) -> list[str]:
        if self.wanted_metric in (None, self.metric):
            return []
        return [f"`{self.wanted_metric}` is undefined here, so `{self.metric}` leads."]

    def _chosen(self, metric: str | None) -> str:
        if metric and metric not in (names := self.metric_names):
            hint = near_match(str(metric), names) or f" Choose from {', '.join(names)}."
            raise InputError(f"`{metric}` is undefined in this scenario.{hint}")
        return metric or self.metric

    def _header(self) -> dict[str, Any]:
        return super()._header() | {"metric": self.metric}

    def _store(self) -> Tables:
        return {"estimates": self.estimates}

    @classmethod
    def _restore(cls, scenario: Scenario, summary: Json, tables: Tables) -> dict[str, Any]:
        return {"wanted_metric": summary["metric"], "estimates": tables["estimates"]}


def is_gain(metric: str) -> bool:
    """Whether more of it is known to be better for the defender."""
    return metric in METRICS and METRICS[metric].is_gain


def undefined(runs: int, fields: Sequence[str] = Estimate._fields) -> NDArray[np.void]:
    return np.full(runs, np.nan, [(field, float) for field in fields])


def tabulate(
    runs: Sequence[Mapping[str, Estimate]],
    names: Iterable[str],
    fields: Sequence[str] = Estimate._fields,
) -> Estimates:
    """These metrics of the runs, any of which may lack some."""
    estimates = {name: undefined(len(runs), fields) for name in names}
    for run, found in enumerate(runs):
        for name, each in found.items():
            estimates[name][run] = tuple(getattr(each, field) for field in fields)
    return estimates


def tidy(
    labels: Mapping[str, Any], estimates: Estimates, extras: Mapping[str, Any]
) -> pd.DataFrame:
    """A row per run and defined metric. `labels` and `extras` have an entry per run."""
    import pandas as pd

    values = np.stack(list(estimates.values()), axis=1)
    run, metric = np.nonzero(~np.isnan(values["mean"]))

    def spread(columns: Mapping[str, Any]) -> dict[str, Any]:
        return {name: pd.Series(column).array.take(run) for name, column in columns.items()}

    columns = spread(labels) | {"metric": pd.Series(list(estimates)).array.take(metric)}
    columns |= {field: values[field][run, metric] for field in values.dtype.names or ()}
    return pd.DataFrame(columns | spread({k: v for k, v in extras.items() if k not in columns}))


def of_metric(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """One metric's rows, with its name heading the means, and no empty columns."""
    rows = table[table["metric"] == metric].reset_index(drop=True)
    rows = rows.drop(columns=["metric", *PERCENTILES], errors="ignore")
    heading = "mean" if metric in table else metric  # a user's metric may share a column's name
    return rows.dropna(axis="columns", how="all").rename(columns={"mean": heading})


def metrics_json(estimates: Estimates, run: int) -> dict[str, dict[str, float | None]]:
    """One run's metrics, as `run` gives them."""
    return {
        name: numbers_json(each.dtype.names, each.item(run)) for name, each in estimates.items()
    }


def numbers_json(names: Any, numbers: Iterable[float]) -> dict[str, float | None]:
    return {name: None if math.isnan(x) else x for name, x in zip(names, numbers, strict=True)}
