"""What `compare` returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError, counted
from aptabm.results.store import Tables
from aptabm.scenario.scenario import Scenario
from aptabm.studies.base import Json, Picture
from aptabm.studies.experiment import (
    Estimates,
    Experiment,
    is_gain,
    metrics_json,
    numbers_json,
    of_metric,
    tidy,
)
from aptabm.viz.wording import number_words

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST_SENTENCES = 3


def rivalries(defenders: int, attackers: int) -> list[tuple[int, int]]:
    """Each two pairings that share an attacker, then each two that share a defender."""
    pairings = np.arange(defenders * attackers).reshape(defenders, attackers)
    groups = [*pairings.T.tolist(), *pairings.tolist()]
    return [(later, earlier) for group in groups for earlier, later in combinations(group, 2)]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Experiment):
    """Every metric of every pairing, and the paired differences between rivals."""

    kind = "compare"

    defenders: tuple[str, ...]
    attackers: tuple[str, ...]
    replications: int
    rates: dict[str, Floats]  # scan_rate and launch_rate, by pairing
    paired: Estimates  # the differences, by rivalry

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per pairing and metric, with scans and launches per device and time unit."""
        labels = dict(zip(("defender", "attacker"), zip(*self._pairs, strict=True), strict=True))
        return tidy(labels, self.estimates, self.rates)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """A row per two rivals and metric: `strategy` less `baseline`, both facing `opponent`.

        `significant` says that the 95% interval leaves out 0.
        """
        keys = ("side", "strategy", "baseline", "opponent")
        table = tidy({key: [each[key] for each in self._rivals] for key in keys}, self.paired, {})
        return table.assign(significant=(table["ci_low"] > 0) | (table["ci_high"] < 0))

    @property
    def finding(self) -> str:
        metric = self.metric
        if len(self._pairs) == 1:
            mean = number_words(self.estimates[metric]["mean"][0])
            return f"{metric} is {mean} for {self.defenders[0]} against {self.attackers[0]}."
        pairings = np.arange(len(self._pairs)).reshape(len(self.defenders), -1)
        side, groups = (0, pairings.T) if len(self.defenders) > 1 else (1, pairings)
        return " ".join(self._verdict(metric, side, group) for group in groups[:_MOST_SENTENCES])

    def plot(self, ax: Axes | None = None, metric: str | None = None) -> Axes:
        """Every pairing's mean and interval."""
        from aptabm.viz.comparison import plot_pairings
        from aptabm.viz.style import shown_axes

        metric = self._chosen(metric)
        return plot_pairings(self.table, metric, partial(shown_axes, ax))

    def plot_differences(self, ax: Axes | None = None, metric: str | None = None) -> Axes:
        """Each strategy's paired difference from the first of its side."""
        from aptabm.viz.comparison import plot_differences
        from aptabm.viz.style import shown_axes

        metric = self._chosen(metric)
        if not self._has_differences(metric):
            raise InputError(f"No two rivals both have `{metric}`, so there is no difference.")
        return plot_differences(self.differences, metric, partial(shown_axes, ax))

    @cached_property
    def _pairs(self) -> list[tuple[str, str]]:
        return list(product(self.defenders, self.attackers))

    @cached_property
    def _rivalries(self) -> list[tuple[int, int]]:
        return rivalries(len(self.defenders), len(self.attackers))

    @cached_property
    def _rivals(self) -> list[dict[str, Any]]:
        rivals = []
        for first, second in self._rivalries:
            one, other = self._pairs[first], self._pairs[second]
            side = int(one[0] == other[0])
            rivals.append(
                {
                    "side": ("defender", "attacker")[side],
                    "strategy": one[side],
                    "baseline": other[side],
                    "opponent": one[1 - side],
                }
            )
        return rivals

    def _has_differences(self, metric: str) -> bool:
        return bool((self.differences["metric"] == metric).any())

    def _verdict(self, metric: str, side: int, group: Any) -> str:
        """The best of these pairings for one side, and whether it is surely ahead of the next."""
        means, opponent = self.estimates[metric]["mean"], self._pairs[group[0]][1 - side]
        against = f"Against the {opponent} {('attacker', 'defender')[side]}"
        wants_high = is_gain(metric) == (side == 0)
        ranked = sorted(group[~np.isnan(means[group])].tolist(), key=means.item, reverse=wants_high)
        if len(ranked) < 2:
            return f"{against}, no two rivals both have a {metric}."
        best, second = ranked[:2]
        leader, rival = self._pairs[best][side], self._pairs[second][side]
        rivalry = self._rivalries.index((max(best, second), min(best, second)))
        mean, low, high = self.paired[metric][["mean", "ci_low", "ci_high"]][rivalry].item()
        lead = (
            f"{against}, {leader} has the {'highest' if wants_high else 'lowest'} {metric}, "
            f"{number_words(means[best], 3)}"
        )
        if means[best] == means[second]:
            return f"{lead}, level with {rival}."
        # A user's metric is paired only where both recorded it, which can reverse the order.
        sign = np.sign(means[best] - means[second]) * (1 if best > second else -1)
        least, most = sorted((sign * low, sign * high))
        if not least > 0:
            runner_up = f"{rival} ({number_words(means[second], 3)})"
            return f"{lead}, but {runner_up} may be as {'high' if wants_high else 'low'}."
        size, least, most = (number_words(each, 3) for each in (abs(mean), least, most))
        relation = "above" if wants_high else "below"
        return f"{lead}, {relation} {rival} by {size} (95% interval {least} to {most})."

    def _json(self) -> dict[str, Any]:
        rows = [
            {
                "settings": {"defender": defender, "attacker": attacker},
                **numbers_json(self.rates, (each.item(run) for each in self.rates.values())),
                "metrics": metrics_json(self.estimates, run),
            }
            for run, (defender, attacker) in enumerate(self._pairs)
        ]
        differences = [
            rivals | {"metrics": metrics_json(self.paired, rivalry)}
            for rivalry, rivals in enumerate(self._rivals)
        ]
        return {
            "defenders": list(self.defenders),
            "attackers": list(self.attackers),
            "replications": self.replications,
            "rows": rows,
            "differences": differences,
        }

    @classmethod
    def _restore(cls, scenario: Scenario, summary: Json, tables: Tables) -> dict[str, Any]:
        sides = {side: tuple(summary[side]) for side in ("defenders", "attackers")}
        own = {**sides, "replications": summary["replications"]}
        own |= {"rates": tables["rates"], "paired": tables["differences"]}
        return super()._restore(scenario, summary, tables) | own

    def _store(self) -> Tables:
        return {**super()._store(), "rates": self.rates, "differences": self.paired}

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"compare": self.table, "differences": self.differences}

    def overviews(self) -> dict[str, pd.DataFrame]:
        runs = counted(self.replications, "replication")
        overviews = {f"Pairings, each on the same {runs}": of_metric(self.table, self.metric)}
        if self._has_differences(self.metric):
            overviews["Paired differences"] = of_metric(self.differences, self.metric)
        return overviews

    def _pictures(self) -> Iterator[Picture]:
        from aptabm.viz.comparison import plot_differences, plot_pairings

        yield Picture("compare", "The tournament", plot_pairings(self.table, self.metric))
        if self._has_differences(self.metric):
            picture = plot_differences(self.differences, self.metric)
            yield Picture("differences", "Which differences are real", picture)
