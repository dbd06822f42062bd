"""Attacks that may survive scans, which come every x and each end one with chance `ending`."""

import numpy as np

from aptabm.arrays import Floats
from aptabm.scenario.distributions import Kind
from aptabm.theory.batching import batches, totals
from aptabm.theory.distributions.laws import TIE, Law, time_left
from aptabm.theory.distributions.quadrature import Points, nodes

_TERMS = 2048  # scans that are summed one by one
_NEGLIGIBLE = 1e-16  # a chance


def surviving(x: Floats, y: Floats, duration: Law, ending: Floats) -> Floats:
    """The mean cycles, time held and chance of a breach, for a launch at y into a cycle."""
    found = np.empty((3, len(x)))
    for solve, chosen in (_tabled, ~duration.continuous), (_continuous, duration.continuous):
        if len(rows := chosen.nonzero()[0]):
            found[:, rows] = solve(x[rows], y[rows], duration.take(rows), ending[rows])
    return found


def scans_summed(x: Floats, duration: Law, ending: Floats) -> Floats:
    """About how many terms `surviving` adds up for a continuous duration."""
    longest = duration.exceeded(_NEGLIGIBLE) / x
    return np.clip(np.fmin(longest, np.log(_NEGLIGIBLE) / np.log1p(-ending)), 1, _TERMS)


def _of_known_length(
    x: Floats, survived: Floats, rest: Floats, ending: Floats
) -> tuple[Floats, Floats, Floats]:
    """Cycles, time held and chance of a breach, if the attack needs `survived` scans and `rest`."""
    log_chance = np.where(survived > 0, survived * np.log1p(-ending), 0.0)
    chance = np.exp(log_chance)
    whole = np.where(ending > 0, -np.expm1(log_chance) / ending, survived)
    return whole + chance, np.where(chance > 0, chance * (x - rest), 0.0), chance


def _tabled(x: Floats, y: Floats, duration: Law, ending: Floats) -> Floats:
    found = np.empty((3, len(x)))
    for part in batches(duration.atom_count):
        row, z, weight = duration.take(part).atoms()
        step, finish = x[part][row], y[part][row] + z
        survived = np.floor(finish / step * (1 + TIE))
        terms = _of_known_length(
            step, survived, time_left(finish, survived * step), ending[part][row]
        )
        found[:, part] = [totals(row, weight * term, len(part)) for term in terms]
    return found


def _continuous(x: Floats, y: Floats, duration: Law, ending: Floats) -> Floats:
    """Add up the cycles one by one, from the first that can see a breach until little is left."""
    count = len(x)
    rare = np.full((count, 1), _NEGLIGIBLE)
    skipped = np.floor((y + duration.quantile(rare, 1 - rare)[:, 0]) / x)
    cycles, _, alive = _of_known_length(x, skipped, x, ending)
    scans = cycles - alive
    held, breaches, finished, spent, latest = np.zeros((5, count))
    rows, done = np.arange(count), 0
    while len(rows) and done < _TERMS:
        width = min(max(done, 4), 64)
        for batch in batches(np.full(len(rows), width)):
            part = rows[batch]
            ahead = skipped[part, None] + np.arange(done, done + width)
            limit = x[part, None] * (ahead + 1) - y[part, None]
            law = duration.take(np.repeat(part, width))
            chance, moment = (column.reshape(limit.shape) for column in law.below(limit.ravel()))
            alive = (1 - ending[part, None]) ** ahead
            now = np.diff(chance, prepend=finished[part, None])
            left = limit * now - np.diff(moment, prepend=spent[part, None])
            scans[part] += (alive * (1 - chance + now)).sum(axis=1)
            breaches[part] += (alive * now).sum(axis=1)
            held[part] += (alive * left).sum(axis=1)
            finished[part], spent[part], latest[part] = chance[:, -1], moment[:, -1], now[:, -1]
        done += width
        rows = rows[(1 - ending[rows]) ** done * (1 - finished[rows]) > _NEGLIGIBLE]
    found = np.array([scans, held, breaches])
    for batch in batches(np.full(len(rows), 100)):
        part = rows[batch]
        rules = x[part], y[part], duration.take(part), ending[part]
        found[:, part] += _far_tail(*rules, skipped[part] + done, latest[part])
    return np.maximum(found, 0)


def _far_tail(
    x: Floats, y: Floats, duration: Law, ending: Floats, done: Floats, density: Floats
) -> Floats:
    """The cycles after the first `done`, at which point an attack ends in one with `density`.

    This far out the density is nearly flat across a cycle, so an attack ends mid-cycle on average.
    The first correction of Euler and Maclaurin covers its slope, and its drop if it is uniform.
    """
    edge = done * x - y
    row, z, weight = nodes(duration, Points(np.arange(len(x)), edge))
    beyond = (z - edge[row]) / x[row]
    terms = _of_known_length(x[row], beyond - 0.5, x[row] / 2, ending[row])
    scans, held, breaches = (
        totals(row, np.where(beyond > 0, weight * term, 0.0), len(x)) for term in terms
    )
    last = np.where(duration.kind == Kind.UNIFORM.value, (duration.second - edge) / x, np.inf)
    drop = np.where(last < np.inf, (1 - ending) ** last * ((last % 1 - 0.5) ** 2 - 1 / 12), 0.0)
    held += x * ((density + np.log1p(-ending) * breaches) / 12 - density * drop / 2)
    return np.array([scans, held, breaches]) * (1 - ending) ** done
