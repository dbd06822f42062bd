"""What reproducing a figure yields: its points and its claims."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from analysis.papers.claims import Claim, Measured

PRINTED, CLOSED_FORM, SIMULATED, OPTIMUM = "printed", "closed form", "simulation", "exact optimum"
GAME_VALUE = "value of the game"


class Point(NamedTuple):
    """A figure has a column of panels for each `setting`, and a row for each `quantity`."""

    setting: str
    quantity: str
    series: str
    variable: str  # what x is
    x: float
    y: Measured


class Reproduction(NamedTuple):
    title: str
    points: Sequence[Point]
    claims: Sequence[Claim]

    @property
    def data(self) -> pd.DataFrame:
        """A row per point. An exact or printed value has its interval's ends equal to itself."""
        rows = [
            (*labels, value, value - margin, value + margin)
            for *labels, (value, margin) in self.points
        ]
        columns = [*Point._fields[:-1], "value", "ci_low", "ci_high"]
        return pd.DataFrame(rows, columns=columns).round(9)


def printed(setting: str, quantity: str, variable: str, values: Mapping[Any, float]) -> list[Point]:
    """Values that the paper's text gives, by x."""
    return [Point(setting, quantity, PRINTED, variable, x, Measured(y)) for x, y in values.items()]


def scaled(full: int, effort: float) -> int:
    """A count of runs or of points, but at least the two that an interval or a line needs."""
    return max(round(full * effort), 2)
