"""What `plan` returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from aptabm.arrays import Floats
from aptabm.results.statistics import Estimate
from aptabm.scenario.scenario import Scenario
from aptabm.studies.answer import Answer, Picture, Stored
from aptabm.studies.plan.budget import Budget
from aptabm.viz.wording import duration_words, share_words

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

SPEEDS = {3.0: "3 times faster", 1.0: "as assumed", 1 / 3: "3 times slower"}


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Answer):
    """A scan schedule. `scenario` runs it."""

    kind = "plan"

    budget: Budget
    risk: Estimate  # the simulated `data_at_risk`, beside its closed form
    even_risk: Estimate  # the same for an even spread
    lower_bound: float  # no fixed intervals on this budget have a lower closed form
    shares: Floats  # each device's `time_compromised`, by closed form
    curve_points: Floats  # rows of a rate of scans, the planned risk and an even spread's
    speed_points: Floats  # by `SPEEDS`: this plan's risk, an even spread's and a remade plan's

    @cached_property
    def intervals(self) -> dict[str, float]:
        """By device id, in time units; infinite for never."""
        fleet = self.scenario.fleet
        return dict(zip(fleet.id.tolist(), fleet.scan_interval.first.tolist(), strict=True))

    @property
    def has_hops(self) -> bool:
        return bool(self.scenario.habits.linked.any())

    @property
    def data_at_risk(self) -> float:
        """By closed form, or by simulation where hops make that wrong."""
        return self._leading(self.risk)

    @property
    def baseline_data_at_risk(self) -> float:
        """The same, with the budget spread evenly over the devices."""
        return self._leading(self.even_risk)

    @property
    def gap(self) -> float:
        """At most how far the plan's closed form lies above the best possible."""
        return max(self.risk.theory or 0.0, self.lower_bound) - self.lower_bound

    @cached_property
    def table(self) -> pd.DataFrame:
        """The schedule: a row per device, with its part of the closed form's `data_at_risk`."""
        import pandas as pd

        fleet, unit = self.scenario.fleet, self.scenario.time_unit
        intervals = fleet.scan_interval.first
        words = {x: duration_words(x, unit) if x < np.inf else "never" for x in set(intervals)}
        return pd.DataFrame(
            {
                "id": fleet.id,
                "type": fleet.type,
                "data": fleet.data,
                "scan_interval": intervals,
                "every": [words[interval] for interval in intervals],
                "time_compromised": self.shares,
                "data_at_risk": self.shares * fleet.data / fleet.data.sum(),
            }
        )

    @cached_property
    def confirmation(self) -> pd.DataFrame:
        """The simulated `data_at_risk` of the plan and an even spread, and their closed forms."""
        import pandas as pd

        index = pd.Index(["plan", "even spread"], name="schedule")
        return pd.DataFrame([self.risk, self.even_risk], index, dtype=float)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """`data_at_risk` against the budget, in scans per time unit."""
        import pandas as pd

        return pd.DataFrame(self.curve_points, columns=["scans", "plan", "even"])

    @cached_property
    def sensitivity(self) -> pd.DataFrame:
        """`data_at_risk` if attacks are faster or slower. `replanned` knows their true speed."""
        import pandas as pd

        table = pd.DataFrame(self.speed_points, columns=["plan", "even", "replanned"])
        table.insert(0, "attacks", list(SPEEDS.values()))
        return table

    @property
    def finding(self) -> str:
        risk, baseline = self.data_at_risk, self.baseline_data_at_risk
        finding = (
            f"On {self.budget.words(self.budget.rate)}, the plan leaves {share_words(risk)} of the "
            f"data at risk{' in simulation' if self.has_hops else ''}, against "
            f"{share_words(baseline)} for an even spread"
        )
        if self.has_hops and risk > baseline:
            return f"{finding}. Under hops, prefer the even spread."
        gain = f": {1 - risk / baseline:.0%} less" if risk < 0.995 * baseline else ""
        return f"{finding}{gain}."

    @property
    def details(self) -> list[str]:
        bound = f"Its `data_at_risk` is within {max(self.gap, 1e-9):.1e} of the best possible."
        return [] if self.has_hops else [bound]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Risk against budget, for planned and for evenly spread scans."""
        from aptabm.viz.style import shown_axes

        return self._draw(shown_axes(ax))

    def _leading(self, risk: Estimate) -> float:
        return (risk.mean if self.has_hops else risk.theory) or 0.0

    def _draw(self, ax: Axes | None) -> Axes:
        from aptabm.viz.budget import plot_budget

        curve = self.curve.assign(scans=self.curve["scans"] * self.budget.period)
        budget = self.budget
        return plot_budget(
            curve, budget.scans, budget.period_name, [self.risk, self.even_risk], self.has_hops, ax
        )

    def _json(self) -> dict[str, Any]:
        return {
            "budget": self.budget._asdict(),
            "data_at_risk": self.data_at_risk,
            "baseline_data_at_risk": self.baseline_data_at_risk,
            "source": "simulation" if self.has_hops else "closed form",
            "lower_bound": self.lower_bound,
            "gap": self.gap,
            "simulated": self.risk._asdict(),
            "baseline_simulated": self.even_risk._asdict(),
            "sensitivity": self.sensitivity.to_dict("records"),
            "curve": self.curve.to_dict("records"),
            "intervals": {id_: x if x < np.inf else None for id_, x in self.intervals.items()},
        }

    @classmethod
    def _fields(cls, scenario: Scenario, summary: Stored, arrays: Stored) -> dict[str, Any]:
        return {
            "budget": Budget(**summary["budget"]),
            "risk": Estimate(**summary["simulated"]),
            "even_risk": Estimate(**summary["baseline_simulated"]),
            "lower_bound": summary["lower_bound"],
            **arrays,
        }

    def _arrays(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("shares", "curve_points", "speed_points")}

    def _tables(self) -> dict[str, pd.DataFrame]:
        # `never` lets the schedule serve as an inventory.
        schedule = self.table.astype({"scan_interval": object}).replace({np.inf: "never"})
        return {"schedule": schedule, "curve": self.curve, "sensitivity": self.sensitivity}

    def overviews(self) -> dict[str, pd.DataFrame]:
        unused = ["scan_interval"] if any(self.table["type"]) else ["scan_interval", "type"]
        schedule = self.table.drop(columns=unused)
        schedule["data"] = [f"{data:,.6g}" for data in schedule["data"]]
        alone = " (theory, without hops)" if self.has_hops else ""
        beside = ", beside theory without hops" if self.has_hops else ""
        return {
            f"The schedule, riskiest first{alone}": schedule.sort_values(
                "data_at_risk", ascending=False, kind="stable", ignore_index=True
            ),
            f"Data at risk in simulation{beside}": self.confirmation,
            f"Data at risk if attacks are faster or slower{alone}": self.sensitivity,
        }

    def _pictures(self) -> Iterator[Picture]:
        yield Picture("plan", "Risk against budget", self._draw(None))
