"""Weighted mixed equilibria on the grid of levels: Theorem 5 of Xiao et al. (2017).

A player's best replies depend only on the proportions of the weights it gives the other's levels.
So the weights form an equilibrium of the ordinary bimatrix game, and undoing w gives the chances.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import AptabmError, InputError
from aptabm.theory.batching import batches
from aptabm.theory.distributions.laws import TIE, limits_allowed
from aptabm.theory.game.payoffs import Utilities, average, utilities_by_game
from aptabm.theory.game.timing import Game, Games, scan_levels, wait_levels
from aptabm.theory.game.weighting import UNBENT, View

MOST_LEVELS = 500
_REGRET = 1e-11
_ROUNDED_REGRET = 1e-9  # the most that rounding the chances may cost without remark
_MOST_TRIES = 40  # further equilibria that are searched for chances that floats can hold


class Unrounded(NamedTuple):
    """An equilibrium whose chances are too near 0 or 1 for floats, as −ln p and −ln q."""

    defender: Floats
    attacker: Floats
    rounded_regret: float  # of the chances as floats hold them


@dataclass(frozen=True, eq=False)
class MixedEquilibrium:
    """An equilibrium on the grid; there may be others.

    For a very small α, a chance can round to 0 or 1 while its weight does not. `regret` and
    `utilities` are the equilibrium's own, and `unrounded` then holds it in full.
    """

    intervals: Floats  # the M scan levels
    defender: Floats  # p
    waits: Floats  # the N + 1 wait levels
    attacker: Floats  # q
    regret: float  # the most weighted utility that either side could gain by deviating
    utilities: Utilities
    unrounded: Unrounded | None = None


def mixed_equilibrium(game: Game) -> MixedEquilibrium:
    """A mixed equilibrium of a `game`, on the players' `grid`s. Every game has one.

    Example:
        >>> mixed_equilibrium(game).defender
    """
    return solve_mixed(Games.of(game))[0]


def solve_mixed(games: Games) -> list[MixedEquilibrium]:
    scan_grid, wait_grid = games.defender.grid, games.attacker.grid
    if max(scan_grid, wait_grid) > MOST_LEVELS:
        raise InputError(
            f"A mixed equilibrium can be found for a grid of at most {MOST_LEVELS} levels, "
            f"not {max(scan_grid, wait_grid)}."
        )
    sizes = np.full(len(games), scan_grid * (wait_grid + 1))
    return [found for part in batches(sizes) for found in _solve_batch(games.take(part))]


def _solve_batch(games: Games) -> list[MixedEquilibrium]:
    intervals = scan_levels(games.max_interval, games.defender.grid)
    waits = wait_levels(games.max_interval, games.attacker.grid)
    table = utilities_by_game(games, intervals[:, :, None], waits[:, None, :])
    plain = [bimatrix_equilibria(*pair) for pair in zip(*table[-2:], strict=True)]
    found = _weighted(games, intervals, waits, table, [next(ends) for ends in plain])
    for game, first in enumerate(found):
        if first.unrounded and (others := list(islice(plain[game], _MOST_TRIES))):
            same = np.full(len(others), game)
            copies = Utilities(
                *(np.broadcast_to(c[game], (len(same), *c.shape[1:])) for c in table)
            )
            rivals = _weighted(games, intervals[same], waits[same], copies, others)
            found[game] = next((each for each in rivals if not each.unrounded), first)
    return found


def _weighted(
    games: Games,
    intervals: Floats,
    waits: Floats,
    table: Utilities,
    plain: list[tuple[Floats, Floats]],
) -> list[MixedEquilibrium]:
    """The chances whose weights are the `plain` equilibrium of each game in `table`."""

    def regret(scans: Floats, launches: Floats, p: Floats, q: Floats) -> Floats:
        defender = np.einsum("gmn,gn->gm", table.defender_weighted, launches)
        attacker = np.einsum("gmn,gm->gn", table.attacker_weighted, scans)
        sides = (defender, p), (attacker, q)
        return np.maximum(*(np.vecdot(w.max(axis=1)[:, None] - w, own) for w, own in sides))

    scans, launches = (np.array(side) for side in zip(*plain, strict=True))
    p, log_p, exact_p = (part[:, ::-1] for part in _unweigh(scans[:, ::-1], games.attacker))
    q, log_q, exact_q = _unweigh(launches, games.defender)
    weights = games.attacker.weigh(p, longest_first=True), games.defender.weigh(q)
    rounded, exact = regret(*weights, p, q).tolist(), regret(exact_p, exact_q, scans, launches)
    return [
        MixedEquilibrium(
            intervals[g],
            p[g],
            waits[g],
            q[g],
            float(exact[g]),
            Utilities(*values),
            Unrounded(log_p[g], log_q[g], rounded[g])
            if rounded[g] > exact[g] + _ROUNDED_REGRET
            else None,
        )
        for g, values in enumerate(zip(*average(table, p, q, exact_p, exact_q), strict=True))
    ]


def _regret(worth: Floats, chances: Floats) -> Floats:
    """How far the worst level that is played falls short of the best one."""
    return worth.max(axis=-1) - np.where(chances > 0, worth, np.inf).min(axis=-1)


def bimatrix_equilibria(defender: Floats, attacker: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Equilibria of an ordinary game: a pure one if there is one, else by Lemke and Howson."""
    stable = (defender >= defender.max(axis=0) - TIE) & (
        attacker >= attacker.max(axis=1, keepdims=True) - TIE
    )
    rows, columns = stable.shape
    if stable.any():
        # As with pure equilibria, an attack comes first, and then the longest interval.
        row, column = np.argwhere(stable[:, :1] if stable[:, 0].any() else stable)[-1]
        yield np.eye(rows)[row], np.eye(columns)[column]
        return

    from aptabm.compiling import dependable_numba

    with dependable_numba():
        from quantecon.game_theory import NormalFormGame, Player, lemke_howson

    # These games are so degenerate that a path may cycle or end wrongly, so each end is checked.
    game = NormalFormGame([Player(defender), Player(np.ascontiguousarray(attacker.T))])
    best = (np.inf, defender[:, 0], attacker[0])
    for pivot in range(rows + columns):
        with dependable_numba():
            found = lemke_howson(game, init_pivot=pivot, max_iter=50 * (rows + columns))
        p, q = (np.where(chances > TIE, chances, 0.0) for chances in found)
        if p.any() and q.any():
            p, q = p / p.sum(), q / q.sum()
            regret = float(max(_regret(defender @ q, p), _regret(p @ attacker, q)))
            best = min(best, (regret, p, q), key=lambda entry: entry[0])
            if regret < _REGRET:
                yield p, q
    if best[0] > 1e-6:
        raise AptabmError("No mixed equilibrium was found on this grid. Try another `grid`.")
    yield best[1:]


