"""The best that any learning defender can do against the subjective attacker."""

from itertools import combinations
from math import comb

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import InputError
from aptabm.theory.game.payoffs import utilities
from aptabm.theory.game.replies import subjective_waits_to_mixtures
from aptabm.theory.game.timing import Game, scan_levels

MOST_ENTRIES = 20_000_000  # in the table of actions by levels


def best_long_run_utility(game: Game, mixing: int = 1, exploration: float = 0.0) -> float:
    """The defender's highest mean utility per cycle when the attacker answers its last action.

    This is an average-reward decision process whose state is the attacker's wait.

    Args:
        game: The device's game.
        mixing: The actions are distributions over the scan levels, in steps of 1/`mixing`.
            With 1 they are the levels themselves.
        exploration: The chance that one of the other actions is played instead.

    Example:
        >>> best_long_run_utility(game, exploration=0.1)
    """
    from scipy.optimize import linprog

    if mixing < 1 or not 0 <= exploration <= 1:
        raise InputError("mixing must be at least 1, and exploration between 0 and 1.")
    levels = scan_levels(game.max_interval, game.defender.grid)
    actions = level_mixtures(len(levels), mixing)
    waits, leads_to = np.unique(
        subjective_waits_to_mixtures(game, levels, actions), return_inverse=True
    )
    reward = utilities(game, levels, waits[:, None]).defender @ actions.T
    each_other = exploration / (len(actions) - 1) if len(actions) > 1 else 0.0
    intended = 1 - each_other * len(actions)
    # The least gain g with g + h(s) ≥ reward + E[h(next)] for every state and action.
    states = np.eye(len(waits))
    explored_to = each_other * np.bincount(leads_to)
    rows, bounds = [], []
    for target in range(len(waits)):
        moves = intended * states[target] + explored_to - states
        rows.append(np.column_stack([-np.ones(len(waits)), moves]))
        best = (intended * reward[:, leads_to == target]).max(axis=1)
        bounds.append(-best - each_other * reward.sum(axis=1))
    only_gain = np.eye(len(waits) + 1)[0]
    return float(linprog(only_gain, np.vstack(rows), np.hstack(bounds), bounds=(None, None)).fun)


def level_mixtures(levels: int, steps: int) -> Floats:
    """Every distribution over `levels` whose chances are multiples of 1/`steps`."""
    slots = steps + levels - 1
    count = comb(slots, levels - 1)
    if count * levels > MOST_ENTRIES:
        raise InputError(f"mixing {steps} over {levels} levels gives too many actions to hold.")
    bars = np.array(list(combinations(range(slots), levels - 1))).reshape(count, levels - 1)
    return (np.diff(bars, prepend=-1, append=slots) - 1) / steps
