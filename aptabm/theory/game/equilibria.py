"""The one equilibrium that both sides play when a game has several."""

import numpy as np

from aptabm.arrays import Ints
from aptabm.scenario.distributions import Distribution, Distributions
from aptabm.scenario.resolved import NOTHING, Fleet, Player
from aptabm.scenario.sizing.flipit import periods
from aptabm.theory.game.mixed import solve_mixed
from aptabm.theory.game.pure import solve_pure
from aptabm.theory.game.timing import Games
from aptabm.theory.game.weighting import View


def equilibrium_play(
    fleet: Fleet, defender: Player | View, attacker: Player | View, sees: Ints | None = None
) -> tuple[Distributions, Distributions]:
    """Each device's scan intervals and attack waits in its selected equilibrium.

    That is the pure one with an attack and the longest interval, failing which the longest truce,
    failing which the mixed one. It is FlipIt's where moves have a price and the attacker sees
    nothing. `sees` gives each device's sight, as a scenario's `conditions` do.
    """
    is_blind = getattr(attacker, "sees", None) == "nothing" if sees is None else sees == NOTHING
    interval, wait, _ = periods(fleet)
    rows = np.flatnonzero(~(is_blind & ~np.isnan(interval)))
    intervals, waits = Distributions.fixed(interval), Distributions.fixed(wait)
    if not len(rows):
        return intervals, waits
    games, index = Games.distinct(fleet, defender, attacker, rows)
    scans, launches = _selected(games)
    return intervals.put(rows, scans.take(index)), waits.put(rows, launches.take(index))


def _selected(games: Games) -> tuple[Distributions, Distributions]:
    interval, wait = solve_pure(games).selected()
    intervals, waits = Distributions.fixed(interval), Distributions.fixed(wait)
    unsolved = np.flatnonzero(np.isnan(interval))
    if len(unsolved):
        mixed = solve_mixed(games.take(unsolved))
        scans = [Distribution.table(found.intervals, found.defender) for found in mixed]
        launches = [Distribution.table(found.waits, found.attacker) for found in mixed]
        intervals = intervals.put(unsolved, Distributions.of(scans))
        waits = waits.put(unsolved, Distributions.of(launches))
    return intervals, waits
