"""Expectations over a column of distributions, as weighted sums over chosen outcomes.

Fixed values and tables are summed exactly. A continuous distribution is cut wherever the integrand
bends, and each piece gets the tanh-sinh rule, which tolerates singular ends.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.theory.batching import spread
from aptabm.theory.laws import Law, limits_allowed

_STEPS = np.arange(-20, 21) / 6
_SWING = np.pi * np.sinh(_STEPS)
# The rule on (0, 1): each node's distance from either end, and its weight.
FROM_START, FROM_END = 1 / (1 + np.exp(-_SWING)), 1 / (1 + np.exp(_SWING))
WEIGHTS = np.cosh(_STEPS) * FROM_START * FROM_END
WEIGHTS /= WEIGHTS.sum()

_LANDMARKS = np.array([0, 0.02, 0.6, 0.999, 1])  # quantiles between which little changes abruptly


class Points(NamedTuple):
    """Any number of times for each row, in order of row."""

    row: Ints
    time: Floats

    def take(self, rows: Ints, count: int) -> Points:
        """The times of `rows`, out of `count` rows, numbered anew. Rows may repeat."""
        sizes = np.bincount(self.row, minlength=count)
        row, place = spread(sizes[rows])
        return Points(row, self.time[(np.cumsum(sizes) - sizes)[rows][row] + place])


class Outcomes(NamedTuple):
    row: Ints
    time: Floats
    weight: Floats


def landmark_count(law: Law) -> Ints:
    return np.where(law.continuous, len(_LANDMARKS), law.atom_count + 1)


def landmarks(law: Law) -> Points:
    """Zero, and the finite times at which a distribution function jumps or turns."""
    atom_row, atom, _ = law.atoms()
    smooth = np.flatnonzero(law.continuous)
    chances = np.tile(_LANDMARKS, (len(smooth), 1))
    quantiles = law.take(smooth).quantile(chances, 1 - chances).ravel()
    row = np.concatenate([np.arange(len(law)), atom_row, np.repeat(smooth, len(_LANDMARKS))])
    time = np.concatenate([np.zeros(len(law)), atom, quantiles])
    kept = np.flatnonzero((np.arange(len(row)) < len(law)) | ((time > 0) & (time < np.inf)))
    kept = kept[np.argsort(row[kept], kind="stable")]
    return Points(row[kept], time[kept])


def outcome_count(law: Law, cut_count: Ints | Floats | int) -> Floats:
    """At most how many outcomes `outcomes` gives for each row."""
    return np.where(law.continuous, (cut_count + 1.0) * len(WEIGHTS), law.atom_count)


@limits_allowed
def outcomes(law: Law, cuts: Points) -> Outcomes:
    """Outcomes whose weighted sum is the expectation of anything that is smooth between `cuts`."""
    atoms = Outcomes(*law.atoms())
    smooth = np.flatnonzero(law.continuous)
    if not len(smooth):
        return atoms
    inside = law.continuous[cuts.row] & (cuts.time > 0) & (cuts.time < np.inf)
    row = np.concatenate([smooth, cuts.row[inside], smooth])
    time = np.concatenate([np.zeros(len(smooth)), cuts.time[inside], np.full(len(smooth), np.inf)])
    order = np.lexsort((time, row))
    row, time = row[order], time[order]
    surprisal = law.take(row).surprisal(time[:, None])[:, 0]
    lower, upper = np.exp(-surprisal), -np.expm1(-surprisal)
    mass = np.where(lower[:-1] < 0.5, np.diff(lower), -np.diff(upper))
    piece = np.flatnonzero((row[:-1] == row[1:]) & (mass > 1e-30))
    mass = mass[piece, None]
    nodes = law.take(row[piece]).quantile(
        lower[piece, None] + mass * FROM_START, upper[piece + 1, None] + mass * FROM_END
    )
    nodes = np.clip(nodes, np.maximum(time[piece, None], 1e-300), time[piece + 1, None])
    return Outcomes(
        np.append(atoms.row, np.repeat(row[piece], len(WEIGHTS))),
        np.append(atoms.time, nodes),
        np.append(atoms.weight, mass * WEIGHTS),
    )


def shifted_outcomes(law: Law, origin: Floats, marks: Points, sign: int) -> Outcomes:
    """`outcomes`, cut at each row's `origin` plus (`sign` 1) or minus (−1) its `marks`."""
    return outcomes(law, Points(marks.row, origin[marks.row] + sign * marks.time))


def pair_count(interval: Law, wait: Law, duration: Law) -> Floats:
    """At most how many pairs `pairs` gives for each row."""
    marks = landmark_count(duration)
    outer_marks = np.where(interval.continuous, marks * len(_LANDMARKS), marks)
    return outcome_count(interval, marks) * outcome_count(wait, outer_marks)


def pairs(
    interval: Law, wait: Law, duration: Law, repeats: Flags | None = None
) -> tuple[Ints, Floats, Floats, Floats]:
    """Row, x, y and weight, for expectations of what bends where x − y meets a duration.

    Rows that have a fixed x and `repeats` also bend where 2x − y, 3x − y and so on meet one.
    """
    count = len(interval)
    if not (interval.continuous.any() or wait.continuous.any()):
        marks = Points(np.zeros(0, np.intp), np.zeros(0))
    else:
        marks = landmarks(duration)
    if repeats is not None:
        period = np.where(repeats, interval.first, np.inf)
        marks = Points(marks.row, marks.time % period[marks.row])
    # A continuous variable goes innermost, where it is cut afresh for each value of the other.
    rows = np.flatnonzero(~interval.continuous)
    row, x, weight = interval.take(rows).atoms()
    row = rows[row]
    place, y, inner = shifted_outcomes(wait.take(row), x, marks.take(row, count), -1)
    found = row[place], x[place], y, weight[place] * inner
    rows = np.flatnonzero(interval.continuous)
    if not len(rows):
        return found
    turns = landmarks(interval.take(rows))
    lags = marks.take(rows[turns.row], count)
    cuts = Points(turns.row[lags.row], turns.time[lags.row] - lags.time)
    row, y, weight = outcomes(wait.take(rows), cuts)
    row = rows[row]
    place, x, inner = shifted_outcomes(interval.take(row), y, marks.take(row, count), 1)
    return (
        np.append(found[0], row[place]),
        np.append(found[1], x),
        np.append(found[2], y[place]),
        np.append(found[3], weight[place] * inner),
    )
