"""What `run` returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.results.folder import read_summary
from aptabm.results.metrics import METRICS
from aptabm.results.rounds import Rounds
from aptabm.results.statistics import Estimate
from aptabm.results.store import Tables, events_as_tables, events_from_tables
from aptabm.results.timeline import Timeline
from aptabm.scenario.scenario import Scenario
from aptabm.studies.base import Json, Picture, StudyResult
from aptabm.viz import findings

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from aptabm.viz.view import Sort, Time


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

    @property
    def finding(self) -> str:
        return findings.finding(self.scenario, self.estimates)

    @property
    def details(self) -> list[str]:
        shares = self.device_columns["time_compromised"]
        return findings.details(self.scenario, self.estimates, shares, self.replications)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row per metric that applies: mean, stderr, ci_low, ci_high and theory."""
        import pandas as pd

        defined = {name: each for name, each in self.estimates.items() if each.mean is not None}
        index = pd.Index(list(defined), name="metric")
        return pd.DataFrame(list(defined.values()), index, list(Estimate._fields), float)

    @cached_property
    def devices(self) -> pd.DataFrame:
        """A row per device, labelled by id, with its means over the replications."""
        return self._device_frame().copy().set_index("id", drop=False).rename_axis(None)

    @cached_property
    def timeline(self) -> Timeline:
        return self.make_timeline()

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
        return draw_timeline(view, shown_axes(ax, timeline_size(view)))

    def plot_graph(self, ax: Axes | None = None, at: Time | None = None) -> Axes:
        """The network, coloured by holder at a time, or else by exposure over all replications."""
        from aptabm.viz.graph import GRAPH_SIZE, plot_graph
        from aptabm.viz.style import shown_axes

        exposure = self.device_columns["time_compromised"] if at is None else None
        return plot_graph(self.timeline, at, exposure, shown_axes(ax, GRAPH_SIZE))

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
        from aptabm.viz.rounds import plot_allocations
        from aptabm.viz.style import shown_axes

        return plot_allocations(self._played_rounds(), shown_axes(ax, (8, 5.5)))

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
        timeline = self.timeline
        return {
            "timeline": {"held": timeline.held, "bin_ticks": timeline.bin_ticks},
            **events_as_tables(timeline.events),
            "devices": self.device_columns,
            "learning": self.learning_columns or {},
            "rounds": vars(self.rounds) | {"devices": None} if self.rounds else {},
        }

    @classmethod
    def _restore(cls, scenario: Scenario, summary: Json, tables: Tables) -> dict[str, Any]:
        rounds: dict[str, Any] = {"protection": None, "value": None, **tables.get("rounds", {})}
        events = events_from_tables(tables)
        return {
            **{key: summary[key] for key in ("engine", "replications", "counts")},
            "estimates": {name: Estimate(**each) for name, each in summary["metrics"].items()},
            "device_columns": tables["devices"],
            "learning_columns": tables.get("learning"),
            "rounds": Rounds(scenario.fleet.id, **rounds) if "rounds" in tables else None,
            "make_timeline": partial(Timeline, scenario, events, **tables["timeline"]),
        }

    def _tables(self) -> dict[str, pd.DataFrame]:
        names = "intervals", "events", "learning", "allocations"
        tables = {"devices": self._device_frame()}
        tables |= {name: frame for name in names if (frame := getattr(self, name)) is not None}
        if self.rounds and self.rounds.protection is not None:
            tables["rounds"] = self.rounds.protection_frame()
        return tables

    def overviews(self) -> dict[str, pd.DataFrame]:
        metrics = self.metrics.dropna(axis="columns", how="all")
        return {
            "Metrics": metrics.assign(
                meaning=[METRICS[name].meaning if name in METRICS else "" for name in metrics.index]
            ),
            "The most exposed devices": findings.exposed_table(self.scenario, self.device_columns),
        }

    def _pictures(self) -> Iterator[Picture]:
        from aptabm.viz.graph import plot_graph
        from aptabm.viz.learning import plot_learning
        from aptabm.viz.rounds import plot_allocations, plot_protection
        from aptabm.viz.timeline import plot_timeline

        yield Picture("timeline", None, plot_timeline(self.timeline))
        if len(self.scenario.links):
            exposure = self.device_columns["time_compromised"]
            yield Picture("graph", None, plot_graph(self.timeline, exposure=exposure))
        if self.learning is not None:
            yield Picture("learning", "Learning", plot_learning(self.learning))
        if self.rounds and self.rounds.protection is not None:
            yield Picture("protection", "Protection", plot_protection(self.rounds))
        if self.rounds:
            yield Picture("allocations", "Allocations", plot_allocations(self.rounds))

    def _provenance(self) -> list[str]:
        return [findings.provenance(self.scenario, self.replications, self.engine)]

    def _explorable(self) -> Timeline:
        return self.timeline
