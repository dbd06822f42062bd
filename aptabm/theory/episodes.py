"""Renewal-reward sums for one device. An episode runs from a safe scan until the attack is settled.

It ends with the first scan after a breach, with the scan that ends an unfinished attack, or after
a cycle without a launch. Cycles lost to missed scans come on top, and are added by the caller.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.theory.batching import batches, totals
from aptabm.theory.laws import TIE, Law, limits_allowed, time_left
from aptabm.theory.quadrature import Points, outcomes, pairs

_TERMS = 2048  # scans of a surviving attack that are summed one by one


class Episode(NamedTuple):
    """Means over episodes."""

    cycles: Floats
    held: Floats  # time
    loss: Floats  # the sum over cycles of the share held
    breaches: Floats
    launches: Floats

    def summed(self, row: Ints, weight: Floats, count: int) -> Episode:
        return Episode(*(totals(row, weight * column, count) for column in self))


@limits_allowed
def watched(interval: Law, wait: Law, duration: Law, ending: Floats, unseen: Floats) -> Episode:
    """The attacker times its wait from a scan, and each scan ends an attack with chance `ending`.

    `unseen` is NaN where every scan restarts the wait. Elsewhere x is fixed and a wait runs on
    through ⌊y/x⌋ scans, of whose cycles that many less `unseen` belong to the episode.
    An `ending` below 1 also needs a fixed x.
    """
    if (interval.fixed & wait.fixed).all():
        return _known(interval.first, wait.first, duration, ending, unseen)
    row, x, y, weight = pairs(interval, wait, duration)
    return _known(x, y, duration.take(row), ending[row], unseen[row]).summed(row, weight, len(wait))


@limits_allowed
def blind(interval: Law, wait: Law, duration: Law) -> Episode:
    """FlipIt: launches form a renewal process of their own, and take the device at once.

    The first launch after a scan then comes after a time with density P(Y > t)/E[Y].
    """
    row, x, y, weight = pairs(interval, wait, duration)
    overlap = np.minimum(x, y)
    loss = overlap * (1 - overlap / (2 * x))
    sums = Episode(y, loss * x, loss, overlap, x).summed(row, weight / wait.mean[row], len(wait))
    return sums._replace(cycles=np.ones(len(wait)))


@limits_allowed
def poisson(interval: Law, wait: Law, duration: Law, ending: Floats) -> Episode:
    """Exponential intervals, and attacks that may survive a scan. The loss has no closed form.

    The scans that end an attack are a Poisson process too, slower by the factor `ending`.
    """
    everywhere, mean = np.ones(len(wait), bool), interval.first
    at_once, rules = wait.fixed_where(everywhere, 0.0), (np.ones(len(wait)), mean * np.nan)
    launches = watched(interval, wait, at_once, *rules).launches
    fatal = interval.scaled(1 / np.where(ending > 0, ending, 1.0))
    finished = np.where(ending > 0, watched(fatal, at_once, duration, *rules).breaches, 1.0)
    attacking = np.where(ending > 0, (1 - finished) / ending, duration.mean / mean)
    breaches = launches * finished
    cycles = 1 - launches + launches * attacking + breaches
    return Episode(cycles, breaches * mean, mean * np.nan, breaches, launches)


def _known(x: Floats, y: Floats, duration: Law, ending: Floats, unseen: Floats) -> Episode:
    """An episode whose interval and wait are given."""
    cycles = np.ones(len(x))
    if (spans := ~np.isnan(unseen)).any():
        passed = np.where(spans, np.floor(y / x * (1 + TIE)), 0.0)
        cycles += np.where(spans, passed - unseen, 0.0)
        y = time_left(y, passed * x)
    left = time_left(x, y)
    breaches, moment = duration.below(left, TIE * x)
    held = np.maximum(left * breaches - moment, 0)
    rows = np.flatnonzero((ending < 1) & (left > 0) & (breaches < 1))
    for solve, chosen in (_tabled, ~duration.continuous), (_continuous, duration.continuous):
        if len(part := rows[chosen[rows]]):
            scans, safe, breaches[part] = solve(x[part], y[part], duration.take(part), ending[part])
            cycles[part] += scans - 1
            held[part] = np.maximum(x[part] * scans - safe, 0)
    return Episode(cycles, held, held / x, breaches, (left > 0).astype(float))


def _surviving(
    x: Floats, survived: Floats, rest: Floats, ending: Floats
) -> tuple[Floats, Floats, Floats]:
    """Cycles, safe time and chance of a breach, if the attack needs `survived` scans and `rest`."""
    log_chance = np.where(survived > 0, survived * np.log1p(-ending), 0.0)
    chance = np.exp(log_chance)
    whole = np.where(ending > 0, -np.expm1(log_chance) / ending, survived)
    return whole + chance, x * whole + np.where(chance > 0, chance * rest, 0.0), chance


def _tabled(x: Floats, y: Floats, duration: Law, ending: Floats) -> Floats:
    found = np.empty((3, len(x)))
    for part in batches(duration.atom_count):
        row, z, weight = duration.take(part).atoms()
        step, finish = x[part][row], y[part][row] + z
        survived = np.floor(finish / step * (1 + TIE))
        terms = _surviving(step, survived, time_left(finish, survived * step), ending[part][row])
        found[:, part] = [totals(row, weight * term, len(part)) for term in terms]
    return found


def _continuous(x: Floats, y: Floats, duration: Law, ending: Floats) -> Floats:
    """Add up the cycles one by one until what is left is negligible."""
    count = len(x)
    scans, safe, breaches, finished, capped = np.zeros((5, count))
    rows, done = np.arange(count), 0
    while len(rows) and done < _TERMS:
        width = min(max(done, 4), 64)
        ahead = done + np.arange(width)
        for batch in batches(np.full(len(rows), width)):
            part = rows[batch]
            limit = x[part, None] * (ahead + 1) - y[part, None]
            law = duration.take(np.repeat(part, width))
            chance, moment = (column.reshape(limit.shape) for column in law.below(limit.ravel()))
            mean = y[part, None] + moment + limit * (1 - chance)  # E[min(y + Z, kx)]
            alive = (1 - ending[part, None]) ** ahead
            now = np.diff(chance, prepend=finished[part, None])
            scans[part] += (alive * (1 - chance + now)).sum(axis=1)
            breaches[part] += (alive * now).sum(axis=1)
            safe[part] += (alive * np.diff(mean, prepend=capped[part, None])).sum(axis=1)
            finished[part], capped[part] = chance[:, -1], mean[:, -1]
        done += width
        rows = rows[(1 - ending[rows]) ** done * (1 - finished[rows]) > 1e-13]
    # This far out the density is flat across a cycle, so an attack ends mid-cycle on average.
    for batch in batches(np.full(len(rows), 100)):
        part = rows[batch]
        edge = done * x[part] - y[part]
        place, z, weight = outcomes(duration.take(part), Points(np.arange(len(part)), edge))
        row, beyond = part[place], (z - edge[place]) / x[part[place]]
        weight = np.where(beyond > 0, weight, 0.0) * (1 - ending[row]) ** done
        terms = _surviving(x[row], beyond - 0.5, x[row] / 2, ending[row])
        for total, term in zip((scans, safe, breaches), terms, strict=True):
            total[part] += totals(place, weight * term, len(part))
    return np.array([scans, safe, breaches])
