"""What `plan` returns."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from aptabm.arrays import Floats
from aptabm.results.statistics import Estimate
from aptabm.results.store import Tables
from aptabm.scenario.scenario import Scenario
from aptabm.studies.base import Json, Picture
from aptabm.studies.choices import label
from aptabm.studies.plan import advice
from aptabm.studies.plan.budget import Budget
from aptabm.studies.plan.figures import (
    NO_CUTS,
    OUT_OF_STEP,
    SPEEDS,
    PlanFigures,
    Present,
    SideEffect,
)
from aptabm.viz.wording import duration_words, in_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_JSON_KEYS = {
    "plan": "simulated",
    "present": "current_simulated",
    "even spread": "baseline_simulated",
    OUT_OF_STEP: "out_of_step_simulated",
    NO_CUTS: "uncut_simulated",
}
_DEVICES_SHOWN = 20


class Plan(PlanFigures):
    """A scan schedule, beside the present one. `scenario` runs it.

    `table`, `confirmation`, `side_effects`, `curve` and `sensitivity` are pandas frames.
    """

    kind = "plan"

    @property
    def finding(self) -> str:
        return advice.finding(self)

    @property
    def details(self) -> list[str]:
        return advice.details(self)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per device, planned and `current_`. The parts of `data_at_risk` add up to it."""
        fleet, unit = self.scenario.fleet, self.scenario.time_unit
        columns: dict[str, Any] = {"id": fleet.id, "type": fleet.type, "data": fleet.data}
        schedules = {"": (self.schedule, self.shares)}
        if self.present:
            schedules["current_"] = self.present[:2]
        for prefix, (intervals, shares) in schedules.items():
            words = {x: duration_words(x, unit) for x in set(intervals)}
            columns |= {
                f"{prefix}scan_interval": intervals,
                f"{prefix}every": [words[interval] for interval in intervals],
                f"{prefix}time_compromised": shares,
                f"{prefix}data_at_risk": shares * fleet.data / fleet.data.sum(),
            }
        return pd.DataFrame(columns)

    @cached_property
    def confirmation(self) -> pd.DataFrame:
        """Each schedule's simulated `data_at_risk`, and its long-run closed form if it has one."""
        names = [name for name in _JSON_KEYS if name in self.risks]
        rows = [self.risks[name] for name in names]
        return pd.DataFrame(rows, pd.Index(names, name="schedule"), dtype=float)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """`data_at_risk` against the budget, in scans per time unit, and any intervals."""
        return pd.DataFrame(self.curve_points)

    @cached_property
    def sensitivity(self) -> pd.DataFrame:
        """`data_at_risk` if attacks are faster or slower. `replanned` knows their true speed."""
        return pd.DataFrame({"attacks": list(SPEEDS.values()), **self.speed_points})

    @cached_property
    def side_effects(self) -> pd.DataFrame:
        """Each asset's metrics, and `damage`, on the present schedule and on the plan."""
        return pd.DataFrame(self.side_effect_rows, columns=SideEffect._fields)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Risk against budget, for planned and for evenly spread scans, and where you are now."""
        from aptabm.viz.style import shown_axes

        return self._draw(shown_axes(ax))

    def _draw(self, ax: Axes | None) -> Axes:
        from aptabm.viz.budget import plot_budget

        period, today = self.budget.period, None
        if self.present:
            today = period * self.present.rate, self.figure("present")
        curve = self.curve.assign(scans=self.curve["scans"] * period)
        source = "simulated, with 95% intervals" if "plan_low" in curve else "in the long run"
        source += ", without hops" * self.lacks_hops
        return plot_budget(curve, self.budget.scans, self.budget.period_name, today, source, ax)

    def _json(self) -> dict[str, Any]:
        ids, present = self.scenario.fleet.id.tolist(), self.present

        def by_device(values: Floats) -> dict[str, float | None]:
            pairs = zip(ids, values.tolist(), strict=True)
            return {id_: value if value < np.inf else None for id_, value in pairs}

        return {
            "budget": self.budget._asdict()
            | {"intervals": list(map(label, self.budget.intervals))},
            "cut": self.cut,
            "cuts": list(map(list, self.cuts)),
            "data_at_risk": self.data_at_risk,
            "current_data_at_risk": self.current_data_at_risk,
            "baseline_data_at_risk": self.baseline_data_at_risk,
            "source": "closed form" if self.is_exact else "simulation",
            "method": self.method,
            "in_step": self.in_step,
            "current_fits": present and present.fits,
            "current_scans": present and present.rate,
            "lower_bound": self.lower_bound,
            "gap": self.gap,
            **{_JSON_KEYS[name]: risk._asdict() for name, risk in self.risks.items()},
            "difference": self.difference._asdict(),
            "side_effects": [each._asdict() for each in self.side_effect_rows],
            "replications": self.scenario.replications,
            "paired_replications": self.paired_replications,
            "side_replications": self.side_replications,
            "sensitivity": self.sensitivity.to_dict("records"),
            "curve": self.curve.to_dict("records"),
            "intervals": by_device(self.schedule),
            "current_intervals": present and by_device(present.intervals),
            "time_compromised": by_device(self.shares),
            "current_time_compromised": present and by_device(present.shares),
        }

    @classmethod
    def _restore(cls, scenario: Scenario, summary: Json, tables: Tables) -> dict[str, Any]:
        devices, present = tables["devices"], None
        if "intervals" in devices:
            fits, rate = summary["current_fits"], summary["current_scans"]
            present = Present(devices["intervals"], devices["current_shares"], fits, rate)
        intervals = tuple(map(scenario.duration, summary["budget"].get("intervals", ())))
        return {
            "budget": Budget(**summary["budget"])._replace(intervals=intervals),
            "cut": summary.get("cut", 0),
            "cuts": list(map(tuple, summary.get("cuts", ()))),
            "paired_replications": summary.get("paired_replications", scenario.replications),
            "method": summary.get("method", "the long-run optimum"),
            "is_exact": summary["source"] == "closed form",
            "risks": {
                n: Estimate(**summary[key]) for n, key in _JSON_KEYS.items() if key in summary
            },
            "difference": Estimate(**summary.get("difference", {})),
            "side_effect_rows": [SideEffect(**row) for row in summary.get("side_effects", ())],
            "present": present,
            "lower_bound": summary["lower_bound"],
            "side_replications": summary.get("side_replications", 0),
            "shares": devices["shares"],
            "curve_points": tables["curve"],
            "speed_points": tables["speeds"],
        }

    def _store(self) -> Tables:
        devices = {"shares": self.shares}
        if self.present:
            devices |= {"intervals": self.present.intervals, "current_shares": self.present.shares}
        return {"devices": devices, "curve": self.curve_points, "speeds": self.speed_points}

    def _tables(self) -> dict[str, pd.DataFrame]:
        # `never` lets the schedule serve as an inventory.
        times = dict.fromkeys(self.table.filter(like="scan_interval"), object)
        schedule = self.table.astype(times).replace({np.inf: "never"})
        tables = {"schedule": schedule, "curve": self.curve, "sensitivity": self.sensitivity}
        if self.side_effect_rows:
            tables["side_effects"] = self.side_effects
        if self.cut:
            tables["cuts"] = pd.DataFrame(self.cuts, columns=["source", "target"])
        return tables

    def _report_tables(self) -> dict[str, pd.DataFrame]:
        return self.overviews(len(self.table))

    def overviews(self, most: int = _DEVICES_SHOWN) -> dict[str, pd.DataFrame]:
        table, devices = self.table, len(self.table)
        source = "simulated" if self.present and not self.is_exact else "by closed form"
        source += ", without hops" * self.lacks_hops
        risks = [name for name in ("current_data_at_risk", "data_at_risk") if name in table]
        names = ["id", *["type"] * any(table["type"]), "data", "current_every", "every", *risks]
        schedule = table.nlargest(most, risks).filter(names).reset_index(drop=True)
        schedule["data"] = [f"{data:,.6g}" for data in schedule["data"]]
        which = "The schedule, riskiest first"
        if devices > most:
            which = f"The {most} riskiest devices; schedule.csv has all {devices:,}"
        overviews = {f"{which} ({source})": in_file(schedule, "schedule.csv")}
        if devices > _DEVICES_SHOWN >= table["type"].nunique() > 1:
            gaps = table.filter(["current_scan_interval", "scan_interval"])
            scans = self.budget.period / gaps.add(self.scenario.fleet.scan_duration.mean, axis=0)
            scans.columns = scans.columns.str.replace("scan_interval", "scans")
            totals = scans.join(table[risks]).groupby(table["type"]).sum()
            overviews[f"By type, with scans per {self.budget.period_name} ({source})"] = totals
        if self.side_effect_rows:
            effects = self.side_effects.sort_values("worse", ascending=False, kind="stable")
            effects = effects.assign(worse=np.where(effects["worse"], "yes", ""))
            heading = "Assets and damage, with the 95% interval of the change (simulated)"
            overviews[heading] = in_file(effects.reset_index(drop=True), "side_effects.csv")
        confirmation = self.confirmation.drop(columns=["p50", "p95", "p99"])
        if confirmation["theory"].isna().all():
            confirmation, beside = confirmation.drop(columns="theory"), ""
        else:
            beside = ", beside the long run's closed form" + " without hops" * self.lacks_hops
        return overviews | {
            f"Data at risk in simulation{beside}": confirmation,
            f"Data at risk if attacks are faster or slower ({source})": self.sensitivity,
        }

    def _pictures(self) -> Iterator[Picture]:
        from aptabm.viz.budget import plot_change

        if self.present and self.method:
            yield Picture("change", "Before and after", plot_change(self.table))
        yield Picture("plan", "Risk against budget", self._draw(None))

    def _provenance(self) -> list[str]:
        sources = (
            "The finding, the schedule and the pictures give closed forms, exact in the long run. "
            "The simulated figures check them, and differ by chance and by the run's length."
        )
        return [*[sources] * self.is_exact, *super()._provenance()]
