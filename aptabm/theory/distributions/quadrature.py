"""Expectations over a column of distributions, as weighted sums over chosen nodes.

Fixed values and tables are summed exactly. A continuous distribution is cut wherever the integrand
bends, and each piece gets the tanh-sinh rule, which tolerates singular ends.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.distributions import Kind
from aptabm.theory.batching import batches, ragged, totals
from aptabm.theory.distributions.laws import Law, limits_allowed

_STEPS = np.arange(-20, 21) / 6
_SWING = np.pi * np.sinh(_STEPS)
# The rule on (0, 1): each node's distance from either end, and its weight.
FROM_START, FROM_END = 1 / (1 + np.exp(-_SWING)), 1 / (1 + np.exp(_SWING))
WEIGHTS = np.cosh(_STEPS) * FROM_START * FROM_END
WEIGHTS /= WEIGHTS.sum()

_LANDMARKS = np.array([0, 0.02, 0.6, 0.999, 1])  # quantiles between which little changes abruptly
_MOST_FOLDS = 32  # cycles over which a wait is integrated one by one
_MOST_EDGED_FOLDS = 512  # likewise, where its density may jump
_RARE = 1e-9  # a chance

Pairs = Iterator[tuple[Ints, Floats, Floats, Floats]]  # row, x, y and weight, a batch at a time


class Points(NamedTuple):
    """Any number of times for each row, in order of row."""

    row: Ints
    time: Floats

    def take(self, rows: Ints, count: int) -> Points:
        """The times of `rows`, out of `count` rows, numbered anew. Rows may repeat."""
        sizes = np.bincount(self.row, minlength=count)
        row, place = ragged(sizes[rows])
        return Points(row, self.time[(np.cumsum(sizes) - sizes)[rows][row] + place])


class Nodes(NamedTuple):
    """The times at which an expectation is evaluated, and their weights."""

    row: Ints
    time: Floats
    weight: Floats


def landmark_count(law: Law) -> Ints:
    return np.where(law.continuous, len(_LANDMARKS), law.atom_count + 1)


def landmarks(law: Law, most: int | None = None) -> Points:
    """Zero, and the finite times at which a distribution function jumps or turns.

    A table with more than `most` outcomes gives only that many quantiles.
    """
    atom_row, atom, weight = law.atoms()
    if most and (is_long := law.atom_count[atom_row] > most).any():
        step = most * weight / law.total[atom_row]
        reached = np.cumsum(step)  # each row adds a whole number, so none affects the next
        chosen = ~is_long | (np.floor(reached) > np.floor(reached - step))
        atom_row, atom = atom_row[chosen], atom[chosen]
    smooth = np.flatnonzero(law.continuous)
    chances = np.tile(_LANDMARKS, (len(smooth), 1))
    quantiles = law.take(smooth).quantile(chances, 1 - chances).ravel()
    row = np.concatenate([np.arange(len(law)), atom_row, np.repeat(smooth, len(_LANDMARKS))])
    time = np.concatenate([np.zeros(len(law)), atom, quantiles])
    kept = np.flatnonzero((np.arange(len(row)) < len(law)) | ((time > 0) & (time < np.inf)))
    kept = kept[np.argsort(row[kept], kind="stable")]
    return Points(row[kept], time[kept])


def node_count(law: Law, cut_count: Ints | Floats | int) -> Floats:
    """At most how many nodes `nodes` gives for each row."""
    return np.where(law.continuous, (cut_count + 1.0) * len(WEIGHTS), law.atom_count)


@limits_allowed
def nodes(law: Law, cuts: Points) -> Nodes:
    """Nodes whose weighted sum is the expectation of anything that is smooth between `cuts`."""
    atoms = Nodes(*law.atoms())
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
    times = law.take(row[piece]).quantile(
        lower[piece, None] + mass * FROM_START, upper[piece + 1, None] + mass * FROM_END
    )
    times = np.clip(times, np.maximum(time[piece, None], 1e-300), time[piece + 1, None])
    return Nodes(
        np.append(atoms.row, np.repeat(row[piece], len(WEIGHTS))),
        np.append(atoms.time, times),
        np.append(atoms.weight, mass * WEIGHTS),
    )


def shifted_nodes(law: Law, origin: Floats, marks: Points, sign: int) -> Nodes:
    """`nodes`, cut at each row's `origin` plus (`sign` 1) or minus (−1) its `marks`."""
    return nodes(law, Points(marks.row, origin[marks.row] + sign * marks.time))


def pair_count(interval: Law, wait: Law, duration: Law) -> Floats:
    """At most how many pairs `pairs` gives for each row."""
    marks = landmark_count(duration)
    outer_marks = np.where(interval.continuous, marks * len(_LANDMARKS), marks)
    return node_count(interval, marks) * node_count(wait, outer_marks)


