"""The subjective attacker's best reply to a defender's scan interval."""

import numpy as np

from aptabm.arrays import Floats
from aptabm.scenario.distributions import Distributions
from aptabm.scenario.resolved import Fleet, Player
from aptabm.theory.batching import batches, distinct, totals
from aptabm.theory.distributions.laws import TIE, time_left
from aptabm.theory.distributions.quadrature import (
    landmark_count,
    landmarks,
    node_count,
    shifted_nodes,
)
from aptabm.theory.game.deterrence import break_even
from aptabm.theory.game.timing import Game, wait_levels
from aptabm.theory.game.weighting import Belief, View

_MOST_CUTS = 100  # a gain bends only slightly at each of more durations than this


def deterring_intervals(fleet: Fleet, attacker: Player | View) -> Floats:
    """Per device, the longest x at which attacking at once is no better than never attacking.

    It may be 0 or infinite, and `max_interval` does not cap it.
    """
    return break_even(View.of(attacker).belief(fleet.attack_duration), fleet.attack_cost)


def subjective_waits(fleet: Fleet, attacker: Player | View, intervals: Distributions) -> Floats:
    """Per device, the best wait level against its distribution of intervals; infinite for never."""
    view = View.of(attacker)
    scans = view.weigh_tables(intervals, longest_first=True)
    belief, cost = view.belief(fleet.attack_duration), fleet.attack_cost
    max_interval, grid = fleet.max_interval, view.grid
    rows, index = distinct(*belief.law.columns, *scans.columns, cost, max_interval)
    belief, scans, cost = belief.take(rows), scans.take(rows), cost[rows]
    waits = np.empty(len(rows))
    # Against a known interval, waiting only shortens the time held.
    known = scans.fixed
    pays = belief.take(known).loss(scans.first[known]) > cost[known] + TIE
    waits[known] = np.where(pays, 0.0, np.inf)
    if not len(drawn := np.flatnonzero(~known)):
        return waits[index]
    cuts = landmark_count(belief.law)
    sizes = node_count(scans, np.minimum(cuts, _MOST_CUTS)) * (grid + 1) + cuts * scans.continuous
    for batch in batches(sizes[drawn]):
        part = drawn[batch]
        levels = wait_levels(max_interval[rows[part]], grid)
        row, wait = np.repeat(part, grid + 1), levels.ravel()
        marks = landmarks(
            belief.law.take(part).fixed_where(~scans.continuous[part], 0.0), _MOST_CUTS
        ).take(np.repeat(np.arange(len(part)), grid + 1), len(part))
        pair, interval, weight = shifted_nodes(scans.take(row), wait, marks, 1)
        gain = _gain(belief.take(row[pair]), interval, wait[pair], cost[row[pair]])
        waits[part] = _choose(totals(pair, weight * gain, len(row)).reshape(levels.shape), levels)
    return waits[index]


def subjective_waits_to_mixtures(game: Game, levels: Floats, mixtures: Floats) -> Floats:
    """The best wait against each row of `mixtures`, the chances of ascending `levels`."""
    waits = wait_levels(game.max_interval, game.attacker.grid)
    interval, wait = (grid.ravel() for grid in np.meshgrid(levels, waits, indexing="ij"))
    belief = game.attacker.belief(Distributions.of([game.duration]))
    gain = _gain(belief.take(np.zeros(len(wait), np.intp)), interval, wait, game.attack_cost)
    weights = game.attacker.weigh(mixtures, longest_first=True)
    return _choose(weights @ gain.reshape(len(levels), len(waits)), waits)


def _gain(belief: Belief, interval: Floats, wait: Floats, cost: Floats | float) -> Floats:
    """How much better than never attacking a wait is, in a cycle of known length."""
    return np.where(time_left(interval, wait) > 0, belief.loss(interval, wait) - cost, 0.0)


def _choose(gains: Floats, waits: Floats) -> Floats:
    """The best wait in each row. Never attacking wins a tie, and after it the longest wait."""
    best = gains.max(axis=1, keepdims=True)
    longest = np.where(gains >= best - TIE, waits, 0.0).max(axis=1)
    return np.where(best[:, 0] > TIE, longest, np.inf)
