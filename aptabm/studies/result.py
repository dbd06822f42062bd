"""What `run` returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError, counted, near_match
from aptabm.results.folder import read_summary
from aptabm.results.metrics import Metric, metrics_of, says_something
from aptabm.results.outcomes import (
    PERCENTILES,
    BadRuns,
    bad_runs,
    percentile_interval,
    run_that_lost_an_asset,
    typical_run,
)
from aptabm.results.rounds import Rounds
from aptabm.results.statistics import Estimate
from aptabm.results.store import Tables, timeline_as_tables, timeline_from_tables
from aptabm.results.timeline import Timeline
from aptabm.rules.outcome import MAX_EVENTS
from aptabm.scenario.scenario import Scenario
from aptabm.studies.base import Json, Picture, StudyResult
from aptabm.studies.inputs import Extension, hash_of
from aptabm.viz import findings
from aptabm.viz.wording import MOST_ROWS, in_file, share_words

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from aptabm.viz.view import ShownRun, Sort, Time

_FAR_ABOVE = 5  # times the mean, from which the top of its interval belongs in the finding


@dataclass(frozen=True, eq=False, repr=False)
class Result(StudyResult):
    """A run's metrics over all replications, and the timeline of the first."""

    kind = "run"

    engine: str
    replications: int
    estimates: Mapping[str, Estimate]  # every metric, whether or not it applies
    counts: Mapping[str, int]
    device_columns: Mapping[str, Floats]
    learning_columns: Mapping[str, Any] | None
    rounds: Rounds | None
    make_timeline: Callable[[], Timeline]  # sorting the events can outlast the run, so it waits
    outcome_columns: Mapping[str, Any]
    extension: Extension | None = None  # the code that it ran with; a folder does not keep that
    stored_runs: Mapping[str, Timeline] = field(default_factory=dict)

    @property
    def finding(self) -> str:
        shares = self.device_columns["time_compromised"]
        risk = self.estimates["data_at_risk"]
        if self._bad_runs or not risk.mean or (risk.ci_high or 0) < _FAR_ABOVE * risk.mean:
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

    def replay(
        self,
        replication: int,
        *,
        setup: Any = None,
        model: Any = None,
        max_events: int = MAX_EVENTS,
    ) -> Result:
        """One replication alone, with its timeline.

        Args:
            replication: Its number, as in `outcomes`.
            setup, model: As given to `run`. Only a result that was reopened needs them again.
            max_events: Past these, the timeline is binned.
        """
        from aptabm.studies.conclusion import conclude, play_alone

        first = self.timeline.replication if self.replications == 1 else 0
        if (
            not isinstance(replication, Integral)
            or not 0 <= replication - first < self.replications
        ):
            last = first + self.replications - 1
            raise InputError(f"replication must be from {first} to {last}, not {replication!r}.")
        extension = Extension(setup, model) or self.extension or Extension()
        played = play_alone(self.scenario, int(replication), extension, max_events, self.engine)
        result = Result(**conclude(*played, []), inputs=hash_of(self.digest, int(replication)))
        if replication in self.outcomes.index:
            row, again = self.outcomes.loc[replication].dropna(), result.outcomes.iloc[0].dropna()
            if not row.sort_index().equals(again.sort_index()):
                raise InputError(
                    f"Replication {replication} comes out differently now. Pass the `setup` and "
                    "`model` that it ran with, and use the same strategies and aptabm."
                )
        return result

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

    def save(self, folder: str | PathLike[str] | None = None, force: bool = False) -> Path:
        folder = self.default_folder if folder is None else Path(folder)
        if not force and self._differs_from(folder):
            raise InputError(
                f"{folder} holds different results of the same scenario. Choose another folder, "
                "or use --force (force=True in Python) to replace them."
            )
        return super().save(folder, force)

    def plot_timeline(
        self,
        ax: Axes | None = None,
        devices: Iterable[str] | str | None = None,
        start: Time | None = None,
        end: Time | None = None,
        sort: Sort | None = None,
        group: str | bool | None = None,
    ) -> Axes:
        """Who held each device when: lanes, or a heat map of time held where they would not fit.

        `devices` are ids. `start` and `end` are time units, or durations such as "2w". `sort` is
        "listed", "exposure" or "name". `group` is "type", a column of the inventory, or False.
        More than 60 devices are by default grouped by type and sorted by exposure.
        """
        from aptabm.viz.style import shown_axes
        from aptabm.viz.timeline import draw_timeline, timeline_size
        from aptabm.viz.view import choose_view

        view = choose_view(self.timeline, devices, start, end, sort, group)
        return draw_timeline(view, shown_axes(ax, timeline_size(view)), self._means)

    def plot_graph(self, ax: Axes | None = None, at: Time | None = None) -> Axes:
        """The network, coloured by holder at a time, or else by exposure over all replications."""
        from aptabm.viz.graph import GRAPH_SIZE, plot_graph
        from aptabm.viz.style import shown_axes

        exposure = self.device_columns["time_compromised"] if at is None else None
        return plot_graph(self.timeline, at, exposure, shown_axes(ax, GRAPH_SIZE))

    def animate(
        self,
        path: str | PathLike[str],
        start: Time | None = None,
        end: Time | None = None,
        seconds: float = 10,
    ) -> Path:
        """Play the network in a file: the replication that the report shows.

        Args:
            path: Ends in .gif, .png or .webp.
            start, end: As for `plot_timeline`.
            seconds: How long it plays, at ten frames a second, before it repeats.
        """
        from aptabm.viz.animation import animate

        return animate(self._explorable().timeline, Path(path), start, end, seconds)

    def plot_exceedance(self, metric: str = "data_at_risk", ax: Axes | None = None) -> Axes:
        """The chance that one replication's metric exceeds each value."""
        from aptabm.viz.style import shown_axes

        if metric not in (names := self.metrics.index.intersection(self.outcomes.columns).tolist()):
            hint = near_match(str(metric), names) or f" Choose from: {', '.join(names) or 'none'}."
            raise InputError(f"This result has no values of {metric!r} by replication.{hint}")
        return self._exceedance(metric, shown_axes(ax, (8, 4)))

    def plot_learning(self, ax: Axes | None = None) -> Axes:
        from aptabm.viz.learning import plot_learning
        from aptabm.viz.style import shown_axes

        if self.learning is None:
            raise InputError("A `scheduled` defender learns nothing, so there is no curve.")
        return plot_learning(self.learning, shown_axes(ax))

    def plot_protection(self, ax: Axes | None = None) -> Axes:
        """The protection level in each round of a Blotto contest."""
        from aptabm.viz.rounds import plot_protection
        from aptabm.viz.style import shown_axes

        return plot_protection(self._played_rounds(), ax=shown_axes(ax))

    def plot_allocations(self, ax: Axes | None = None) -> Axes:
        """Where each side put its CPUs in each Blotto round."""
        from aptabm.viz.rounds import ALLOCATIONS_SIZE, plot_allocations
        from aptabm.viz.style import shown_axes

        return plot_allocations(self._played_rounds(), shown_axes(ax, ALLOCATIONS_SIZE))

    def _exceedance(self, metric: str, ax: Axes | None = None) -> Axes:
        from aptabm.viz.exceedance import plot_exceedance

        is_share = self._metric(metric).bounds == (0, 1)
        return plot_exceedance(self.outcome_columns[metric], metric, is_share, ax)

    def _metric(self, name: str) -> Metric:
        return metrics_of(self.scenario).get(name) or Metric("", None, bounds=(-np.inf, np.inf))

    @cached_property
    def _bad_runs(self) -> BadRuns | None:
        """The length of a run for the long run is arbitrary, and so is the chance of a bad one."""
        bad = None if self.scenario.settling_time else bad_runs(self.outcome_columns)
        # Runs that are milder than the mean may be are not the bad ones.
        return bad if bad and bad.size >= (self.estimates["data_at_risk"].ci_high or 0) else None

    @cached_property
    def _runs(self) -> Mapping[str, Timeline]:
        """Replications to draw where the first would mislead: `bad` and `usual`, or `typical`."""
        if self.stored_runs or not self.outcome_columns:
            return self.stored_runs
        from aptabm.studies.conclusion import play_alone

        risk = self.outcome_columns.get("data_at_risk", self.outcome_columns["time_compromised"])
        median = int(np.argsort(risk, kind="stable")[len(risk) // 2])
        numbers = {"bad": self.bad_run, "usual": median}
        if self.bad_run is None:
            numbers = {"typical": typical_run(risk)}
        how = self.extension or Extension(), MAX_EVENTS, self.engine
        return {
            name: play_alone(self.scenario, number, *how)[2].timeline()
            for name, number in numbers.items()
            if number is not None
        }

    @property
    def _means(self) -> Floats | None:
        """Each device's share of time held over all replications, if there are several."""
        return self.device_columns["time_compromised"] if self.replications > 1 else None

    def _device_frame(self) -> pd.DataFrame:
        """It shares the result's own arrays, so it is only for reading."""
        import pandas as pd

        fleet = self.scenario.fleet
        columns = {"id": fleet.id, "name": fleet.name, "type": fleet.type, "data": fleet.data}
        columns |= self.device_columns
        columns |= {name: column for name, column in fleet.extra.items() if name not in columns}
        return pd.DataFrame(columns, copy=False)

    def _played_rounds(self) -> Rounds:
        if self.rounds is None:
            raise InputError("The scenario has no `blotto` section, so there are no rounds.")
        return self.rounds

    def _differs_from(self, folder: Path) -> bool:
        """A live simulation can take one scenario to different ends."""
        with suppress(InputError):
            earlier = read_summary(folder)
            outcome = earlier.get("replications"), earlier.get("counts")
            is_same = outcome == (self.replications, self.counts)
            return earlier.get("digest") == self.digest and not is_same
        return False

    def _json(self) -> dict[str, Any]:
        scenario = self.scenario
        answer = {
            "engine": self.engine,
            "replications": self.replications,
            "link_count": len(scenario.links),
            "counts": dict(self.counts),
            "metrics": {name: estimate._asdict() for name, estimate in self.estimates.items()},
        }
        if scenario.blotto and scenario.blotto.mode == "race":  # where CPUs set the intervals
            means = zip(
                scenario.fleet.id, self.device_columns["mean_interval"].tolist(), strict=True
            )
            answer["devices"] = [
                {"id": device, "mean_interval": None if np.isnan(mean) else mean}
                for device, mean in means
            ]
        return answer

    def _summary(self) -> dict[str, Any]:
        return self.to_json() | {"binned": self.timeline.events is None}

    def _store(self) -> Tables:
        return {
            **timeline_as_tables(self.timeline),
            **{
                name: table
                for run, timeline in self._runs.items()
                for name, table in timeline_as_tables(timeline, f"{run}_").items()
            },
            "outcomes": self.outcome_columns,
            "devices": self.device_columns,
            "learning": self.learning_columns or {},
            "rounds": vars(self.rounds) | {"devices": None} if self.rounds else {},
        }

    @classmethod
    def _restore(cls, scenario: Scenario, summary: Json, tables: Tables) -> dict[str, Any]:
        rounds: dict[str, Any] = {"protection": None, "value": None, **tables.get("rounds", {})}
        timeline = timeline_from_tables(scenario, tables)
        return {
            **{key: summary[key] for key in ("engine", "replications", "counts")},
            "estimates": {name: Estimate(**each) for name, each in summary["metrics"].items()},
            "device_columns": tables["devices"],
            "learning_columns": tables.get("learning"),
            "rounds": Rounds(scenario.fleet.id, **rounds) if "rounds" in tables else None,
            "make_timeline": partial(replace, timeline),
            "stored_runs": {
                run: timeline_from_tables(scenario, tables, f"{run}_")
                for run in ("bad", "usual", "typical")
                if f"{run}_timeline" in tables
            },
            "outcome_columns": tables.get("outcomes", {}),
        }

    def _tables(self) -> dict[str, pd.DataFrame]:
        names = "intervals", "events", "learning", "allocations"
        tables = {"devices": self._device_frame()}
        tables |= {name: frame for name in names if (frame := getattr(self, name)) is not None}
        if self.outcome_columns:
            tables |= {"outcomes": self.outcomes, "percentiles": self.percentiles}
        if (shown := self._explorable()).kind:
            tables[f"{shown.kind}-run-intervals"] = shown.timeline.interval_frame()
            tables[f"{shown.kind}-run-events"] = shown.timeline.event_frame()
        if self.rounds and self.rounds.protection is not None:
            tables["rounds"] = self.rounds.protection_frame()
        return tables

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

    def _report_tables(self) -> dict[str, pd.DataFrame]:
        scenario, tables = self.scenario, {}
        means = f"mean of {counted(self.replications, 'replication')}"
        if scenario.assets:
            tables["Assets, with 95% intervals"] = findings.assets_table(scenario, self.estimates)
        if 1 < len(set(scenario.fleet.type)) < len(scenario.fleet):
            tables[f"The risk by type, {means}"] = in_file(self.by("type"), "devices.csv")
        devices = findings.exposed_table(scenario, self.device_columns, MOST_ROWS)
        if "data" not in scenario.written:
            devices = devices.drop(columns="Data")
        tables[f"Devices by risk, {means}"] = in_file(devices, "devices.csv", len(scenario.fleet))
        if self.rounds and self.allocations is not None:
            rounds = findings.rounds_table(scenario, self.rounds)
            tables["Rounds won in the first replication"] = in_file(rounds, "allocations.csv")
            tables["Its CPUs, round by round"] = in_file(self.allocations, "allocations.csv")
        if scenario.script:
            tables["The script"] = in_file(
                findings.script_table(scenario), "scenario.yaml", len(scenario.script)
            )
        tail = {"p95": "1 run in 20 above"}
        return tables | {"Metrics": self.overviews()["Metrics"].rename(columns=tail)}

    def _pictures(self) -> Iterator[Picture]:
        from aptabm.viz.exceedance import plot_runs
        from aptabm.viz.graph import plot_graph
        from aptabm.viz.learning import plot_learning
        from aptabm.viz.queues import plot_queues
        from aptabm.viz.rounds import plot_allocations, plot_protection
        from aptabm.viz.timeline import plot_timeline

        shown, exposure, kind = self._explorable()
        if kind:
            yield Picture(f"{kind}-run", None, plot_timeline(shown, means=self._means, kind=kind))
        if kind == "bad":
            yield Picture("runs", "A bad run beside a usual one", plot_runs(**self._runs))
        yield Picture("timeline", None, plot_timeline(self.timeline, means=self._means))
        metric = self._bad_runs.metric if self._bad_runs else "data_at_risk"
        metric = "damage" if "damage" in self.outcome_columns else metric
        values = self.outcome_columns.get(metric, ())
        is_sampled = len(values) >= 100 and not self.scenario.settling_time and np.ptp(values) > 0
        if self._bad_runs or is_sampled:
            yield Picture("exceedance", "How bad it can be", self._exceedance(metric))
        if (self.scenario.scanners or self.scenario.responders) and shown.events is not None:
            yield Picture("queues", "Queues", plot_queues(shown))
        if len(self.scenario.links):
            yield Picture("graph", None, plot_graph(shown, exposure=exposure))
        if self.learning is not None:
            yield Picture("learning", "Learning", plot_learning(self.learning))
        if self.rounds and self.rounds.protection is not None:
            yield Picture("protection", "Protection", plot_protection(self.rounds))
        if self.rounds:
            yield Picture("allocations", "Allocations", plot_allocations(self.rounds))

    def _provenance(self) -> list[str]:
        return [findings.provenance(self.scenario, self.replications, self.engine)]

    def _explorable(self) -> ShownRun:
        from aptabm.viz.view import ShownRun

        kind = next((kind for kind in ("bad", "typical") if kind in self._runs), "")
        timeline = self._runs.get(kind, self.timeline)
        return ShownRun(timeline, self.device_columns["time_compromised"], kind)
