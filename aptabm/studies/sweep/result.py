"""What `sweep` returns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from aptabm.arrays import Ints
from aptabm.errors import InputError, near_match
from aptabm.results.store import Tables
from aptabm.scenario.scenario import Scenario
from aptabm.studies.base import Json, Picture
from aptabm.studies.choices import label
from aptabm.studies.experiment import Experiment, is_gain, metrics_json, of_metric, tidy
from aptabm.studies.sweep.values import measure
from aptabm.viz.palette import SERIES
from aptabm.viz.wording import estimate_words, in_file, metric_words

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from aptabm.viz.sweep import Slice


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Experiment):
    """Every metric at every point of a grid. The last key changes fastest."""

    kind = "sweep"

    vary: Mapping[str, list[Any]]  # each key's values, as numbers or text
    replications: Ints  # by point
    resumed: int = 0  # points that an interrupted sweep had already finished

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per point and metric: the keys, `metric`, its estimate and `replications`."""
        places = np.unravel_index(np.arange(len(self.replications)), self._shape)
        labels = {
            key: np.array(values, object)[at].tolist()
            for (key, values), at in zip(self.vary.items(), places, strict=True)
        }
        return tidy(labels, self.estimates, {"replications": self.replications})

    @property
    def finding(self) -> str:
        metric, name = self.metric, metric_words(self.metric)
        means, tops = self.estimates[metric]["mean"], self.estimates[metric]["ci_high"]
        low, high = int(np.nanargmin(means)), int(np.nanargmax(means))
        if means[low] == means[high]:
            which = " that has it" if np.isnan(means).any() else ""
            level = estimate_words(metric, means[low], np.fmax.reduce(tops))
            return f"{name} is {level} at every point{which}."
        said = f"{name} runs from {self._said(low)} to {self._said(high)}."
        if tops[low] > self.estimates[metric]["ci_low"][high]:
            said += " Their intervals overlap, so the difference may be chance."
        return said

    def plot(
        self,
        ax: Axes | None = None,
        metric: str | None = None,
        at: Mapping[str, Any] | None = None,
        lines: bool = False,
    ) -> Axes:
        """A line with its intervals for one key; for two, a heat map or, if asked, `lines`.

        `at` holds keys at one of their values. Any beyond two are held at their first.
        """
        from aptabm.viz.style import shown_axes
        from aptabm.viz.sweep import plot_heat_map, plot_lines

        part = self._slice(self._chosen(metric), at or {})
        draw = plot_lines if lines or len(part.keys) == 1 else plot_heat_map
        return draw(part, shown_axes(ax))

    @property
    def _shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.vary.values()))

    def _said(self, point: int) -> str:
        places = zip(self.vary.items(), np.unravel_index(point, self._shape), strict=True)
        where = ", ".join(f"{key}={values[at]}" for (key, values), at in places)
        mean, high = self.estimates[self.metric][["mean", "ci_high"]][point].item()
        return f"{estimate_words(self.metric, mean, high)} at {where}"

    def _slice(self, metric: str, at: Mapping[str, Any]) -> Slice:
        from aptabm.viz.sweep import Key, Slice

        held = {key: self._place(key, value) for key, value in at.items()}
        free = [key for key in self.vary if key not in held]
        if not free:
            raise InputError("`at` holds every key, which leaves nothing to draw.")
        drawn = [key for key in free if len(self.vary[key]) > 1][:2] or free[:1]
        held |= {key: 0 for key in free if key not in drawn}
        values = self.estimates[metric].reshape(self._shape)
        keys = []
        for key in drawn:
            measured = measure(self.vary[key], self.scenario.time_unit)
            keys.append(Key(key, self.vary[key], measured[0] if measured else None))
        return Slice(
            metric,
            keys,
            values[tuple(held.get(key, slice(None)) for key in self.vary)],
            {key: self.vary[key][place] for key, place in held.items()},
            is_gain(metric),
        )

    def _place(self, key: str, value: Any) -> int:
        if key not in self.vary:
            raise InputError(f"`{key}` was not varied.{near_match(key, self.vary)}")
        if label(value) not in self.vary[key]:
            raise InputError(f"`{key}` never had the value {value!r}.")
        return self.vary[key].index(label(value))

    def _json(self) -> dict[str, Any]:
        rows = [
            {
                "settings": dict(zip(self.vary, settings, strict=True)),
                "replications": int(self.replications[point]),
                "metrics": metrics_json(self.estimates, point),
            }
            for point, settings in enumerate(product(*self.vary.values()))
        ]
        return {"vary": dict(self.vary), "rows": rows}

    def _summary(self) -> dict[str, Any]:
        """Without the rows, which the stored tables hold more compactly."""
        return self._header() | {"vary": dict(self.vary)}

    @classmethod
    def _restore(cls, scenario: Scenario, summary: Json, tables: Tables) -> dict[str, Any]:
        own = {"vary": summary["vary"], "replications": tables["points"]["replications"]}
        return super()._restore(scenario, summary, tables) | own

    def _store(self) -> Tables:
        return {**super()._store(), "points": {"replications": self.replications}}

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"sweep": self.table}

    def overviews(self) -> dict[str, pd.DataFrame]:
        points = of_metric(self.table, self.metric)
        for key in self.vary:
            points[key] = [f"{each:g}" if isinstance(each, float) else each for each in points[key]]
        return {"Points": in_file(points.astype(dict.fromkeys(self.vary, str)), "sweep.csv")}

    def _pictures(self) -> Iterator[Picture]:
        from aptabm.viz.sweep import plot_heat_map, plot_lines

        part = self._slice(self.metric, {})
        is_line = len(part.keys) == 1
        yield Picture("sweep", "The sweep", plot_lines(part) if is_line else plot_heat_map(part))
        if not is_line and min(len(key.labels) for key in part.keys) <= len(SERIES):
            yield Picture("lines", "With intervals", plot_lines(part))