def pairs(interval: Law, wait: Law, duration: Law, repeats: Flags | None = None) -> Pairs:
    """For expectations of what bends where x − y meets a duration.

    Rows that have a fixed x and `repeats` also bend where 2x − y, 3x − y and so on meet one.
    """
    count = len(interval)
    marks = landmarks(duration.fixed_where(~(interval.continuous | wait.continuous), 0.0))
    if repeats is not None:
        period = np.where(repeats, interval.first, np.inf)
        marks = Points(marks.row, marks.time % period[marks.row])
    mark_count = np.bincount(marks.row, minlength=count)

    def within(rows: Ints, outer: Nodes, inner: Law, sign: int) -> Pairs:
        for part in batches(node_count(inner, mark_count)[rows[outer.row]]):
            row, origin = rows[outer.row[part]], outer.time[part]
            cuts = marks.take(row, count)
            place, time, weight = shifted_nodes(inner.take(row), origin, cuts, sign)
            x, y = (origin[place], time)[::-sign]
            yield row[place], x, y, outer.weight[part][place] * weight

    # A continuous variable goes innermost, where it is cut afresh for each value of the other.
    if len(rows := np.flatnonzero(~interval.continuous)):
        yield from within(rows, Nodes(*interval.take(rows).atoms()), wait, -1)
    if len(rows := np.flatnonzero(interval.continuous)):
        turns = landmarks(interval.take(rows))
        lags = marks.take(rows[turns.row], count)
        cuts = Points(turns.row[lags.row], turns.time[lags.row] - lags.time)
        yield from within(rows, nodes(wait.take(rows), cuts), interval, 1)


def folded_count(x: Floats, wait: Law, duration: Law) -> Floats:
    """At most how many pairs `folded_pairs` gives for each row."""
    return node_count(wait, (_folds(x, wait)[1] + 2) * landmark_count(duration))


def folded_pairs(x: Floats, wait: Law, duration: Law) -> Pairs:
    """As `pairs`, for a continuous wait that runs on through scans that come every x.

    Past an edge the density is nearly flat across a cycle, so one cycle stands for all later
    ones, tilted by the first correction of Euler and Maclaurin. The cycles that this leaves out
    have no launch, and are given as a wait of `never`.
    """
    rows, (skipped, folds) = np.arange(len(x)), _folds(x, wait)
    edge, is_uniform = (skipped + folds) * x, wait.kind == Kind.UNIFORM.value
    # A flat density needs no correction, if what is left of it is a whole number of cycles.
    edge += np.where(is_uniform, (wait.second - edge) % x, 0.0)
    row, cycle = ragged(folds + 2)
    marks = landmarks(duration).take(row, len(x))
    row, cycle = row[marks.row], cycle[marks.row]
    cuts = Points(row, (skipped[row] + cycle + 1) * x[row] - marks.time % x[row])

    times = np.append(np.minimum(cuts.time, edge[row]), edge)
    row, y, weight = nodes(wait, Points(np.append(row, rows), times))
    early = y < edge[row]
    yield row[early], x[row[early]], y[early], weight[early]

    chance, moment = wait.below(edge)
    density = np.where(is_uniform, 0.0, wait.below(edge + x / 2)[0] - wait.below(edge - x / 2)[0])
    density = np.where(chance < 1 - _RARE, density, 0.0)
    last = Law(np.full(len(x), Kind.UNIFORM.value), edge, edge + x, wait.tables)
    row, y, weight = nodes(last, cuts)
    weight *= 1 - chance[row] + density[row] * (0.5 - (y - edge[row]) / x[row])
    yield row, x[row], y, weight
    left_out = (wait.mean - moment - totals(row, weight * y, len(x))) / x
    yield rows, x, np.full(len(x), np.inf), left_out


@limits_allowed
def _folds(x: Floats, wait: Law) -> tuple[Floats, Ints]:
    """The cycles that a continuous wait surely outlasts, and how many after them to integrate."""
    chances = np.tile([_RARE, 1 - _RARE], (len(x), 1))
    first, last = np.floor(wait.quantile(chances, 1 - chances).T / x)
    # A wait that is both long and widely spread falls evenly across a cycle from the start.
    is_edged = wait.kind >= Kind.PARETO.value
    is_even = (first >= _MOST_FOLDS / 4) & (last - first >= _MOST_FOLDS) & ~is_edged
    most = np.where(is_edged, _MOST_EDGED_FOLDS, _MOST_FOLDS)
    return first, np.where(is_even, 1, np.fmin(last - first + 1, most)).astype(np.intp)
