"""Hops among a few devices with exponential clocks: the stationary law of a 2ⁿ-state chain."""

from itertools import pairwise

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.resolved import NOTHING, Links
from aptabm.theory.distributions.laws import limits_allowed
from aptabm.theory.renewal.longrun import Rates
from aptabm.theory.renewal.play import Play

_MOST_SECONDS = 10.0  # roughly, for all the chains of one prediction


@limits_allowed
def chain_rates(play: Play, links: Links, group: Ints, rows: Ints) -> tuple[Rates, Floats]:
    """The rates of `rows`, which are whole groups, and about how long each group takes to mix."""
    launch, scan = 1 / play.wait.first, 1 / play.interval.first
    recovery = play.detection * scan
    source, target, rate = links.arcs()
    arcs = np.argsort(group[source], kind="stable")
    arc_group = group[source[arcs]]
    ordered = rows[np.argsort(group[rows], kind="stable")]
    held, memory = np.full((2, len(play)), np.nan)
    solved: dict[bytes, tuple[Floats, float]] = {}
    seconds = 0.0
    for members in np.split(ordered, np.flatnonzero(np.diff(group[ordered])) + 1):
        number = group[members[0]]
        own = arcs[slice(*np.searchsorted(arc_group, [number, number + 1]))]
        hops = _hops(members, source[own], target[own], rate[own])
        key = np.vstack([launch[members], recovery[members], hops]).tobytes()
        if key not in solved:
            seconds += 5e-4 + 1e-11 * 8 ** len(members)
            if seconds > _MOST_SECONDS:
                continue
            chances, is_held = _stationary(launch[members], recovery[members], hops)
            switching = (1 - chances[0]) / launch[members].sum()
            solved[key] = chances @ is_held, 10 * switching + 7 / recovery[members].min()
        held[members], memory[members] = solved[key]
    launches = launch * np.where(play.sees == NOTHING, 1.0, 1 - held)
    columns = held, held * 0, scan, launches, held * recovery, held * np.nan
    return Rates(*(column[rows] for column in columns)), memory[rows]


def chain_states(play: Play, links: Links, members: Ints) -> tuple[Floats, Flags]:
    """Each state's share of time in one group, and which of its `members` are held in it."""
    source, target, rate = links.arcs()
    own, play = np.isin(source, members), play.take(members)
    hops = _hops(members, source[own], target[own], rate[own])
    return _stationary(1 / play.wait.first, play.detection / play.interval.first, hops)


def _hops(members: Ints, source: Ints, target: Ints, rate: Floats) -> Floats:
    hops = np.zeros((len(members), len(members)))
    hops[members.searchsorted(source), members.searchsorted(target)] = rate
    return hops


def _stationary(launch: Floats, recovery: Floats, hops: Floats) -> tuple[Floats, Flags]:
    """Each state's share of time, and which devices are held in it.

    One device changes at a time, so states with k held devices lead only to k ± 1, and the
    balance equations can be eliminated a level at a time.
    """
    bits = 1 << np.arange(len(launch))
    states = np.argsort(np.bitwise_count(np.arange(2 ** len(launch))), kind="stable")
    place = np.argsort(states)
    held = (states[:, None] & bits) > 0
    flips = np.where(held, recovery, launch + held @ hops)
    levels = [slice(*ends) for ends in pairwise(np.cumsum([0, *np.bincount(held.sum(axis=1))]))]

    def moves(start: slice, end: slice) -> Floats:
        block = np.zeros((start.stop - start.start, end.stop - end.start))
        target = place[states[start, None] ^ bits] - end.start
        row, device = np.nonzero((target >= 0) & (target < block.shape[1]))
        block[row, target[row, device]] = flips[start][row, device]
        return block

    ratios, returns = [], np.zeros((1, 1))
    for lower, upper in reversed(list(pairwise(levels))):
        down = moves(upper, lower)
        # Taking the diagonal from the row sums avoids a subtraction that would lose accuracy.
        np.fill_diagonal(returns, 0)
        leaving = np.diag(returns.sum(axis=1) + down.sum(axis=1)) - returns
        ratios.append(np.linalg.solve(leaving.T, moves(lower, upper).T).T)
        returns = ratios[-1] @ down
    odds = [np.ones(1)]
    for ratio in reversed(ratios):
        odds.append(odds[-1] @ ratio)
    return np.concatenate(odds) / np.concatenate(odds).sum(), held
