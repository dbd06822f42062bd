"""What `run` returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.results.rounds import Rounds
from aptabm.results.statistics import Estimate
from aptabm.results.timeline import Timeline
from aptabm.scenario.scenario import Scenario

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd
    from matplotlib.axes import Axes

    from aptabm.viz.view import Sort, Time


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A run's metrics over all replications, and the timeline of the first."""

    scenario: Scenario
    engine: str
    replications: int
    estimates: Mapping[str, Estimate]  # every metric, whether or not it applies
    counts: Mapping[str, int]
    device_columns: Mapping[str, Floats]
    learning_columns: Mapping[str, Any] | None
    rounds: Rounds | None
    assumptions: tuple[str, ...]  # the modelling defaults that the run relied on
    notes: tuple[str, ...]
    make_timeline: Callable[[], Timeline]  # sorting the events can outlast the run, so it waits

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
        import pandas as pd

        fleet = self.scenario.fleet
        columns = {"id": fleet.id, "name": fleet.name, "type": fleet.type, "data": fleet.data}
        columns |= self.device_columns
        columns |= {name: column for name, column in fleet.extra.items() if name not in columns}
        return pd.DataFrame(columns).set_index("id", drop=False).rename_axis(None)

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

    def to_json(self) -> dict[str, Any]:
        scenario = self.scenario
        return {
            "name": scenario.name,
            "engine": self.engine,
            "seed": scenario.seed,
            "replications": self.replications,
            "horizon": scenario.horizon,
            "warmup": scenario.warmup,
            "device_count": len(scenario.fleet),
            "link_count": len(scenario.links),
            "counts": dict(self.counts),
            "metrics": {name: estimate._asdict() for name, estimate in self.estimates.items()},
            "assumptions": list(self.assumptions),
            "notes": list(self.notes),
        }

    def save(self, folder: str | Path | None = None, force: bool = False) -> Path:
        """Write the results folder, by default results/<name>-<hash>, and return its path."""
        from aptabm.studies.storage import save_result

        return save_result(self, folder, force)

    def plot_timeline(
        self,
        ax: Axes | None = None,
        devices: Iterable[str] | str | None = None,
        start: Time | None = None,
        end: Time | None = None,
        sort: Sort | None = None,
        group: str | bool | None = None,
    ) -> Axes:
        """Who held each device when. `aptabm.viz.timeline.plot_timeline` explains the options."""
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

    def _played_rounds(self) -> Rounds:
        if self.rounds is None:
            raise InputError("The scenario has no `blotto` section, so there are no rounds.")
        return self.rounds

    def _repr_html_(self) -> str:
        from aptabm.viz.report import notebook_summary

        return notebook_summary(
            self.timeline, self.metrics, self.devices, self.replications, self.notes
        )

    def __repr__(self) -> str:
        return f"Result of {self.scenario.name!r}\n{self.metrics}"
