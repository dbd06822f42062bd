"""The values of a run, as tables and in words."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.results.metrics import Metric, metrics_of, says_something
from aptabm.results.outcomes import (
    PERCENTILES,
    BadRuns,
    bad_runs,
    percentile_interval,
    run_that_lost_an_asset,
)
from aptabm.results.rounds import RoundHistory
from aptabm.results.statistics import Estimate
from aptabm.results.timeline import Timeline
from aptabm.studies.base import StudyResult
from aptabm.studies.inputs import Extension
from aptabm.viz import findings
from aptabm.viz.wording import FAR_ABOVE, share_words

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class RunValues(StudyResult):
    """The part of `Result` that neither draws nor stores."""

    engine: str
    replications: int
    estimates: Mapping[str, Estimate]  # every metric, whether or not it applies
    counts: Mapping[str, int]
    device_columns: Mapping[str, Floats]
    learning_columns: Mapping[str, Any] | None
    rounds: RoundHistory | None
    make_timeline: Callable[[], Timeline]  # sorting the events can outlast the run, so it waits
    outcome_columns: Mapping[str, Any]
    extension: Extension = field(default_factory=Extension)  # which a folder does not keep
    stored_runs: Mapping[str, Timeline] | None = None  # further timelines, once it is reopened

    @property
    def finding(self) -> str:
        shares = self.device_columns["time_compromised"]
        risk = self.estimates["data_at_risk"]
        if self._bad_runs or not risk.mean or (risk.ci_high or 0) < FAR_ABOVE * risk.mean:
            return findings.finding(self.scenario, self.estimates, shares, self._bad_runs)
        # What was seen says little of where the risk lies.
        seen = findings.finding(self.scenario, self.estimates, 0 * shares, None)
        return f"{seen} With events too rare to show, it may be {share_words(risk.ci_high or 0)}."

    @property
    def details(self) -> list[str]:
        rounds = findings.rounds_words(self.scenario, self.rounds) if self.rounds else ()
        return [*findings.details(self.scenario, self.estimates, self.replications), *rounds]

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row per metric that applies: mean, stderr, ci_low, ci_high, theory and percentiles."""
        import pandas as pd

        defined = {name: each for name, each in self.estimates.items() if each.mean is not None}
        index = pd.Index(list(defined), name="metric")
        return pd.DataFrame(list(defined.values()), index, list(Estimate._fields), float)

    @cached_property
    def devices(self) -> pd.DataFrame:
        """A row per device, labelled by id, with its means over the replications."""
        return self._device_frame().copy().set_index("id", drop=False).rename_axis(None)

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """A row per replication and a column per metric, and when each asset first fell."""
        import pandas as pd

        frame = pd.DataFrame(self.outcome_columns or {"replication": np.empty(0, int)})
        return frame.set_index("replication", drop=False).rename_axis(None)

    @cached_property
    def percentiles(self) -> pd.DataFrame:
        """A row per metric and percentile of the replications' values, with its 95% interval."""
        import pandas as pd

        rows = []
        for name in self.metrics.index.intersection(self.outcomes.columns):
            values, bounds = self.outcome_columns[name], self._metric(name).bounds
            for label, share in PERCENTILES.items():
                value = getattr(self.estimates[name], label)
                rows.append((name, label, value, *percentile_interval(values, share, bounds)))
        return pd.DataFrame(rows, columns=["metric", "percentile", "value", "ci_low", "ci_high"])

    @property
    def bad_run(self) -> int | None:
        """A typical one of the few replications that carry the risk or lose an asset, if few do."""
        if self._bad_runs or self.scenario.settling_time:
            return self._bad_runs.example if self._bad_runs else None
        assets = [asset.id for asset in self.scenario.assets]
        return run_that_lost_an_asset(self.outcome_columns, assets)

    def by(self, column: str) -> pd.DataFrame:
        """The risk by `type`, or by any column of the inventory, with the greatest first.

        A group's `data_at_risk` is its part of the fleet's, so the column adds up to that.
        """
        devices = self._device_frame()
        labels = self.scenario.column(column)
        risk = devices["data"] * devices["time_compromised"] / (devices["data"].sum() or np.nan)
        sums = [name for name in ("data", "breaches", "hops", "damage") if name in devices]
        groups = devices[sums].assign(devices=1, data_at_risk=risk).groupby(labels, sort=False)
        table = groups.sum()[["devices", *sums[:1], "data_at_risk", *sums[1:]]].rename_axis(column)
        table.insert(3, "share_of_risk", table["data_at_risk"] / (risk.sum() or np.nan))
        table.insert(4, "time_compromised", devices["time_compromised"].groupby(labels).mean())
        return table.sort_values("data_at_risk", ascending=False, kind="stable")

    @cached_property
    def timeline(self) -> Timeline:
        return replace(self.make_timeline(), rounds=self.rounds)

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """Who held each device when: device, start, end and holder."""
        return self.timeline.interval_frame()

    @cached_property
    def events(self) -> pd.DataFrame:
        return self.timeline.event_frame()

    @cached_property
    def learning(self) -> pd.DataFrame | None:
        """Attack rate and utilities by cycle. None for a `scheduled` defender."""
        import pandas as pd

        return None if self.learning_columns is None else pd.DataFrame(self.learning_columns)

    @cached_property
    def allocations(self) -> pd.DataFrame | None:
        """Both sides' CPUs by Blotto round and device. None without rounds."""
        return self.rounds.allocation_frame() if self.rounds else None

    def overviews(self) -> dict[str, pd.DataFrame]:
        shown = [name for name in self.metrics.index if says_something(name, self.scenario)]
        metrics = self.metrics.loc[shown].drop(columns=["p50", "p99"])
        if self.replications < 100 or self.scenario.settling_time:  # too few, or of no set length
            metrics = metrics.drop(columns="p95")
        else:
            metrics.loc[metrics.index.str.endswith(".chance_held"), "p95"] = np.nan
        meanings = {name: metric.meaning for name, metric in metrics_of(self.scenario).items()}
        metrics = metrics.dropna(axis="columns", how="all")
        return {"Metrics": metrics.assign(meaning=[meanings.get(name, "") for name in shown])}

    def _metric(self, name: str) -> Metric:
        return metrics_of(self.scenario).get(name) or Metric("", None, bounds=(-np.inf, np.inf))

    @cached_property
    def _bad_runs(self) -> BadRuns | None:
        """The length of a run for the long run is arbitrary, and so is the chance of a bad one."""
        bad = None if self.scenario.settling_time else bad_runs(self.outcome_columns)
        # Runs that are milder than the mean may be are not the bad ones.
        return bad if bad and bad.size >= (self.estimates["data_at_risk"].ci_high or 0) else None

    def _device_frame(self) -> pd.DataFrame:
        """It shares the result's own arrays, so it is only for reading."""
        import pandas as pd

        fleet = self.scenario.fleet
        columns = {"id": fleet.id, "name": fleet.name, "type": fleet.type, "data": fleet.data}
        columns |= self.device_columns
        columns |= {name: column for name, column in fleet.extra.items() if name not in columns}
        return pd.DataFrame(columns, copy=False)

    def _is_as_kept(self, replication: int, outcomes: Mapping[str, Floats]) -> bool:
        """Whether a replication, played again, has the values that the result keeps of it."""
        if replication not in self.outcomes.index:
            return True
        kept = self.outcomes.loc[replication].drop("replication").dropna()
        again = [outcomes.get(name, [np.nan])[0] for name in kept.index]
        # Another version may add up in another order.
        return np.allclose(kept, again, rtol=1e-11, atol=1e-13)
