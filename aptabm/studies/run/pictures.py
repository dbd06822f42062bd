"""The pictures and the report of a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError, counted, near_match
from aptabm.results.outcomes import (
    typical_run,
)
from aptabm.results.rounds import RoundHistory
from aptabm.results.timeline import Timeline
from aptabm.studies.base import Picture
from aptabm.studies.run.conclusion import play_alone
from aptabm.studies.run.values import RunValues
from aptabm.viz import findings
from aptabm.viz.wording import MOST_ROWS, in_file

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from aptabm.viz.view import ShownRun, Sort, Time


class RunPictures(RunValues):
    """The part of `Result` that draws. Each method takes Matplotlib's axes, and returns them."""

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
        return plot_exceedance(self.outcome_columns[metric], metric, is_share, self.scenario, ax)

    def _played_rounds(self) -> RoundHistory:
        if self.rounds is None:
            raise InputError("The scenario has no `blotto` section, so there are no rounds.")
        return self.rounds

    @cached_property
    def _runs(self) -> Mapping[str, Timeline]:
        """Replications to draw where the first would mislead: `bad` and `usual`, or `typical`."""
        if self.stored_runs is not None:  # playing them now could give others
            return self.stored_runs
        risk = self.outcome_columns.get("data_at_risk", self.outcome_columns["time_compromised"])
        median = int(np.argsort(risk, kind="stable")[len(risk) // 2])
        numbers = {"bad": self.bad_run, "usual": median}
        if self.bad_run is None:
            numbers = {"typical": typical_run(risk)}
        runs = {}
        for name, number in numbers.items():
            if number is not None:
                _, run, history = play_alone(self.scenario, number, self.extension, self.engine)
                if not self._is_as_kept(number, run.outcomes()):  # a user's code is not repeatable
                    return {}
                runs[name] = history.timeline()
        return runs

    @property
    def _means(self) -> Floats | None:
        """Each device's share of time held over all replications, if there are several."""
        return self.device_columns["time_compromised"] if self.replications > 1 else None

    def _report_tables(self) -> dict[str, pd.DataFrame]:
        from aptabm.viz.tables import assets_table, exposed_table, rounds_table, script_table

        scenario, tables = self.scenario, {}
        means = f"mean of {counted(self.replications, 'replication')}"
        if scenario.assets:
            tables["Assets, with 95% intervals"] = assets_table(scenario, self.estimates)
        if 1 < len(set(scenario.fleet.type)) < len(scenario.fleet):
            tables[f"The risk by type, {means}"] = in_file(self.by("type"), "devices.csv")
        devices = exposed_table(scenario, self.device_columns, MOST_ROWS)
        if "data" not in scenario.written:
            devices = devices.drop(columns="Data")
        tables[f"Devices by risk, {means}"] = in_file(devices, "devices.csv", len(scenario.fleet))
        if self.rounds and self.allocations is not None:
            rounds = rounds_table(scenario, self.rounds)
            tables["Rounds won in the first replication"] = in_file(rounds, "allocations.csv")
            tables["Its CPUs, round by round"] = in_file(self.allocations, "allocations.csv")
        if scenario.script:
            tables["The script"] = in_file(
                script_table(scenario), "scenario.yaml", len(scenario.script)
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
