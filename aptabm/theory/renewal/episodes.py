"""Renewal-reward sums for one device. An episode runs from a safe scan until the attack is settled.

It ends with the first scan after a breach, with the scan that ends an unfinished attack, or after
a cycle without a launch. Cycles lost to missed scans come on top, and are added by the caller.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.resolved import EVERY_SCAN, LAST_SCAN
from aptabm.theory.batching import batches, totals
from aptabm.theory.distributions.laws import TIE, Law, limits_allowed, time_left
from aptabm.theory.distributions.quadrature import folded_count, folded_pairs, pair_count, pairs
from aptabm.theory.renewal.survival import scans_summed, surviving

_MOST_CUTS, _MOST_FOLDED_CUTS = 2000, 50  # tabled durations at which one integral is cut


class Timing(NamedTuple):
    """What an episode depends on, a row per device."""

    interval: Law
    wait: Law
    duration: Law
    ending: Floats  # the chance that a scan ends an unfinished attack
    sees: Ints  # EVERY_SCAN wherever each scan restarts the wait, or might as well

    @classmethod
    def of(cls, interval: Law, wait: Law, duration: Law, ending: Floats | float = 1.0) -> Timing:
        """Against an attacker who sees every scan."""
        count = len(wait)
        return cls(interval, wait, duration, np.full(count, ending), np.full(count, EVERY_SCAN))

    def take(self, rows: Ints) -> Timing:
        return Timing._make(column.take(rows) for column in self)  # type: ignore[attr-defined]

    @property
    def is_folded(self) -> Flags:
        """A continuous wait runs on through scans, so only its remainder places the launch."""
        return self.wait.continuous & self.interval.fixed & (self.sees != EVERY_SCAN)

    @property
    def takes_durations_singly(self) -> Flags:
        """One sum over a whole table of durations would have a square cost, or fill a batch."""
        is_long = self.duration.atom_count > np.where(self.is_folded, _MOST_FOLDED_CUTS, _MOST_CUTS)
        is_long &= self.interval.continuous | self.wait.continuous
        return self.duration.tabled & (is_long | ((self.ending < 1) & self.interval.fixed))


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
def watched(timing: Timing) -> Episode:
    """The attacker times its wait from a scan. A wait of `never` lasts one cycle.

    The interval must be fixed where a wait runs on through scans, or an attack may survive one.
    """
    interval, wait, duration, ending, sees = timing
    if (interval.fixed & wait.fixed).all():
        return _known(interval.first, wait.first, duration, ending, sees)
    found = np.zeros((len(Episode._fields), len(wait)))
    singly, folded = timing.takes_durations_singly, timing.is_folded
    if len(rows := singly.nonzero()[0]):
        terms = term_count(timing) / duration.atom_count
        row, z, weight = duration.take(rows).atoms()
        for part in batches(terms[rows[row]]):
            own = rows[row[part]]
            episode = watched(timing.take(own)._replace(duration=Law.certain(z[part])))
            found += episode.summed(own, weight[part], len(wait))
    for is_folded in False, True:
        if not len(rows := (~singly & (folded == is_folded)).nonzero()[0]):
            continue
        scans, waits, durations = interval.take(rows), wait.take(rows), duration.take(rows)
        for row, x, y, weight in (
            folded_pairs(scans.first, waits, durations)
            if is_folded
            else pairs(scans, waits, durations, repeats=ending[rows] < 1)
        ):
            own = rows[row]
            episode = _known(x, y, duration.take(own), ending[own], sees[own])
            found += episode.summed(own, weight, len(wait))
    return Episode(*found)


@limits_allowed
def blind(timing: Timing) -> Episode:
    """FlipIt: launches form a renewal process of their own, and take the device at once.

    The first launch after a scan then comes after a time with density P(Y > t)/E[Y].
    """
    interval, wait, duration, _, _ = timing
    found = np.zeros((len(Episode._fields), len(wait)))
    for row, x, y, weight in pairs(interval, wait, duration):
        overlap = np.minimum(x, y)
        loss = overlap * (1 - overlap / (2 * x))
        terms = Episode(y, loss * x, loss, overlap, x)
        found += terms.summed(row, weight / wait.mean[row], len(wait))
    return Episode(*found)._replace(cycles=np.ones(len(wait)))


@limits_allowed
def poisson(timing: Timing) -> Episode:
    """Exponential intervals, and attacks that may survive a scan. The loss has no closed form.

    The scans that end an attack are a Poisson process too, slower by the factor `ending`.
    """
    interval, wait, duration, ending, _ = timing
    mean, at_once = interval.first, Law.certain(np.zeros(len(wait)))
    launches = watched(Timing.of(interval, wait, at_once)).launches
    fatal = interval.scaled(1 / np.where(ending > 0, ending, 1.0))
    finished = np.where(ending > 0, watched(Timing.of(fatal, at_once, duration)).breaches, 1.0)
    attacking = np.where(ending > 0, (1 - finished) / ending, duration.mean / mean)
    breaches = launches * finished
    cycles = 1 - launches + launches * attacking + breaches
    return Episode(cycles, breaches * mean, mean * np.nan, breaches, launches)


@limits_allowed
def outwaited(timing: Timing) -> Episode:
    """Exponential intervals, and a wait that runs on through scans.

    A launch finds the scans as any instant does, so only the loss depends on the wait's shape.
    It is E[E₂(y + z) − E₃(y + z) + E₃(z)] in mean intervals, Eₙ being the exponential integrals.
    """
    from scipy.special import expn

    interval, wait, duration, ending, _ = timing
    count, mean, at_once = len(wait), interval.first, Law.certain(np.zeros(len(wait)))
    attack = poisson(timing._replace(wait=at_once))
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
def term_count(timing: Timing) -> Floats:
    """About how many terms an episode's sums have, for each row."""
    interval, wait, duration, ending, sees = timing
    if (interval.fixed & wait.fixed & ~duration.tabled).all():
        return np.ones(len(wait))
    if (outwaits := ~interval.fixed & (sees != EVERY_SCAN)).any():
        # `outwaited` takes the wait as 0, and then adds exponential integrals, which are slow.
        at_once = wait.fixed_where(outwaits, 0.0)
        terms = term_count(timing._replace(wait=at_once, sees=np.where(outwaits, EVERY_SCAN, sees)))
        return terms + (outwaits & (ending == 1)) * 5 * pair_count(wait, duration, at_once)
    singly = timing.takes_durations_singly
    single = duration.fixed_where(singly, 1.0)
    terms = pair_count(interval, wait, single)
    if (folded := timing.is_folded).any():
        terms[folded] = folded_count(interval.first[folded], wait.take(folded), single.take(folded))
    if (survives := (ending < 1) & interval.fixed & duration.continuous & ~wait.fixed).any():
        terms *= np.where(survives, scans_summed(interval.first, duration, ending), 1)
    return terms * np.where(singly, duration.atom_count, 1)


def _known(x: Floats, y: Floats, duration: Law, ending: Floats, sees: Ints) -> Episode:
    """An episode whose interval and wait are given."""
    cycles, from_last_scan = np.ones(len(x)), sees == LAST_SCAN
    if (spans := sees != EVERY_SCAN).any():
        spans &= y < np.inf  # `never` is drawn again at the next scan
        passed = np.where(spans, np.floor(y / x * (1 + TIE)), 0.0)
        # A wait that is timed from the scan before the last launch has already served one cycle.
        cycles += passed - (spans & from_last_scan)
        y = time_left(y, passed * x)
    left = time_left(x, y)
    is_tied = from_last_scan & (y == 0)  # with a scan that the attacker cannot see, which wins
    breaches, moment = (each * ~is_tied for each in duration.below(left, TIE * x))
    held = np.maximum(left * breaches - moment, 0)
    if len(rows := ((ending < 1) & (left > 0) & (breaches < 1)).nonzero()[0]):
        found = surviving(x[rows], y[rows], duration.take(rows), ending[rows])
        scans, held[rows], breaches[rows] = found
        cycles[rows] += scans - 1
    return Episode(cycles, held, held / x, breaches, (left > 0).astype(float))
