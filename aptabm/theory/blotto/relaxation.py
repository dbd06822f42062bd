"""The easier game in which the budgets need only hold on average."""

from typing import NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.theory.blotto.game import BlottoGame
from aptabm.theory.blotto.programs import Entries, LinearProgram

_MOST_ENTRIES = 3_000_000  # HiGHS takes some hundreds of bytes for each


class _RelaxedSide(NamedTuple):
    marginals: Floats  # a row per group
    caps: Ints
    price: float  # what one more CPU would add to this side's payoff


def relaxed_marginals(game: BlottoGame, deadline: float) -> tuple[Floats, Floats] | None:
    """Both sides' equilibrium marginals, a row per group; None without the time or the room.

    A device rarely gets more than twice its share of the larger budget, so the program starts
    with those levels, and takes in more wherever the CPUs' price shows that they would pay.
    """
    groups, views = game.groups, (game, game.swapped)
    larger = max(game.cpus, game.opponent_cpus)
    reach = (2.1 * larger * game.shares[groups.leaders]).astype(np.int64) + 3
    while any(groups.sizes @ np.minimum(reach, view.cap) < view.cpus for view in views):
        reach *= 2
    found = None
    while True:
        caps, opposed_caps = (np.minimum(reach, view.cap) for view in views)
        fits = game.step_count(caps, opposed_caps) <= _MOST_ENTRIES
        sides = fits and _solve(game, caps, opposed_caps, deadline)
        if not sides:
            return found
        found = sides[0].marginals, sides[1].marginals
        wanted = np.maximum(_wanted(game, *sides), _wanted(game.swapped, *sides[::-1]))
        if not wanted.any():
            return found
        reach = np.where(wanted > 0, np.maximum(wanted, 2 * reach), reach + reach // 4)


def _wanted(game: BlottoGame, side: _RelaxedSide, opposed: _RelaxedSide) -> Ints:
    """For each group, a level above its cap that beats all those below, or else 0."""
    levels = np.arange(game.cap + 1)
    worth = game.gains(opposed.marginals, game.groups.leaders) - side.price * levels
    allowed = np.where(levels <= side.caps[:, None], worth, -np.inf).max(axis=1)
    return np.where(worth.max(axis=1) > allowed + 1e-8 / game.devices, worth.argmax(axis=1), 0)


def _solve(
    game: BlottoGame, caps: Ints, opposed_caps: Ints, deadline: float
) -> tuple[_RelaxedSide, _RelaxedSide] | None:
    """Maximise Σ floors − price × the opponent's budget, the dual of the opponent's best reply.

    The unknowns are P(level ≥ m), which makes a contest's table sparse. No opposed level may
    pay less than its group's floor − price × level; the duals of those rows are its marginals.
    """
    groups = game.groups
    group, level = _levels(caps)
    opposed_group, opposed_level = _levels(opposed_caps)
    chances, replies = len(level), len(opposed_level)
    floors, price = chances + np.arange(len(groups)), chances + len(groups)
    raised = np.flatnonzero(level)
    order_rows, budget_row = replies + np.arange(len(raised)), replies + len(raised)

    entries: list[Entries] = [
        (np.arange(replies), floors[opposed_group], -1.0),
        (np.arange(replies), price, opposed_level),
        (order_rows, raised - 1, 1.0),
        (order_rows, raised, -1.0),
        (budget_row, raised, groups.sizes[group[raised]]),
    ]
    starts = zip(np.flatnonzero(opposed_level == 0), np.flatnonzero(level == 0), strict=True)
    for (row, column), leader, *limits in zip(
        starts, groups.leaders, caps, opposed_caps, strict=True
    ):
        own, opposed, steps = game.steps(leader, *limits)
        entries.append((row + opposed, column + own, steps * game.shares[leader] * game.devices))

    # Without crossover the answer lies inside the set of equilibria, where fitting works best.
    program = LinearProgram(
        solver="ipm", run_crossover="off", presolve="off", ipm_optimality_tolerance=1e-10
    )
    free = np.full(len(groups) + 1, np.inf)
    program.addVars(
        price + 1, np.append(level == 0, -free), np.append(np.where(level == 0, 1.0, np.inf), free)
    )
    program.changeColsCost(
        len(free), np.append(floors, price), np.append(-groups.sizes, game.opponent_cpus)
    )
    lower = np.append(np.zeros(budget_row), game.cpus)
    program.add_rows(lower, np.append(np.full(budget_row, np.inf), game.cpus), entries)
    if not program.solve_by(deadline):
        return None
    solution = program.getSolution()
    primal, dual = np.array(solution.col_value), np.array(solution.row_dual)
    at_least = _table(group, level, primal[:chances])
    marginals = _normalised(-np.diff(at_least, axis=1, append=0))
    opposed_marginals = _normalised(_table(opposed_group, opposed_level, dual[:replies]))
    return (
        _RelaxedSide(marginals, caps, -dual[budget_row] / game.devices),
        _RelaxedSide(opposed_marginals, opposed_caps, primal[price] / game.devices),
    )


def _levels(caps: Ints) -> tuple[Ints, ...]:
    """The group and level of each entry when the groups' levels are laid end to end."""
    return np.nonzero(np.arange(caps.max() + 1) <= caps[:, None])


def _table(group: Ints, level: Ints, values: Floats) -> Floats:
    table = np.zeros((group[-1] + 1, level.max() + 1))
    table[group, level] = values
    return table


def _normalised(chances: Floats) -> Floats:
    chances = np.maximum(chances, 0.0)
    return chances / chances.sum(axis=1, keepdims=True)
