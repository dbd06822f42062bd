"""Renewal-reward sums for one device. An episode runs from a safe scan until the attack is settled.

It ends with the first scan after a breach, with the scan that ends an unfinished attack, or after
a cycle without a launch. Cycles lost to missed scans come on top, and are added by the caller.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.distributions import Distributions, Kind
from aptabm.theory.batching import batches, totals
from aptabm.theory.distributions.laws import TIE, Law, limits_allowed, time_left
from aptabm.theory.distributions.quadrature import (
    Points,
    folded_count,
    folded_pairs,
    outcomes,
    pair_count,
    pairs,
)

_TERMS = 2048  # scans of a surviving attack that are summed one by one
_NEGLIGIBLE = 1e-16  # a chance
_MOST_CUTS, _MOST_FOLDED_CUTS = 2000, 50  # tabled durations at which one integral is cut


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
    A wait of `never` lasts one cycle. An `ending` below 1 also needs a fixed x.
    """
    if (interval.fixed & wait.fixed).all():
        return _known(interval.first, wait.first, duration, ending, unseen)
    found = np.zeros((len(Episode._fields), len(wait)))
    folds = wait.continuous & ~np.isnan(unseen)
    apart = _takes_durations_singly(interval, wait, duration, ending, folds)
    if len(rows := np.flatnonzero(apart)):
        sizes = term_count(interval, wait, duration, ending, folds) / duration.atom_count
        row, z, weight = duration.take(rows).atoms()
        for part in batches(sizes[rows[row]]):
            own = rows[row[part]]
            laws = interval.take(own), wait.take(own), Law.of(Distributions.fixed(z[part]))
            found += watched(*laws, ending[own], unseen[own]).summed(own, weight[part], len(wait))
    for is_folded in False, True:
        if not len(rows := np.flatnonzero(~apart & (folds == is_folded))):
            continue
        scans, waits, durations = interval.take(rows), wait.take(rows), duration.take(rows)
        for row, x, y, weight in (
            folded_pairs(scans.first, waits, durations)
            if is_folded
            else pairs(scans, waits, durations, repeats=ending[rows] < 1)
        ):
            own = rows[row]
            episode = _known(x, y, duration.take(own), ending[own], unseen[own])
            found += episode.summed(own, weight, len(wait))
    return Episode(*found)


def _takes_durations_singly(
    interval: Law, wait: Law, duration: Law, ending: Floats, folds: Flags
) -> Flags:
    """Where one sum over a whole table would have a square cost, or not fit in a batch."""
    is_long = duration.atom_count > np.where(folds, _MOST_FOLDED_CUTS, _MOST_CUTS)
    return duration.tabled & ((ending < 1) | (is_long & (interval.continuous | wait.continuous)))


@limits_allowed
def term_count(interval: Law, wait: Law, duration: Law, ending: Floats, folds: Flags) -> Floats:
    """About how many terms `watched` adds up for each row. A wait that `folds` spans scans."""
    if (interval.fixed & wait.fixed).all() and not duration.tabled.any():
        return np.ones(len(wait))
    ending = np.where(interval.fixed, ending, 1.0)
    apart = _takes_durations_singly(interval, wait, duration, ending, folds)
    single = duration.fixed_where(apart, 1.0)
    terms = pair_count(interval, wait, single)
    terms[folds] = folded_count(interval.first[folds], wait.take(folds), single.take(folds))
    if (survives := (ending < 1) & duration.continuous & ~wait.fixed).any():
        longest = duration.exceeded(_NEGLIGIBLE) / interval.first
        scans = np.clip(np.fmin(longest, np.log(_NEGLIGIBLE) / np.log1p(-ending)), 1, _TERMS)
        terms = np.where(survives, terms * scans, terms)
    return terms * np.where(apart, duration.atom_count, 1)


@limits_allowed
def blind(interval: Law, wait: Law, duration: Law) -> Episode:
    """FlipIt: launches form a renewal process of their own, and take the device at once.

    The first launch after a scan then comes after a time with density P(Y > t)/E[Y].
    """
    found = np.zeros((len(Episode._fields), len(wait)))
    for row, x, y, weight in pairs(interval, wait, duration):
        overlap = np.minimum(x, y)
        loss = overlap * (1 - overlap / (2 * x))
        terms = Episode(y, loss * x, loss, overlap, x)
        found += terms.summed(row, weight / wait.mean[row], len(wait))
    return Episode(*found)._replace(cycles=np.ones(len(wait)))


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


