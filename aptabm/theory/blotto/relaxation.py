"""The easier games in which one budget, or both, need only hold on average."""

from typing import NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.theory.blotto.game import BlottoGame
from aptabm.theory.blotto.programs import Entries, LinearProgram

_MOST_ENTRIES = 3_000_000  # HiGHS takes some hundreds of bytes for each


class _Side(NamedTuple):
    marginals: Floats  # a row per group
    caps: Ints
    price: float  # what one more CPU would add to this side's payoff


def relaxed_marginals(
    game: BlottoGame, deadline: float, exact: bool = False
) -> tuple[Floats, Floats] | None:
    """Both sides' equilibrium marginals, a row per group; None without the time or the room.

    A device rarely gets more than twice its share of the larger budget, so the program starts
    with those levels, and takes in more wherever the CPUs' price shows that they would pay.
    With `exact`, only the opponent's budget is relaxed, over all levels, which takes far longer.
    """
    groups, views = game.groups, (game, game.swapped)
    larger = max(game.cpus, game.opponent_cpus)
    reach = (2.1 * larger * game.shares[groups.leaders]).astype(np.int64) + 3
    if exact:
        reach[:] = larger
    while any(groups.sizes @ np.minimum(reach, view.cap) < view.cpus for view in views):
        reach *= 2
    found = None
    while True:
        caps, opposed_caps = (np.minimum(reach, view.cap) for view in views)
        path_entries = exact * 3 * game.devices * (game.cpus + 1) ** 2 // 2
        fits = game.step_count(caps, opposed_caps) + path_entries <= _MOST_ENTRIES
        sides = fits and _solve(game, caps, opposed_caps, exact, deadline)
        if not sides:
            return found
        found = sides[0].marginals, sides[1].marginals
        wanted = np.maximum(_wanted(game, *sides), _wanted(game.swapped, *sides[::-1]))
        if not wanted.any():
            return found
        reach = np.where(wanted > 0, np.maximum(wanted, 2 * reach), reach + reach // 4)


def _wanted(game: BlottoGame, side: _Side, opposed: _Side) -> Ints:
    """For each group, a level above its cap that beats all those below, or else 0."""
    levels = np.arange(game.cap + 1)
    worth = game.gains(opposed.marginals, game.groups.leaders) - side.price * levels
    allowed = np.where(levels <= side.caps[:, None], worth, -np.inf).max(axis=1)
    return np.where(worth.max(axis=1) > allowed + 1e-8 / game.devices, worth.argmax(axis=1), 0)


def _solve(
    game: BlottoGame, caps: Ints, opposed_caps: Ints, exact: bool, deadline: float
) -> tuple[_Side, _Side] | None:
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
    if exact:
        _add_paths(program, game)
    if not program.solve_by(deadline):
        return None
    solution = program.getSolution()
    primal, dual = np.array(solution.col_value), np.array(solution.row_dual)
    at_least = _table(group, level, primal[:chances])
    marginals = _normalised(-np.diff(at_least, axis=1, append=0))
    opposed_marginals = _normalised(_table(opposed_group, opposed_level, dual[:replies]))
    return (
        _Side(marginals, caps, -dual[budget_row] / game.devices),
        _Side(opposed_marginals, opposed_caps, primal[price] / game.devices),
    )


def _add_paths(program: LinearProgram, game: BlottoGame) -> None:
    """Make the own marginals those of a mixture of whole splits, as Behnezhad et al. do.

    A split is a path through the nodes (devices filled, CPUs spent), and a mixture a unit flow.
    """
    groups, spends, width = game.groups, game.cpus + 1, game.cap + 1
    device, spent, level = np.ogrid[: game.devices, :spends, :width]
    reachable = (spent <= device * game.cap) & (spent + level <= game.cpus)
    finishes = spent + level + (game.devices - 1 - device) * game.cap >= game.cpus
    device, spent, level = np.nonzero(reachable & finishes)
    edges = program.getNumCol() + np.arange(len(level))
    program.addVars(len(edges), np.zeros(len(edges)), np.full(len(edges), np.inf))

    # The flow that leaves the last layer follows from the rest, so that layer has no rows.
    inner = device < game.devices - 1
    arrivals = ((device + 1) * spends + spent + level)[inner]
    supply = 1.0 * (np.arange(game.devices * spends) == 0)
    balance = [(device * spends + spent, edges, 1.0), (arrivals, edges[inner], -1.0)]
    program.add_rows(supply, supply, balance)

    # P(level = 0) also follows from the rest.
    at_least = np.arange(len(groups) * width).reshape(-1, width)[:, 1:]
    rows, placed = np.arange(at_least.size).reshape(at_least.shape), level > 0
    group = groups.of[device[placed]]
    links: list[Entries] = [
        (rows[group, level[placed] - 1], edges[placed], 1 / groups.sizes[group]),
        (rows.ravel(), at_least.ravel(), -1.0),
        (rows[:, :-1].ravel(), at_least[:, 1:].ravel(), 1.0),
    ]
    program.add_rows(np.zeros(rows.size), np.zeros(rows.size), links)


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
