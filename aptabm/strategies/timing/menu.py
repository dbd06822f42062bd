"""The actions of a learning defender: scan levels, or distributions over them."""

from collections.abc import Callable
from math import comb
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules.jit import rule
from aptabm.rules.random.sampling import pick
from aptabm.scenario.parts import DEFAULT_GRID
from aptabm.strategies.timing.brief import MAX_TABLE_BYTES, Brief, Prepared
from aptabm.theory.game import scan_levels
from aptabm.theory.optimum import MOST_ENTRIES, level_mixtures

DEFAULT_MIXING_GRID = 2
TIE = 1e-12


class Menu(NamedTuple):
    grid: int  # M
    levels: Floats  # m/M
    cumulative: Floats  # each distribution's in turn; empty where the actions are the levels
    action: Ints  # by slot: the one being played
    revealed: Ints  # by slot: the one before, or the first while that is being played


@rule
def play(menu: Menu, action: int, seen: Any, draws: Any) -> float:
    """Take an action, and return the scan interval that comes of it."""
    menu.revealed[seen.slot] = menu.action[seen.slot] if seen.cycle else action
    menu.action[seen.slot] = level = action
    if len(menu.cumulative):
        start = action * menu.grid
        level = pick(menu.cumulative, start, start + menu.grid, draws.random()) - start
    return menu.levels[level] * seen.max_interval


@rule
def hindsight(seen: Any, interval: float) -> float:
    """The utility that this interval would have had in the last cycle: equation (3)."""
    interval /= max(seen.cpus, 1)
    return min(seen.breach_time / interval, 1.0) + seen.interval_gain * interval


def prepare_learner(
    brief: Brief,
    mixing: int | None,
    table_bytes: Callable[[int, int], int],
    make: Callable[[Menu, int, int], Any],
) -> Prepared:
    """`table_bytes` takes the grid and a count of actions; `make` a menu, devices and actions."""
    scenario = brief.scenario
    grid = scenario.defender.grid or (DEFAULT_MIXING_GRID if mixing else DEFAULT_GRID)
    # Past 64 either way the count is astronomical, and working it out exactly would be slow.
    actions = comb(mixing + grid - 1, min(mixing, grid - 1, 64)) if mixing else grid
    size = table_bytes(grid, min(actions, 10**100))
    together = (
        max(int(scenario.habits.linked.sum()), 1) if not scenario.blotto else len(scenario.fleet)
    )
    key = "mixing" if mixing else "grid"
    if size * together > MAX_TABLE_BYTES:
        raise brief.too_large(key, "the learner's tables", size * together)
    if mixing and actions * grid > MOST_ENTRIES:
        message = f"{actions:,} distributions are too many to list. Lower `grid` or `mixing`."
        raise scenario.error(("defender", key), message)

    mixtures = level_mixtures(grid, mixing) if mixing else np.empty((0, grid))
    levels = scan_levels(1.0, grid)
    cumulative = np.cumsum(mixtures, axis=1).ravel()

    def make_learner(count: int) -> Any:
        menu = Menu(grid, levels, cumulative, *np.zeros((2, count), np.uint32))
        return make(menu, count, actions)

    return Prepared(make_learner, size, mixtures=mixtures if mixing else None)
