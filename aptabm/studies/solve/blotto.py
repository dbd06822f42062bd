"""A scenario's Blotto game, solved, beside Min et al.'s theorems."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from aptabm.arrays import Floats
from aptabm.errors import Invalid, counted
from aptabm.scenario.scenario import Scenario, Source, as_scenario
from aptabm.strategies.allocation.context import SIDES
from aptabm.studies.base import Json
from aptabm.theory.blotto import (
    BlottoEquilibrium,
    BlottoGame,
    Contest,
    Theorem,
    exploitability,
    theorems,
)
from aptabm.theory.blotto.game import Side
from aptabm.theory.blotto.scenarios import equilibrium_of, game_of, rounds_of
from aptabm.theory.blotto.splits import mean_cpus
from aptabm.theory.blotto.theorems import within_budget

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def solve_blotto(scenario: Source) -> BlottoSolution:
    """The game's value and equilibrium strategies, whichever strategies the scenario names."""
    scenario = as_scenario(scenario)
    try:
        found = equilibrium_of(game_of(scenario), rounds_of(scenario).time_limit)
    except Invalid as problem:
        raise scenario.error(("blotto",), problem.cause) from None
    marginals: dict[str, Floats] = {side: getattr(found, side).marginals for side in SIDES}
    return BlottoSolution(
        scenario, found.lower, found.upper, found.certified, found.notes, marginals
    )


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
    lower: float
    upper: float
    certified: bool  # whether the bounds met
    notes: tuple[str, ...]
    marginals: dict[str, Floats]  # by side, the chances of 0, 1, 2, … CPUs, a row per device

    @classmethod
    def reopen(cls, scenario: Scenario, summary: Json, marginals: Json) -> BlottoSolution:
        bounds = summary["lower"], summary["upper"], summary["certified"]
        return cls(scenario, *bounds, tuple(summary["notes"]), dict(marginals))

    @property
    def value(self) -> float:
        return (self.lower + self.upper) / 2

    @cached_property
    def game(self) -> BlottoGame:
        return game_of(self.scenario)

    @cached_property
    def equilibrium(self) -> BlottoEquilibrium:
        """Its `defender` and `attacker` can `sample(draws)`. A reopened one is solved again."""
        return equilibrium_of(self.game, rounds_of(self.scenario).time_limit)

    @property
    def finding(self) -> str:
        blotto = rounds_of(self.scenario)
        return (
            f"With {blotto.defender.cpus:,} CPUs against {blotto.attacker.cpus:,} on "
            f"{counted(len(self.scenario.fleet), 'device')}, best play by both sides leaves "
            f"{(1 - self.value) / 2:z.2%} of the data at risk."
        )

    @property
    def details(self) -> list[str]:
        """The value, how sure it is, and the theorems."""
        is_contest = rounds_of(self.scenario).mode == "contest"
        meaning = "protection level R" if is_contest else "1 - 2 x data_at_risk, for long rounds"
        verdict = "certified" if self.certified else "NOT certified: the solver was stopped"
        return [
            f"The game's value ({meaning}) is {self.value:z.6f}.",
            f"Its bounds, {self.lower:z.8f} and {self.upper:z.8f}, are {verdict}.",
            *map(str, self.theorems),
        ]

    @cached_property
    def theorems(self) -> tuple[TheoremReport, ...]:
        """Empty in a race."""
        if not (self.scenario.is_contest and isinstance(self.game, Contest)):
            return ()
        return tuple(map(self._report, theorems(self.game)))

    @cached_property
    def devices(self) -> pd.DataFrame:
        """A row per device: each side's mean CPUs, and its chance of placing any."""
        import pandas as pd

        columns: dict[str, Any] = {"id": self.scenario.fleet.id, "data": self.scenario.fleet.data}
        for side, marginals in self.marginals.items():
            columns[f"{side}_cpus"] = mean_cpus(marginals)
            columns[f"{side}_present"] = marginals[:, 1:].sum(axis=1)
        return pd.DataFrame(columns).set_index("id", drop=False).rename_axis(None)

    def exploitability(self, strategy: ArrayLike, side: Side = "defender") -> float:
        """How far below the value a split, or marginals, fall against the best reply."""
        return exploitability(self.game, strategy, side, self.value)

    def plot_marginals(self, ax: Axes | None = None) -> Axes:
        from aptabm.viz.rounds import marginals_size, plot_marginals
        from aptabm.viz.style import shown_axes

        defender, attacker = self.marginals.values()
        ax = shown_axes(ax, marginals_size(self.scenario.fleet))
        return plot_marginals(self.scenario.fleet, defender, attacker, ax)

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

    def __repr__(self) -> str:
        return "\n".join([self.finding, *self.details])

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
