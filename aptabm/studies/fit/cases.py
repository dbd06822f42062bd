"""The cases of a log: how long each took, or has taken so far. Times are in days."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats
from aptabm.errors import InputError, counted, shown
from aptabm.io.table import Table
from aptabm.scenario.quantities import DAY
from aptabm.scenario.tables.measurements import heading_of, measurements

FEWEST = 5  # closed cases
# How far above the written value the middle of a rounded one lies, in steps.
SHIFTS = {"nearest": 0.0, "down": 0.5, "up": -0.5}

_STEPS = (7, 1, 0.5, 0.1, 1 / 24, 1 / 48, 1 / 96, 0.01, 1 / 240, 1 / 288, 0.001, 1 / 1440, 1 / DAY)
_IS_OPEN = {
    **dict.fromkeys(("yes", "y", "true", "1", "x", "open", "ongoing", "running", "active"), True),
    **dict.fromkeys(("no", "n", "false", "0", "", "closed", "resolved", "done"), False),
}


class Bounds(NamedTuple):
    """Between which times each case ended or, if it is open, was last seen."""

    low: Floats
    high: Floats
    is_open: Flags

    @property
    def middle(self) -> Floats:
        return (self.low + self.high) / 2


class Cases(NamedTuple):
    days: Floats
    is_open: Flags

    @property
    def step(self) -> float:
        """What the closed cases are rounded to, or 0."""
        closed = self.days[~self.is_open]
        return next((step for step in _STEPS if _is_multiple(closed, step).all()), 0.0)

    def bounds(self, rounded: str) -> Bounds:
        step, days, is_open = self.step, self.days, self.is_open
        if not step:  # a 0 stands for less than the shortest time that was measured
            shortest = days[~is_open & (days > 0)].min()
            return Bounds(days, np.where(is_open, days, days.clip(min=shortest)), is_open)
        start = (SHIFTS[rounded] - 0.5) * step
        is_rounded = _is_multiple(days, step)
        low, high = (np.where(is_rounded, days + start + side, days) for side in (0, step))
        # A log that stops watching within a step has seen only some of the cases that end in it.
        edge = start + step * np.floor((low.max() - start) / step + 1e-6)
        late = low >= edge - 1e-6 * step
        if (late & is_open).any() and (~late & ~is_open).sum() >= FEWEST:
            low[late] = high[late] = edge
            is_open = is_open | late
        return Bounds(low.clip(min=0), high.clip(min=0), is_open)


def _is_multiple(days: Floats, step: float) -> Flags:
    return np.abs(days / step - np.round(days / step)) < 1e-6


def read_cases(
    table: Table, column: str, open_column: str | None, decimal: str | None
) -> tuple[Cases, list[str]]:
    """The usable cases, and notes on how they were read."""
    name, heading = Path(table.source).name, heading_of(table, column)
    days, is_open, notes = measurements(table, heading, DAY, decimal)
    if (endless := days == np.inf).any():
        cause = "write a case that is still running as its age so far, such as >30d."
        raise table.error(int(endless.argmax()), f"{heading}: {cause}")
    if open_column is not None:
        is_open |= _marked_open(table, heading_of(table, open_column))
    if (empty := np.isnan(days)).any():
        notes.append(f"left out {counted(int(empty.sum()), 'row')} with no {shown(heading)}.")
    if unaged := int((empty & is_open).sum()):
        raise table.error(
            int((empty & is_open).argmax()),
            f"{heading}: is empty for {counted(unaged, 'open case')}. Write how long each has run "
            "so far: without them, the fit would come out too short.",
        )
    cases = Cases(days[~empty], is_open[~empty])
    closed = cases.days[~cases.is_open]
    if len(closed) < FEWEST:
        raise InputError(
            f"{name} has too few usable rows: {shown(heading)} holds "
            f"{counted(len(closed), 'closed case')} and {cases.is_open.sum():,} open. A fit needs "
            f"at least {FEWEST} closed."
        )
    if len(distinct := np.unique(closed)) < 3:
        took = " or ".join(f"{day:g}d" for day in distinct)
        raise InputError(
            f"Every closed case in {name} took {took}, which is too little spread to fit. Write "
            "that as a fixed duration or as `samples`, or measure more finely."
        )
    return cases, [f"{name}: {note}" for note in (*table.notes, *notes)]


def _marked_open(table: Table, heading: str) -> Flags:
    cells = table.cells(heading)
    marks = [_IS_OPEN.get(cell.strip().lower().removesuffix(".0")) for cell in cells]
    if None in marks:
        row = marks.index(None)
        cause = f"expected yes or no, or open or closed, not {shown(cells[row])}."
        raise table.error(row, f"{heading}: {cause}")
    return np.array(marks, bool)
