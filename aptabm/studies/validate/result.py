"""What `validate` returns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from aptabm.errors import InputError, counted
from aptabm.results.store import Tables
from aptabm.scenario.scenario import Scenario
from aptabm.studies.base import Json, Picture, StudyResult
from aptabm.viz.wording import in_file

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FALSE_ALARM = 1e-3  # the chance that any check of a correct scenario fails
SHARES = {"attack_rate", "time_compromised", "time_offline", "data_at_risk"}
SHARES |= {"time_held", "protection_level"}


class Check(NamedTuple):
    device: str | None  # None for the whole fleet
    metric: str
    theory: float
    simulated: float
    stderr: float
    agrees: bool
    tolerance: float | None = None  # the largest difference that counts as agreement
    detectable: float | None = None  # an error in the closed form that would almost surely show

    @property
    def strain(self) -> tuple[bool, float]:
        """Sorts failures, and then the checks nearest to failing, last."""
        return not self.agrees, abs(self.simulated - self.theory) / (self.tolerance or 1)


class Skip(NamedTuple):
    device: str | None
    metric: str | None  # None for all of them
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Validation(StudyResult):
    """Simulation beside theory: the verdict `agrees`, and the frames `checks` and `skipped`."""

    kind = "validate"

    check_rows: list[Check]
    skipped_rows: list[Skip]

    @property
    def agrees(self) -> bool | None:
        """Whether every check passed; None if nothing could be checked."""
        return all(check.agrees for check in self.check_rows) if self.check_rows else None

    @property
    def detectable(self) -> float | None:
        """An error this large in any checked share of time would almost surely have been seen."""
        shares = (check for check in self.check_rows if check.metric in SHARES)
        return max((check.detectable for check in shares if check.detectable), default=None)

    @property
    def finding(self) -> str:
        checks = self.check_rows
        if not checks:
            return f"Nothing could be checked: {self.skipped_rows[0].reason}."
        failed = sum(not check.agrees for check in checks)
        verdict = f"DISAGREE in {failed:,} of" if failed else "agree in all"
        total = counted(len(checks), "check")
        text = f"Simulation and theory {verdict} {total}, on {_subjects(checks)}."
        if self.skipped_rows:
            text += f" {_subjects(self.skipped_rows)} could not be checked."
        return text

    @property
    def details(self) -> list[str]:
        error = self.detectable
        return [f"An error of {error:.2g} in any share would have been seen."] if error else []

    @cached_property
    def checks(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.check_rows, columns=Check._fields)

    @cached_property
    def skipped(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.skipped_rows, columns=Skip._fields)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Simulated against predicted, for the metrics that are shares."""
        from aptabm.viz.agreement import AGREEMENT_SIZE
        from aptabm.viz.style import shown_axes

        if not self.check_rows:
            raise InputError(f"There is nothing to plot. {self.finding}")
        return self._draw(shown_axes(ax, AGREEMENT_SIZE))

    def _draw(self, ax: Axes | None) -> Axes:
        from aptabm.viz.agreement import plot_agreement

        return plot_agreement(self.checks, SHARES, ax)

    def _json(self) -> dict[str, Any]:
        return {
            "agrees": self.agrees,
            "detectable": self.detectable,
            "checks": [check._asdict() for check in self.check_rows],
            "skipped": [skip._asdict() for skip in self.skipped_rows],
        }

    @classmethod
    def _restore(cls, scenario: Scenario, summary: Json, tables: Tables) -> dict[str, Any]:
        return {
            "check_rows": [Check(**row) for row in summary["checks"]],
            "skipped_rows": [Skip(**row) for row in summary["skipped"]],
        }

    def _tables(self) -> dict[str, pd.DataFrame]:
        failures_first = self.checks.sort_values("agrees", kind="stable", ignore_index=True)
        return {"checks": failures_first, "skipped": self.skipped}

    def overviews(self) -> dict[str, pd.DataFrame]:
        return {
            name.capitalize(): in_file(
                frame.fillna({"device": "(fleet)"}).dropna(axis="columns", how="all"), f"{name}.csv"
            )
            for name, frame in self._tables().items()
            if len(frame)
        }

    def _pictures(self) -> Iterator[Picture]:
        if self.check_rows:
            yield Picture("agreement", "Simulation against theory", self._draw(None))


def _subjects(rows: list[Check] | list[Skip]) -> str:
    """Such as "3 devices and 1 asset"."""
    names = {("asset" if row.metric == "time_held" else "device", row.device) for row in rows}
    counts = Counter(noun for noun, name in names if name is not None)
    return " and ".join(counted(counts[noun], noun) for noun in ("device", "asset") if counts[noun])
