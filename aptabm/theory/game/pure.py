"""Every pure equilibrium of the timing game, for any durations: Theorems 1–4 of Xiao et al.

An attacker who attacks does so at once, so such an equilibrium is a best interval against y = 0
at which attacking pays. Without an attack the defender stretches x up to y, so a *truce* is x = y.
"""

from dataclasses import dataclass

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.theory.batching import batches
from aptabm.theory.distributions.laws import TIE, limits_allowed
from aptabm.theory.game.deterrence import break_even
from aptabm.theory.game.timing import Game, Games
from aptabm.theory.game.weighting import Belief

SHORTEST = 1e-9  # of max_interval: anything shorter is the unplayable limit x → 0
_SHARES = np.append(np.geomspace(SHORTEST, 1 / 32, 26)[:-1], np.arange(1, 33) / 32)
_CHANCES = np.array([0, 1e-9, 1e-4, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9, 0.99])


@dataclass(frozen=True)
class PureEquilibria:
    """One game's pure equilibria, in ascending order. Both lists are empty where it has none."""

    attacks: list[tuple[float, float]]  # (x, y)
    truces: list[tuple[float, float]]  # (low, high): every x = y > 0 in that range
    deterring_interval: float


@dataclass(frozen=True, eq=False)
class PureSolutions:
    """The pure equilibria of many games."""

    attack_game: Ints  # ascending, with an entry per equilibrium
    attack_interval: Floats
    short_truce: Floats  # every x = y up to this is a truce; 0 where none is
    full_truce: Flags  # x = y = max_interval is one
    max_interval: Floats
    deterring_interval: Floats

    def __getitem__(self, row: int) -> PureEquilibria:
        start, end = np.searchsorted(self.attack_game, [row, row + 1])
        short, longest = float(self.short_truce[row]), float(self.max_interval[row])
        truces = [(0.0, short)] if short else []
        if self.full_truce[row] and short < longest:
            truces.append((longest, longest))
        attacks = [(interval, 0.0) for interval in self.attack_interval[start:end].tolist()]
        return PureEquilibria(attacks, truces, float(self.deterring_interval[row]))

    def selected(self) -> tuple[Floats, Floats]:
        """x and y of the longest attack, else of the longest truce; NaN where there is neither."""
        attack = np.zeros(len(self.max_interval))
        np.maximum.at(attack, self.attack_game, self.attack_interval)
        truce = np.where(self.full_truce, self.max_interval, self.short_truce)
        truce = np.where(truce > 0, truce, np.nan)
        return np.where(attack > 0, attack, truce), np.where(attack > 0, 0.0, truce)


def pure_equilibria(game: Game) -> PureEquilibria:
    """Every pure equilibrium of a `game`, and the longest interval that deters its attacker.

    They are exact for fixed and tabled durations, and within 1e-7 of `max_interval` otherwise.
    Where a player is indifferent along a whole stretch (no `interval_gain`, or a free attack that
    cannot finish), the stretch is represented by its longest x and by y = 0 or y = x.

    Example:
        >>> pure_equilibria(game).attacks
    """
    return solve_pure(Games.of(game))[0]


def solve_pure(games: Games) -> PureSolutions:
    defender, attacker = (view.belief(games.duration) for view in (games.defender, games.attacker))
    longest, gain, cost = games.max_interval, games.interval_gain, games.attack_cost
    rows: list[Ints] = [np.zeros(0, np.intp)]
    intervals: list[Floats] = [np.zeros(0)]
    reach = np.empty(len(games))
    for part in batches(np.where(defender.law.continuous, 100, defender.law.atom_count + 2)):
        row, interval = _best_intervals(defender.take(part), longest[part], gain[part])
        pays = attacker.take(part[row]).loss(interval) >= cost[part[row]] - TIE
        rows.append(part[row[pays]])
        intervals.append(interval[pays])
        reach[part] = _truce_reach(defender.take(part), longest[part], gain[part])
    deterring = break_even(attacker, cost)
    short = np.minimum(reach, deterring)
    # Dropping the allowance for ties leaves the round number that a user would expect.
    short = np.where(short < longest, np.round(short / longest, 10) * longest, longest)
    short = np.where(deterring < reach, short, reach)
    short[short < SHORTEST * longest] = 0.0
    row, interval = np.concatenate(rows), np.concatenate(intervals)
    return PureSolutions(row, interval, short, deterring >= longest, longest, deterring)


