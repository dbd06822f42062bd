"""Solve a scenario's Blotto game, and say what theory expects of its rounds."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from aptabm.arrays import Floats
from aptabm.scenario.problems import Invalid, counted
from aptabm.scenario.scenario import Scenario
from aptabm.strategies.allocation.seat import SIDES
from aptabm.studies.blotto_checks import blotto_checks, expected_protection, fixed_split
from aptabm.studies.sources import as_scenario
from aptabm.theory.blotto import Contest, Equilibrium, Game, Theorem, exploitability, theorems
from aptabm.theory.blotto.game import Side
from aptabm.theory.blotto.scenarios import equilibrium_of, game_of, rounds_of
from aptabm.theory.blotto.splits import mean_cpus
from aptabm.theory.blotto.theorems import within_budget
from aptabm.viz.wording import one_line

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

__all__ = ["BlottoSolution", "blotto_checks", "expected_protection", "fixed_split", "solve_blotto"]

_DEVICES_LISTED = 12


def solve_blotto(scenario: Scenario | str | PathLike[str]) -> BlottoSolution:
    """The game's value and equilibrium strategies, whichever strategies the scenario names."""
    scenario = as_scenario(scenario)
    time_limit = rounds_of(scenario).time_limit
    try:
        game = game_of(scenario)
        return BlottoSolution(scenario, game, equilibrium_of(game, time_limit))
    except Invalid as problem:
        raise scenario.error(("blotto",), problem.cause) from None


class TheoremReport(NamedTuple):
    """One of Min et al.'s theorems beside the exact answer. None where it does not apply."""

    name: str
    applies: bool
    unmet: tuple[str, ...]
    value: float | None = None
    error: float | None = None  # its value less the exact one
    mean_cpus: dict[Side, float] | None = None  # what its marginals spend, by side
    exploitability: dict[Side, float] | None = None  # of the `theorem` strategy, by side

    def __str__(self) -> str:
        if self.mean_cpus is None or self.exploitability is None:
            return f"{self.name} does not apply: it needs {' and '.join(self.unmet)}."
        spent, lost = self.mean_cpus.values(), self.exploitability.values()
        return (
            f"{self.name} gives {self.value:z.6f}, off by {self.error:+z.6f}. Its marginals "
            f"spend {' and '.join(f'{cpus:,.1f}' for cpus in spent)} CPUs; held to the budgets, "
            f"they can be exploited for {' and '.join(f'{loss:.6f}' for loss in lost)}."
        )


@dataclass(frozen=True, eq=False, repr=False)
class BlottoSolution:
    """The value is R in a contest, and 1 − 2 × `data_at_risk` in a race."""

    scenario: Scenario
    game: Game
    equilibrium: Equilibrium  # its `defender` and `attacker` have `marginals` and `sample(draws)`

    @property
    def value(self) -> float:
        return self.equilibrium.value

    @property
    def lower(self) -> float:
        return self.equilibrium.lower

    @property
    def upper(self) -> float:
        return self.equilibrium.upper

    @property
    def certified(self) -> bool:
        return self.equilibrium.certified

    @property
    def notes(self) -> tuple[str, ...]:
        return self.equilibrium.notes

    @property
    def marginals(self) -> dict[str, Floats]:
        """By side, the chances of 0, 1, 2, … CPUs, a row per device."""
        return {side: getattr(self.equilibrium, side).marginals for side in SIDES}

    @cached_property
    def theorems(self) -> tuple[TheoremReport, ...]:
        """Empty in a race."""
        if not isinstance(self.game, Contest):
            return ()
        return tuple(map(self._report, theorems(self.game)))

    @cached_property
    def devices(self) -> pd.DataFrame:
        """A row per device: each side's mean CPUs, and its chance of placing any."""
        import pandas as pd

        return pd.DataFrame(self._columns()).set_index("id", drop=False).rename_axis(None)

    def exploitability(self, strategy: ArrayLike, side: Side = "defender") -> float:
        """How far below the value a split, or marginals, fall against the best reply."""
        return exploitability(self.game, strategy, side, self.value)

    def plot_marginals(self, ax: Axes | None = None) -> Axes:
        from aptabm.viz.rounds import plot_marginals

        marginals = self.marginals
        return plot_marginals(self.scenario.fleet, marginals["defender"], marginals["attacker"], ax)

    def to_json(self) -> dict[str, Any]:
        return {
            "mode": rounds_of(self.scenario).mode,
            "value": self.value,
            "lower": self.lower,
            "upper": self.upper,
            "certified": self.certified,
            "data_at_risk": (1 - self.value) / 2,
            "marginals": {
                side: {
                    device: np.trim_zeros(row, "b").tolist()
                    for device, row in zip(self.scenario.fleet.id, rows.round(12), strict=True)
                }
                for side, rows in self.marginals.items()
            },
            "theorems": [report._asdict() for report in self.theorems],
            "notes": list(self.notes),
        }

    def summary(self) -> str:
        """The value, how sure it is, the devices with the most data, and the theorems."""
        game, mode = self.game, rounds_of(self.scenario).mode
        meaning = (
            "protection level R" if mode == "contest" else "1 - 2 x data_at_risk, for long rounds"
        )
        verdict = "certified" if self.certified else "NOT certified: the solver was stopped"
        lines = [
            f"Blotto {mode}: {game.cpus:,} against {game.opponent_cpus:,} CPUs, "
            f"on {counted(game.devices, 'device')}",
            f"Value ({meaning}): {self.value:z.6f}",
            f"Bounds: {self.lower:z.8f} to {self.upper:z.8f}, {verdict}",
            f"Data at risk: {(1 - self.value) / 2:z.2%}",
            "",
            *self._table(),
        ]
        if self.theorems:
            lines += ["", *(textwrap.fill(str(report), 100) for report in self.theorems)]
        return "\n".join(lines)

    __repr__ = summary

    def _columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {"id": self.scenario.fleet.id, "data": self.game.data}
        for side, marginals in self.marginals.items():
            columns[f"{side}_cpus"] = mean_cpus(marginals)
            columns[f"{side}_present"] = marginals[:, 1:].sum(axis=1)
        return columns

    def _table(self) -> list[str]:
        rows = np.sort(np.argsort(-self.game.data, kind="stable")[:_DEVICES_LISTED])
        ids, *numbers = (column[rows] for column in self._columns().values())
        names = [one_line(device, 30) for device in ids]
        width = max(map(len, ["device", *names]))
        lines = [
            f"{'device':{width}}        data  defender's CPUs  present  attacker's CPUs  present"
        ]
        pattern = "{:{width}}  {:10,.6g}  {:15,.2f}  {:7.0%}  {:15,.2f}  {:7.0%}"
        lines += [pattern.format(*row, width=width) for row in zip(names, *numbers, strict=True)]
        if hidden := self.game.devices - len(rows):
            lines.append(f"and {hidden:,} more, with no more data than these")
        return lines

    def _report(self, theorem: Theorem) -> TheoremReport:
        if not theorem.applies:
            return TheoremReport(theorem.name, False, theorem.unmet)
        spent, lost = {}, {}
        budgets = self.game.cpus, self.game.opponent_cpus
        for side, marginals, cpus in zip(SIDES, theorem.marginals, budgets, strict=True):
            spent[side] = float(mean_cpus(marginals).sum())
            lost[side] = self.exploitability(within_budget(marginals, cpus).marginals, side)
        error = theorem.value - self.value
        return TheoremReport(theorem.name, True, (), theorem.value, error, spent, lost)
