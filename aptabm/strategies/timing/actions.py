"""The actions of a learning defender: scan levels, or distributions over them."""

from collections.abc import Callable
from math import comb
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules.jit import rarely, rule
from aptabm.rules.random.sampling import pick
from aptabm.scenario.resolved import DEFAULT_GRID
from aptabm.strategies.timing.context import MAX_TABLE_BYTES, Prepared, TimingContext
from aptabm.theory.game.optimum import MOST_ENTRIES, level_mixtures
from aptabm.theory.game.timing import scan_levels

DEFAULT_MIXING_GRID = 2
TIE = 1e-12


class Actions(NamedTuple):
    grid: int  # M
    levels: Floats  # m/M
    cumulative: Floats  # each distribution's in turn; empty where the actions are the levels
    action: Ints  # by slot: the one being played
    revealed: Ints  # by slot: the one before, or the first while that is being played


@rule
def play(actions: Actions, action: int, seen: Any, draws: Any) -> float:
    """Take an action, and return the scan interval that comes of it."""
    actions.revealed[seen.slot] = actions.action[seen.slot] if seen.cycle else action
    actions.action[seen.slot] = level = action
    if len(actions.cumulative):
        start = action * actions.grid
        level = pick(actions.cumulative, start, start + actions.grid, draws.random()) - start
    return actions.levels[level] * seen.max_interval


@rule
def hindsight(seen: Any, interval: float) -> float:
    """The utility that this interval would have had in the last cycle: equation (3)."""
    if seen.cpus > 1:
        rarely()
        interval /= seen.cpus
    return min(seen.breach_time / interval, 1.0) + seen.interval_gain * interval


def prepare_learner(
    context: TimingContext,
    mixing: int | None,
    table_bytes: Callable[[int, int], int],
    make: Callable[[Actions, int, int], Any],
) -> Prepared:
    """`table_bytes` takes the grid and a count of actions; `make` them, devices and that count."""
    scenario = context.scenario
    grid = scenario.defender.grid or (DEFAULT_MIXING_GRID if mixing else DEFAULT_GRID)
    # Past 64 either way the count is astronomical, and working it out exactly would be slow.
    choices = comb(mixing + grid - 1, min(mixing, grid - 1, 64)) if mixing else grid
    size = table_bytes(grid, min(choices, 10**100))
    together = (
        max(int(scenario.conditions.linked.sum()), 1)
        if not scenario.blotto
        else len(scenario.fleet)
    )
    key = "mixing" if mixing else "grid"
    if size * together > MAX_TABLE_BYTES:
        raise context.too_large(key, "the learner's tables", size * together)
    if mixing and choices * grid > MOST_ENTRIES:
        message = f"{choices:,} distributions are too many to list. Lower `grid` or `mixing`."
        raise scenario.error(("defender", key), message)

    mixtures = level_mixtures(grid, mixing) if mixing else np.empty((0, grid))
    levels = scan_levels(1.0, grid)
    cumulative = np.cumsum(mixtures, axis=1).ravel()

    def make_learner(count: int) -> Any:
        actions = Actions(grid, levels, cumulative, *np.zeros((2, count), np.uint32))
        return make(actions, count, choices)

    return Prepared(make_learner, size, mixtures=mixtures if mixing else None)