def _best_intervals(belief: Belief, longest: Floats, gain: Floats) -> tuple[Ints, Floats]:
    """Every x that maximises G·x − g(x), which is convex between the outcomes of a table."""
    atom_row, atom, _ = belief.law.atoms()
    inside = (atom > 0) & (atom < longest[atom_row] * (1 - TIE))
    smooth = np.flatnonzero(belief.law.continuous)
    peak_row, peak = _peaks(belief.take(smooth), longest[smooth], gain[smooth])
    row = np.concatenate([atom_row[inside], smooth[peak_row], np.arange(len(longest))])
    interval = np.concatenate([atom[inside], peak, longest])
    worth = gain[row] * interval - belief.take(row).loss(interval)
    # A continuous duration lets ever faster scans approach 0, and no x may do worse than that.
    best = np.where(belief.law.continuous, 0.0, -np.inf)
    np.maximum.at(best, row, worth)
    chosen = np.flatnonzero(worth >= best[row] - TIE)
    chosen = chosen[np.lexsort((interval[chosen], row[chosen]))]
    return row[chosen], interval[chosen]


@limits_allowed
def _peaks(belief: Belief, longest: Floats, gain: Floats) -> tuple[Ints, Floats]:
    """The local maxima of G·x − g(x) for continuous durations: bracket each, then bisect."""

    def rising(row: Ints, interval: Floats) -> Flags:
        weight, held = belief.take(row).finished(interval)
        slope = gain[row] * interval - (weight - held / interval)
        return (slope > 0) | (interval <= soonest[row])

    chances = np.tile(_CHANCES, (len(longest), 1))
    quantiles = belief.law.quantile(chances, 1 - chances)
    soonest = quantiles[:, 0]
    shares = np.hstack([np.tile(_SHARES, (len(longest), 1)), quantiles / longest[:, None]])
    grid = np.sort(np.clip(shares, SHORTEST, 1)) * longest[:, None]
    up = rising(np.repeat(np.arange(len(grid)), grid.shape[1]), grid.ravel()).reshape(grid.shape)
    row, place = np.nonzero(up[:, :-1] & ~up[:, 1:])
    low, high = grid[row, place], grid[row, place + 1]
    for _ in range(32 if len(row) else 0):
        middle = (low + high) / 2
        further = rising(row, middle)
        low, high = np.where(further, middle, low), np.where(further, high, middle)
    return row, low


@limits_allowed
def _truce_reach(belief: Belief, longest: Floats, gain: Floats) -> Floats:
    """The largest t such that the defender keeps to x = y at every y up to t.

    Overrunning y by u pays unless t ≤ g(u)/G − u. That bound is concave between outcomes, and
    only overruns with g(u) < G·T can pay at all, so a few values of u decide it. A continuous
    duration makes a small overrun nearly free, and leaves no such t.
    """
    reach = np.where(gain > 0, 0.0, longest)
    rows = np.flatnonzero((gain > 0) & ~belief.law.continuous)
    belief, longest, gain = belief.take(rows), longest[rows], gain[rows]
    furthest = np.minimum(break_even(belief, gain * longest - 2 * TIE), longest)
    atom_row, atom, _ = belief.law.atoms()
    inside = atom <= furthest[atom_row]
    row = np.concatenate([atom_row[inside], np.arange(len(rows)), np.arange(len(rows))])
    overrun = np.concatenate([atom[inside], furthest, np.zeros(len(rows))])
    overrun = np.maximum(overrun, 1e-200)
    bound = longest.copy()
    np.minimum.at(bound, row, belief.take(row).loss(overrun) / gain[row] - overrun)
    reach[rows] = np.where(bound > longest * (1 - TIE), longest, np.maximum(bound, 0))
    return reach
