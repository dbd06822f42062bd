"""What `sensitivity` returns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from aptabm.arrays import Floats
from aptabm.results.store import Tables
from aptabm.scenario.scenario import Scenario
from aptabm.studies.base import Json, Picture, StudyResult
from aptabm.studies.sensitivity.inputs import unit_words
from aptabm.viz.wording import metric_words, value_words

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PERCENTILES = ("p5", "p50", "p95")


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(StudyResult):
    """What uncertain inputs do to the expected value of one metric."""

    kind = "sensitivity"

    metric: str
    values: Mapping[str, Floats]  # by key, at each point; times are in time units
    runs: Mapping[str, Floats]  # the metric's `mean` and `stderr` at each point
    analysis: Mapping[str, Any]  # an array's first row is the estimate; the rest show its error

    @property
    def range(self) -> dict[str, float]:
        """The metric's `p5`, `p50` and `p95` over the inputs."""
        return dict(zip(_PERCENTILES, self.analysis["percentiles"][0].tolist(), strict=True))

    @property
    def range_stderr(self) -> dict[str, float]:
        errors = self.analysis["percentiles"][1:].std(axis=0)
        return dict(zip(_PERCENTILES, errors.tolist(), strict=True))

    @property
    def effects(self) -> pd.DataFrame:
        """Each key's share of the variance alone, and with all that it interacts with."""
        first, total = self.analysis["first_order"], self.analysis["total"]
        columns = {"first_order": first[0], "total": total[0], "stderr": first[1:].std(axis=0)}
        table = pd.DataFrame({"key": list(self.values)} | columns)
        return table.sort_values(["first_order", "total"], ascending=False, ignore_index=True)

    @property
    def table(self) -> pd.DataFrame:
        """A row per simulated point: the keys, and the metric's `mean` and `stderr`."""
        return pd.DataFrame({**self.values, **self.runs})

    @property
    def finding(self) -> str:
        low, middle, high = (value_words(self.metric, value) for value in self.range.values())
        name, noise = metric_words(self.metric), value_words(self.metric, self.runs["mean"].std())
        leader, *others = self.effects.itertuples()
        if not leader.total:
            if self.runs["mean"].min() == self.runs["mean"].max():
                return f"{name} was {middle} at every point, whatever the inputs."
            return (
                f"{name} is about {middle}, and no input has an effect that stands out "
                f"from the simulation's noise, ±{noise} at each point. "
                "More replications could show one."
            )
        advice = (
            f"Measure `{leader.key}` next: it accounts for {leader.first_order:.0%} of the variance"
        )
        for rival in others[:1]:
            if leader.first_order - rival.first_order < 2 * (leader.stderr + rival.stderr):
                advice += (
                    f", though `{rival.key}`, with {rival.first_order:.0%}, may matter as much"
                )
        return (
            f"{name} lies between {low} and {high} nine times in ten, given what is known of the "
            f"inputs, with a median of {middle}. {advice}."
        )

    @property
    def details(self) -> list[str]:
        effects, noise = self.effects, self.analysis["noise"]
        if not effects["total"].any():
            return []
        said = []
        if slight := [f"`{key}`" for key in effects["key"][effects["total"] < 0.01]]:
            said.append(f"Knowing {' or '.join(slight)} better would change next to nothing.")
        if (together := 1 - effects["first_order"].sum()) > 0.1:
            said.append(f"Inputs acting together account for {together:.0%}.")
        if noise > 0.01:
            said.append(
                f"The simulation's own noise, {min(noise, 0.99):.0%} of the variance between "
                "points, is left out."
            )
        if (missed := self.analysis["missed"]) > 0.05 + noise / 4:
            said.append(
                f"The answer changes too abruptly for these points to follow {missed:.0%} of its "
                "variance, so the figures are rough. More --points would help."
            )
        return said

    def plot(self, ax: Axes | None = None) -> Axes:
        """A bar for each key's share of the variance."""
        from aptabm.viz.inputs import plot_effects
        from aptabm.viz.style import shown_axes

        return plot_effects(self.effects, self.metric, shown_axes(ax))

    def _json(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            "points": len(self.runs["mean"]),
            "replications": self.scenario.replications,
            "range": self.range,
            "range_stderr": self.range_stderr,
            "effects": self.effects.to_dict("records"),
        }

    def _store(self) -> Tables:
        return {"values": self.values, "runs": self.runs, "analysis": self.analysis}

    @classmethod
    def _restore(cls, scenario: Scenario, summary: Json, tables: Tables) -> dict[str, Any]:
        return {"metric": summary["metric"], **tables}

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"effects": self.effects, "points": self.table}

    def overviews(self) -> dict[str, pd.DataFrame]:
        rows = [{"": self.metric} | self.range, {"": "stderr"} | self.range_stderr]
        return {"Shares of the variance": self.effects, "Range": pd.DataFrame(rows)}

    def _pictures(self) -> Iterator[Picture]:
        from aptabm.viz.inputs import plot_effects, plot_points

        yield Picture("effects", "What to measure next", plot_effects(self.effects, self.metric))
        key = self.effects["key"][0]
        label = key + unit_words(key, self.scenario.time_unit)
        ax = plot_points(label, self.values[key], self.metric, self.runs["mean"], self.range)
        yield Picture("points", "The simulated points", ax)
