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
from aptabm.studies.compare import game
from aptabm.studies.experiment import (
    Estimates,
    Experiment,
    is_gain,
    metrics_json,
    numbers_json,
    of_metric,
    tidy,
)
from aptabm.viz.wording import (
    change_unit,
    estimate_words,
    in_file,
    metric_words,
    number_words,
    value_words,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST_SENTENCES = 3


def rivalries(defenders: int, attackers: int, others: int) -> list[tuple[int, int]]:
    """Each other scenario and the first, or else each two pairings that share a player."""
    if others:
        return [(other + 1, 0) for other in range(others)]
    pairings = np.arange(defenders * attackers).reshape(defenders, attackers)
    groups = [*pairings.T.tolist(), *pairings.tolist()]
    return [(later, earlier) for group in groups for earlier, later in combinations(group, 2)]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Experiment):
    """Every metric of every scenario or pairing, and the paired differences between rivals."""

    kind = "compare"

    defenders: tuple[str, ...]  # none where scenarios are compared
    attackers: tuple[str, ...]
    labels: tuple[str, ...]  # of the scenarios; none in a tournament
    replications: int
    rates: dict[str, Floats]  # scan_rate and launch_rate, by run
    paired: Estimates  # the differences, by rivalry

    @property
    def scenarios(self) -> dict[str, Scenario]:
        """The scenarios that were compared, as they ran, by label."""
        return dict(zip(self.labels, (self.scenario, *self.others), strict=False))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per run and metric, with scans and launches per device and time unit."""
        labels = {key: [each[key] for each in self._settings] for key in self._settings[0]}
        return tidy(labels, self.estimates, self.rates)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """A row per two rivals and metric: `scenario`, or `strategy`, less `baseline`.

        Both strategies face `opponent`. `significant` says that the 95% interval leaves out 0.
        """
        keys = self._rivals[0] if self.others else ("side", "strategy", "baseline", "opponent")
        table = tidy({key: [each[key] for each in self._rivals] for key in keys}, self.paired, {})
        return table.assign(significant=(table["ci_low"] > 0) | (table["ci_high"] < 0))

    @cached_property
    def equilibria(self) -> list[dict[str, Any]]:
        """With both sides varied: their chances by label, and in `doubt` what each might gain."""
        if not self._is_game:
            return []
        metrics, sides = game.payoff_metrics(self.scenario), (self.defenders, self.attackers)
        payoffs = np.array([self.estimates[metric]["mean"] for metric in metrics])
        if np.isnan(payoffs).any():
            return []
        later, earlier = np.array(self._rivalries).T
        bounds = np.zeros((2, len(self._pairs), len(self._pairs)))
        bounds[:, later, earlier] = [self.paired[metric]["ci_high"] for metric in metrics]
        bounds[:, earlier, later] = [-self.paired[metric]["ci_low"] for metric in metrics]
        return game.equilibria(sides, payoffs.reshape(2, len(self.defenders), -1), bounds)

    @property
    def details(self) -> list[str]:
        if not self._is_game:
            return super().details
        solved = game.equilibrium_words(game.payoff_metrics(self.scenario), self.equilibria)
        return [*super().details, solved]

    @property
    def finding(self) -> str:
        metric = self.metric
        if self.others:
            return " ".join(self._change(metric, other) for other in range(1, len(self.labels)))
        if len(self._pairs) == 1:
            mean = number_words(self.estimates[metric]["mean"][0])
            return f"{metric} is {mean} for {self.defenders[0]} against {self.attackers[0]}."
        pairings = np.arange(len(self._pairs)).reshape(len(self.defenders), -1)
        side, groups = (0, pairings.T) if len(self.defenders) > 1 else (1, pairings)
        return " ".join(self._verdict(metric, side, group) for group in groups[:_MOST_SENTENCES])

    def plot(self, ax: Axes | None = None, metric: str | None = None) -> Axes:
        """Every scenario's or pairing's mean and interval."""
        from aptabm.viz.comparison import plot_pairings
        from aptabm.viz.style import shown_axes

        metric = self._chosen(metric)
        return plot_pairings(self.table, metric, partial(shown_axes, ax))

    def plot_differences(self, ax: Axes | None = None, metric: str | None = None) -> Axes:
        """Each paired difference from the first scenario, or the first strategy of a side."""
        from aptabm.viz.comparison import plot_differences
        from aptabm.viz.style import shown_axes

        metric = self._chosen(metric)
        if not self._has_differences(metric):
            raise InputError(f"No two rivals both have `{metric}`, so there is no difference.")
        return plot_differences(self.differences, metric, partial(shown_axes, ax))

    @property
    def _is_game(self) -> bool:
        return min(len(self.defenders), len(self.attackers)) > 1

    @cached_property
    def _settings(self) -> list[dict[str, str]]:
        pairings = [dict(zip(game.SIDES, pair, strict=True)) for pair in self._pairs]
        return pairings or [{"scenario": label} for label in self.labels]

    @cached_property
    def _pairs(self) -> list[tuple[str, str]]:
        return list(product(self.defenders, self.attackers))

    @cached_property
    def _rivalries(self) -> list[tuple[int, int]]:
        return rivalries(len(self.defenders), len(self.attackers), len(self.others))

    @cached_property
    def _rivals(self) -> list[dict[str, Any]]:
        if self.others:
            return [{"scenario": each, "baseline": self.labels[0]} for each in self.labels[1:]]
        rivals = []
        for first, second in self._rivalries:
            one, other = self._pairs[first], self._pairs[second]
            side = int(one[0] == other[0])
            rivals.append(
                {
                    "side": game.SIDES[side],
                    "strategy": one[side],
                    "baseline": other[side],
                    "opponent": one[1 - side],
                }
            )
        return rivals

    def _has_differences(self, metric: str) -> bool:
        return bool((self.differences["metric"] == metric).any())

    def _change(self, metric: str, other: int) -> str:
        """How a scenario differs from the first, and whether that is more than noise."""
        baseline, label = self.labels[0], self.labels[other]
        levels = self.estimates[metric][["mean", "ci_high"]][[0, other]].tolist()
        before, after = (estimate_words(metric, *each) for each in levels)
        mean, low, high = self.paired[metric][["mean", "ci_low", "ci_high"]][other - 1].item()
        if np.isnan(mean):
            return f"{label} and {baseline} never both have a value of {metric}."
        change, least, most = (value_words(metric, each, True) for each in (mean, low, high))
        span = f"95% interval {least} to {most}"
        if np.isnan(low):
            verdict = "one replication cannot tell that from noise"
        elif low > 0 or high < 0:
            verdict = f"a change of {'+' * (mean > 0)}{change}{change_unit(metric)} ({span})"
        else:
            verdict = (
                "no change" if low == high else f"no clear change ({span}{change_unit(metric)})"
            )
        text = f"{metric_words(metric)} is {after} in {label}, against {before} in {baseline}"
        text += f": {verdict}."
        fleets = [self.scenarios[name].fleet for name in (label, baseline)]
        if len(fleets[0]) == len(fleets[1]) and np.isclose(*(x.data.sum() for x in fleets)):
            return text
        # A larger fleet can put a smaller share at risk, and yet more data.
        shares = np.nan_to_num(self.estimates["data_at_risk"]["mean"][[other, 0]])
        amounts = [
            f"{number_words(share * fleet.data.sum())} of {number_words(fleet.data.sum())} "
            f"on {counted(len(fleet), 'device')}"
            for share, fleet in zip(shares, fleets, strict=True)
        ]
        return f"{text} The fleets differ: the data at risk is {', against '.join(amounts)}."

    def _verdict(self, metric: str, side: int, group: Any) -> str:
        """The best of these pairings for one side, and whether it is surely ahead of the next."""
        means, opponent = self.estimates[metric]["mean"], self._pairs[group[0]][1 - side]
        against = f"Against the {opponent} {('attacker', 'defender')[side]}"
        wants_high = is_gain(metric) == (side == 0)
        ranked = sorted(group[~np.isnan(means[group])].tolist(), key=means.item, reverse=wants_high)
        if len(ranked) < 2:
            return f"{against}, no two rivals both have a value of {metric}."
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
                "settings": settings,
                **numbers_json(self.rates, (each.item(run) for each in self.rates.values())),
                "metrics": metrics_json(self.estimates, run),
            }
            for run, settings in enumerate(self._settings)
        ]
        differences = [
            rivals | {"metrics": metrics_json(self.paired, rivalry)}
            for rivalry, rivals in enumerate(self._rivals)
        ]
        return {
            "defenders": list(self.defenders),
            "attackers": list(self.attackers),
            "scenarios": list(self.labels),
            "replications": self.replications,
            "rows": rows,
            "differences": differences,
            "equilibria": self.equilibria,
        }

    @classmethod
    def _restore(cls, scenario: Scenario, summary: Json, tables: Tables) -> dict[str, Any]:
        own = {
            **{side: tuple(summary[side]) for side in ("defenders", "attackers")},
            "labels": tuple(summary.get("scenarios", ())),
            "replications": summary["replications"],
            "rates": tables["rates"],
            "paired": tables["differences"],
        }
        return super()._restore(scenario, summary, tables) | own

    def _store(self) -> Tables:
        return {**super()._store(), "rates": self.rates, "differences": self.paired}

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"compare": self.table, "differences": self.differences}

    def overviews(self) -> dict[str, pd.DataFrame]:
        runs = counted(self.replications, "replication")
        heading = f"{'Scenarios' if self.others else 'Pairings'}, each on the same {runs}"
        overviews = {heading: in_file(of_metric(self.table, self.metric), "compare.csv")}
        if self._has_differences(self.metric):
            overviews["Paired differences"] = in_file(
                of_metric(self.differences, self.metric), "differences.csv"
            )
        return overviews

    def _pictures(self) -> Iterator[Picture]:
        from aptabm.viz.comparison import plot_differences, plot_pairings

        heading = "The scenarios" if self.others else "The tournament"
        yield Picture("compare", heading, plot_pairings(self.table, self.metric))
        if self._has_differences(self.metric):
            picture = plot_differences(self.differences, self.metric)
            yield Picture("differences", "Which differences are real", picture)
