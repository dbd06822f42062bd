"""What `plan` returns."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import counted
from aptabm.results.statistics import Estimate
from aptabm.results.store import Tables
from aptabm.scenario.scenario import Scenario
from aptabm.studies.base import Json, Picture, StudyResult
from aptabm.studies.choices import label
from aptabm.studies.plan.budget import Budget
from aptabm.studies.plan.proposals import KEPT
from aptabm.viz.wording import duration_words, in_file, share_words

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

SPEEDS = {3.0: "3 times faster", 1.0: "as assumed", 1 / 3: "3 times slower"}
CURVE_COLUMNS = ["scans", "plan", "even", "plan_low", "plan_high", "even_low", "even_high"]
SPEED_COLUMNS = ["plan", "even", "replanned", "current"]
NO_CUTS = "best plan without cuts"
_RISK_KEYS = {
    "plan": "simulated",
    "present": "current_simulated",
    "even spread": "baseline_simulated",
    "plan, out of step": "out_of_step_simulated",
    NO_CUTS: "uncut_simulated",
}
_DEVICES_SHOWN, _LINKS_SHOWN = 20, 10


class Present(NamedTuple):
    """The schedule that the scenario came with."""

    intervals: Floats  # means, where they vary
    shares: Floats  # each device's `time_compromised`
    fits: bool  # whether it keeps to the budget, `max_interval` and `intervals`
    rate: float  # its scans per time unit


@dataclass(frozen=True, eq=False, repr=False)
class Plan(StudyResult):
    """A scan schedule, beside the present one. `scenario` runs it."""

    kind = "plan"

    budget: Budget
    method: str | None  # where the intervals came from; None if the present schedule is kept
    is_exact: bool  # whether the figures are closed forms, or else simulated
    risks: dict[str, Estimate]  # each schedule's simulated `data_at_risk`, beside any closed form
    difference: Estimate  # the plan's less the present schedule's, paired
    paired_replications: int  # behind that, and every risk but the plan's own
    cut: int  # how many links it was free to close
    cuts: list[tuple[str, str]]  # those that it closes, by the ids at their ends
    present: Present | None  # a folder in format 1 has none
    lower_bound: float | None  # no fixed intervals on this budget have a lower closed form
    shares: Floats  # each device's `time_compromised`
    curve_points: dict[str, Floats]
    speed_points: dict[str, Floats]
    side_replications: int  # behind those two, where they are simulated

    @cached_property
    def intervals(self) -> dict[str, float]:
        """By device id, in time units; infinite for never."""
        return dict(zip(self.scenario.fleet.id.tolist(), self._intervals.tolist(), strict=True))

    @property
    def in_step(self) -> bool:
        """Whether all devices count their intervals from one instant."""
        return not self.scenario.conditions.defender_random_phase.any()

    @property
    def risk(self) -> Estimate:
        return self.risks["plan"]

    @property
    def data_at_risk(self) -> float:
        return self._figure("plan")

    @property
    def current_data_at_risk(self) -> float | None:
        """The same, on the present schedule."""
        return self._figure("present") if self.present else None

    @property
    def baseline_data_at_risk(self) -> float:
        """The same, with the budget spread evenly over the devices."""
        return self._figure("even spread")

    @property
    def gap(self) -> float | None:
        """At most how far the plan's closed form lies above the best possible, if it has one."""
        if self.risk.theory is None or self.lower_bound is None:
            return None
        return max(self.risk.theory - self.lower_bound, 0.0)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per device, planned and `current_`. The parts of `data_at_risk` add up to it."""
        import pandas as pd

        fleet, unit = self.scenario.fleet, self.scenario.time_unit
        columns: dict[str, Any] = {"id": fleet.id, "type": fleet.type, "data": fleet.data}
        schedules = {"": (self._intervals, self.shares)}
        if self.present:
            schedules["current_"] = self.present[:2]
        for prefix, (intervals, shares) in schedules.items():
            words = {x: duration_words(x, unit) if x < np.inf else "never" for x in set(intervals)}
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
        import pandas as pd

        names = [name for name in _RISK_KEYS if name in self.risks]
        rows = [self.risks[name] for name in names]
        return pd.DataFrame(rows, pd.Index(names, name="schedule"), dtype=float)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """`data_at_risk` against the budget, in scans per time unit, and any intervals."""
        import pandas as pd

        return pd.DataFrame(self.curve_points)

    @cached_property
    def sensitivity(self) -> pd.DataFrame:
        """`data_at_risk` if attacks are faster or slower. `replanned` knows their true speed."""
        import pandas as pd

        return pd.DataFrame({"attacks": list(SPEEDS.values()), **self.speed_points})

    @property
    def finding(self) -> str:
        budget, risk = self.budget.words(self.budget.rate), self._words("plan")
        leaves = f"leaves {risk} of the data at risk"
        if not self.present:
            even = self._words("even spread")
            return f"On {budget}, the plan {leaves}, against {even} for an even spread."
        if self.method is None:
            why = "no other proved better" if self.is_exact else "no other proved over 1% better"
            return f"Keep the present schedule, which {leaves}: on {budget}, {why}."
        today = self.budget.words(self.present.rate)
        closed = f" and with {counted(len(self.cuts), 'link')} closed" * bool(self.cuts)
        return (
            f"On {budget}{closed}, the plan {leaves}, against {self._words('present')} "
            f"on the present schedule{f' of {today}' * (today != budget)}. {self._verdict()}"
        ).strip()

    @property
    def details(self) -> list[str]:
        return [] if self._lacks_hops else list(self._details())

    def plot(self, ax: Axes | None = None) -> Axes:
        """Risk against budget, for planned and for evenly spread scans, and where you are now."""
        from aptabm.viz.style import shown_axes

        return self._draw(shown_axes(ax))

    @property
    def _intervals(self) -> Floats:
        if self.present and self.method in (None, KEPT):
            return self.present.intervals
        return self.scenario.fleet.scan_interval.first

    @property
    def _lacks_hops(self) -> bool:
        """In format 1, all but the simulated figures ignored hops."""
        return not (self.present or self.is_exact)

    def _figure(self, name: str) -> float:
        return (self.risks[name].theory if self.is_exact else self.risks[name].mean) or 0.0

    def _words(self, name: str) -> str:
        risk, words = self.risks[name], share_words(self._figure(name))
        interval = _range_words(risk.ci_low, risk.ci_high)
        return words if self.is_exact or interval == words else f"{words} ({interval})"

    def _outcome(self, name: str) -> str:
        """Of a variant of the plan, whose figure can be lower by luck."""
        is_worse = self._figure(name) > self.data_at_risk
        return f"leave {self._words(name)}" if is_worse else "proved no worse"

    def _verdict(self) -> str:
        """Only what the paired interval shows."""
        low, high = self.difference.ci_low or 0.0, self.difference.ci_high or 0.0
        if self.is_exact:
            return ""
        if low <= 0 <= high:
            return "Paired simulation does not tell the two apart."
        sizes = _range_words(*sorted([abs(low), abs(high)])).replace("%", "")
        return f"Paired run by run, that is {sizes} points {'less' if high < 0 else 'more'}."

    def _details(self) -> Iterator[str]:
        scenario, intervals, budget = self.scenario, self._intervals, self.budget
        if self.cuts:
            sign = " → " if scenario.links.directed else " – "
            links = ", ".join(map(sign.join, self.cuts[:_LINKS_SHOWN]))
            more = " and the others in cuts.csv" * (len(self.cuts) > _LINKS_SHOWN)
            yield f"Close {links}{more}. With none closed, the best scans {self._outcome(NO_CUTS)}."
        if len(self.cuts) < self.cut:
            yield f"Closing {'more ' * bool(self.cuts)}links did not prove better."
        if self.present and not self.present.fits:
            if not budget.allows(self.present.rate, 0):
                yield "The present schedule does not keep to the budget."
            elif budget.intervals:
                yield "The present schedule does not keep to --intervals."
            else:
                does = "may" if budget.allows(0, self.present.intervals.max()) else "does"
                yield f"The present schedule {does} not keep to --max-interval."
        if self.method and not self.is_exact:
            yield f"Of the schedules tried, the best was {self.method}."
        if "plan, out of step" in self.risks:
            yield (
                "Its scans go in step (`defender.phase: zero`): all devices count their intervals "
                "from one instant, and must keep their exact ratios. Out of step, the same "
                f"intervals {self._outcome('plan, out of step')}."
            )
        if self.gap is not None:
            theory = f"is {share_words(self.risk.theory or 0)}, " * (not self.is_exact) or "is "
            yield (
                f"In the long run its `data_at_risk` {theory}within {max(self.gap, 1e-9):.1e} of "
                f"the best possible with {'these' if budget.intervals else 'fixed'} intervals."
            )
        spent = (1 / (intervals + scenario.fleet.scan_duration.mean)).sum()
        if spent < budget.rate * (1 - 1e-4) and self.method not in (None, KEPT):
            why = ": more would gain nothing" * (self.gap is not None and not budget.intervals)
            yield f"It uses only {budget.words(spent)}{why}."
        unscanned = intervals > (np.finfo(float).max if self.is_exact else scenario.horizon)
        if unscanned.any():
            devices = counted(int(unscanned.sum()), "device")
            data = share_words(np.average(unscanned, weights=scenario.fleet.data))
            is_never = np.isinf(intervals[unscanned]).all()
            when = "never be scanned" if is_never else "wait longer than the horizon"
            yield f"{devices}, with {data} of the data, would {when}; see --max-interval."
        if not self.is_exact:
            span = duration_words(scenario.horizon - scenario.warmup, scenario.time_unit)
            count, own = self.paired_replications, scenario.replications
            yield (
                f"The figures, with 95% intervals, come from {count:,} fresh replications of "
                f"{span}" + f", and the plan's own from {own:,}" * (own > count) + "."
            )
            if self.side_replications < count:
                yield f"Other budgets and speeds are rougher, with {self.side_replications:,}."

    def _draw(self, ax: Axes | None) -> Axes:
        from aptabm.viz.budget import plot_budget

        period, today = self.budget.period, None
        if self.present:
            today = period * self.present.rate, self._figure("present")
        curve = self.curve.assign(scans=self.curve["scans"] * period)
        source = "simulated, with 95% intervals" if "plan_low" in curve else "in the long run"
        source += ", without hops" * self._lacks_hops
        return plot_budget(curve, self.budget.scans, self.budget.period_name, today, source, ax)

    def _json(self) -> dict[str, Any]:
        ids, present = self.scenario.fleet.id.tolist(), self.present

        def by_device(values: Floats) -> dict[str, float | None]:
            pairs = zip(ids, values.tolist(), strict=True)
            return {id_: value if value < math.inf else None for id_, value in pairs}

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
            **{_RISK_KEYS[name]: risk._asdict() for name, risk in self.risks.items()},
            "difference": self.difference._asdict(),
            "replications": self.scenario.replications,
            "paired_replications": self.paired_replications,
            "side_replications": self.side_replications,
            "sensitivity": self.sensitivity.to_dict("records"),
            "curve": self.curve.to_dict("records"),
            "intervals": by_device(self._intervals),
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
                n: Estimate(**summary[key]) for n, key in _RISK_KEYS.items() if key in summary
            },
            "difference": Estimate(**summary.get("difference", {})),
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
        import pandas as pd

        # `never` lets the schedule serve as an inventory.
        times = dict.fromkeys(self.table.filter(like="scan_interval"), object)
        schedule = self.table.astype(times).replace({np.inf: "never"})
        tables = {"schedule": schedule, "curve": self.curve, "sensitivity": self.sensitivity}
        if self.cut:
            tables["cuts"] = pd.DataFrame(self.cuts, columns=["source", "target"])
        return tables

    def _report_tables(self) -> dict[str, pd.DataFrame]:
        return self.overviews(len(self.table))

    def overviews(self, most: int = _DEVICES_SHOWN) -> dict[str, pd.DataFrame]:
        table, devices = self.table, len(self.table)
        source = "simulated" if self.present and not self.is_exact else "by closed form"
        source += ", without hops" * self._lacks_hops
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
        confirmation = self.confirmation.drop(columns=["p50", "p95", "p99"])
        if confirmation["theory"].isna().all():
            confirmation, beside = confirmation.drop(columns="theory"), ""
        else:
            beside = ", beside the long run's closed form" + " without hops" * self._lacks_hops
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


def _range_words(low: float | None, high: float | None) -> str:
    return " to ".join(dict.fromkeys(share_words(max(end or 0, 0)) for end in (low, high)))
