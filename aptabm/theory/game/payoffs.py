"""What a cycle is worth to each player: equations (2)–(8) and (36)–(39) of Xiao et al. (2017)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.theory.distributions.laws import time_left
from aptabm.theory.game.timing import OBJECTIVE, Game, Games, scan_levels, wait_levels


class Utilities(NamedTuple):
    """The attack rate R, the expected utilities, and the utilities as each player weighs them."""

    attack_rate: Floats
    defender: Floats
    attacker: Floats
    defender_weighted: Floats
    attacker_weighted: Floats


def utilities(game: Game, scan_interval: ArrayLike, attack_wait: ArrayLike) -> Utilities:
    """What pure strategies are worth: equations (2) and (5)–(8).

    Args:
        game: The device's game.
        scan_interval, attack_wait: x and y, as any arrays that broadcast together.

    Example:
        >>> utilities(game, scan_interval=[0.5, 1], attack_wait=0).attack_rate
    """
    interval, wait = np.asarray(scan_interval, float), np.asarray(attack_wait, float)
    if not ((interval > 0) & (interval < np.inf)).all() or not (wait >= 0).all():
        raise InputError("Scan intervals must be positive and finite, and waits 0 or more.")
    interval, wait = np.broadcast_arrays(interval, wait)
    table = utilities_by_game(Games.of(game), interval[None, ...], wait[None, ...])
    return Utilities(*(column[0] for column in table))


def mixed_utilities(game: Game, scan_chances: ArrayLike, wait_chances: ArrayLike) -> Utilities:
    """What mixed strategies are worth: equations (36)–(39).

    Args:
        game: The device's game.
        scan_chances: p, with the M scan levels along the last axis.
        wait_chances: q, with the N + 1 wait levels along the last axis.

    Example:
        >>> mixed_utilities(game, [0.5, 0.5], [0.9, 0.1]).attacker_weighted
    """
    scans, waits = np.asarray(scan_chances, float), np.asarray(wait_chances, float)
    for name, chances, fewest in (("scan_chances", scans, 1), ("wait_chances", waits, 2)):
        if chances.ndim == 0 or chances.shape[-1] < fewest:
            raise InputError(f"{name} needs a chance for each level, at least {fewest}.")
        if (chances < -1e-9).any() or not (np.abs(chances.sum(axis=-1) - 1) < 1e-6).all():
            raise InputError(f"{name} must be probabilities that add up to 1.")
    intervals = scan_levels(game.max_interval, scans.shape[-1])
    table = utilities(game, intervals[:, None], wait_levels(game.max_interval, waits.shape[-1] - 1))
    scan_weights = game.attacker.weigh(scans, longest_first=True)
    return average(table, scans, waits, scan_weights, game.defender.weigh(waits))


def utilities_by_game(games: Games, interval: Floats, wait: Floats) -> Utilities:
    """As `utilities`, for arrays with equally many axes, whose first runs over `games`."""
    row = np.arange(len(games)).reshape(-1, *[1] * (interval.ndim - 1))
    row, interval, wait = np.broadcast_arrays(row, interval, wait)
    shape, row, interval, wait = row.shape, row.ravel(), interval.ravel(), wait.ravel()
    left = time_left(interval, wait)
    gain, cost = interval * games.interval_gain[row], (left > 0) * games.attack_cost[row]
    views, kept = (OBJECTIVE, games.defender, games.attacker), {}
    for curve, view in {view.curve: view for view in views}.items():
        belief = view.belief(games.duration).take(row)
        kept[curve] = belief.law.total - belief.finished(left)[1] / interval
    true, defender, attacker = (kept[view.curve] for view in views)
    columns = 1 - true, true + gain, -true - cost, defender + gain, -attacker - cost
    return Utilities(*(column.reshape(shape) for column in columns))


def average(
    table: Utilities, scans: Floats, waits: Floats, scan_weights: Floats, wait_weights: Floats
) -> Utilities:
    """Average tables over scan and wait levels; each player weighs only the other's chances."""
    pairs = [(scans, waits)] * 3 + [(scans, wait_weights), (scan_weights, waits)]
    return Utilities(
        *(
            np.einsum("...m,...mn,...n->...", rows, matrix, columns)
            for matrix, (rows, columns) in zip(table, pairs, strict=True)
        )
    )