@limits_allowed
def _unweigh(target: Floats, view: View) -> tuple[Floats, Floats, Floats]:
    """Chances p whose weights are proportional to each row of `target`, −ln p, and the weights.

    The work is done on −ln p, and the weights come from that too: for a small α a chance can be
    too small for a float while its weight is not.
    """
    curve = view.curve
    if curve == UNBENT:
        return target, -np.log(target), target
    if not curve.by_outcome:
        running = np.cumsum(target, axis=1)
        surprisal = curve.unbend(-np.log(running / running[:, -1:]))
        weights = np.diff(np.exp(-curve.bend(surprisal)), prepend=0.0)
        own = surprisal - np.log(-np.expm1(np.diff(surprisal, prepend=np.inf)))
        return np.diff(np.exp(-surprisal), prepend=0.0), np.where(target > 0, own, np.inf), weights
    # With a = −ln w of the likeliest level, the others follow; find the a that makes Σp = 1.
    likeliest = np.arange(target.shape[1]) == target.argmax(axis=1, keepdims=True)
    behind = np.log(target.max(axis=1, keepdims=True) / target)
    low = np.zeros((len(target), 1))
    width = max(1.0, curve.bend(np.log(target.shape[1])))
    for halvings in range(1, 60):
        middle = low + width / 2**halvings
        surprisal = curve.unbend(middle + behind)
        excess = np.where(likeliest, np.expm1(-surprisal), np.exp(-surprisal))
        low = np.where(excess.sum(axis=1, keepdims=True) > 0, middle, low)
    surprisal = curve.unbend(low + behind)
    chances = np.exp(-surprisal)
    return chances / chances.sum(axis=1, keepdims=True), surprisal, np.exp(-curve.bend(surprisal))