@limits_allowed
def outwaited(interval: Law, wait: Law, duration: Law, ending: Floats) -> Episode:
    """Exponential intervals, and a wait that runs on through scans.

    A launch finds the scans as any instant does, so only the loss depends on the wait's shape.
    It is E[E₂(y + z) − E₃(y + z) + E₃(z)] in mean intervals, Eₙ being the exponential integrals.
    """
    from scipy.special import expn

    count, mean = len(wait), interval.first
    at_once = wait.fixed_where(np.ones(count, bool), 0.0)
    attack = poisson(interval, at_once, duration, ending)
    launches, waited = wait.below(np.full(count, np.inf))
    loss, rows = np.where(ending < 1, np.nan, 0.0), np.flatnonzero(ending == 1)
    for row, y, z, weight in pairs(wait.take(rows), duration.take(rows), at_once.take(rows)):
        own = rows[row]
        whole, work = (y + z) / mean[own], z / mean[own]
        share = np.where(y < np.inf, expn(2, whole) - expn(3, whole) + expn(3, work), 0.0)
        loss += totals(own, weight * share, count)
    cycles = 1 - launches + waited / mean + launches * attack.cycles
    return Episode(cycles, launches * attack.held, loss, launches * attack.breaches, launches)


@limits_allowed
def outwaited_count(interval: Law, wait: Law, duration: Law, ending: Floats) -> Floats:
    """As `term_count`, for `outwaited`, whose exponential integrals are slow."""
    at_once, nowhere = wait.fixed_where(np.ones(len(wait), bool), 0.0), np.zeros(len(wait), bool)
    loss = np.where(ending < 1, 0, 5 * pair_count(wait, duration, at_once))
    return term_count(interval, at_once, duration, ending, nowhere) + loss


def _known(x: Floats, y: Floats, duration: Law, ending: Floats, unseen: Floats) -> Episode:
    """An episode whose interval and wait are given."""
    cycles = np.ones(len(x))
    if (spans := ~np.isnan(unseen)).any():
        spans &= y < np.inf  # `never` is drawn again at the next scan
        passed = np.where(spans, np.floor(y / x * (1 + TIE)), 0.0)
        cycles += np.where(spans, passed - unseen, 0.0)
        y = time_left(y, passed * x)
    left = time_left(x, y)
    is_tied = (unseen == 1) & (y == 0)  # with a scan that the attacker cannot see, which wins
    breaches, moment = (each * ~is_tied for each in duration.below(left, TIE * x))
    held = np.maximum(left * breaches - moment, 0)
    rows = np.flatnonzero((ending < 1) & (left > 0) & (breaches < 1))
    for solve, chosen in (_tabled, ~duration.continuous), (_continuous, duration.continuous):
        if len(part := rows[chosen[rows]]):
            found = solve(x[part], y[part], duration.take(part), ending[part])
            scans, held[part], breaches[part] = found
            cycles[part] += scans - 1
    return Episode(cycles, held, held / x, breaches, (left > 0).astype(float))


def _surviving(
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
        terms = _surviving(step, survived, time_left(finish, survived * step), ending[part][row])
        found[:, part] = [totals(row, weight * term, len(part)) for term in terms]
    return found


def _continuous(x: Floats, y: Floats, duration: Law, ending: Floats) -> Floats:
    """Add up the cycles one by one, from the first that can see a breach until little is left."""
    count = len(x)
    rare = np.full((count, 1), _NEGLIGIBLE)
    skipped = np.floor((y + duration.quantile(rare, 1 - rare)[:, 0]) / x)
    cycles, _, alive = _surviving(x, skipped, x, ending)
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
    row, z, weight = outcomes(duration, Points(np.arange(len(x)), edge))
    beyond = (z - edge[row]) / x[row]
    terms = _surviving(x[row], beyond - 0.5, x[row] / 2, ending[row])
    scans, held, breaches = (
        totals(row, np.where(beyond > 0, weight * term, 0.0), len(x)) for term in terms
    )
    last = np.where(duration.kind == Kind.UNIFORM.value, (duration.second - edge) / x, np.inf)
    drop = np.where(last < np.inf, (1 - ending) ** last * ((last % 1 - 0.5) ** 2 - 1 / 12), 0.0)
    held += x * ((density + np.log1p(-ending) * breaches) / 12 - density * drop / 2)
    return np.array([scans, held, breaches]) * (1 - ending) ** done
