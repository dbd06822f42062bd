"""The one equilibrium that both sides play when a game has several."""

from __future__ import annotations

import numpy as np

from aptabm.scenario.distributions import Distribution, Distributions
from aptabm.scenario.parts import Fleet, Player
from aptabm.theory.game import Games, View
from aptabm.theory.mixed import solve_mixed
from aptabm.theory.pure import solve_pure


def equilibrium_play(
    fleet: Fleet, defender: Player | View, attacker: Player | View
) -> tuple[Distributions, Distributions]:
    """Each device's scan intervals and attack waits in its selected equilibrium.

    That is the pure one with an attack and the longest interval, failing which the longest truce,
    failing which the mixed one.
    """
    games, index = Games.distinct(fleet, defender, attacker)
    interval, wait = solve_pure(games).selected()
    intervals, waits = Distributions.fixed(interval), Distributions.fixed(wait)
    unsolved = np.flatnonzero(np.isnan(interval))
    if len(unsolved):
        mixed = solve_mixed(games.take(unsolved))
        scans = [Distribution.table(found.intervals, found.defender) for found in mixed]
        launches = [Distribution.table(found.waits, found.attacker) for found in mixed]
        intervals = intervals.put(unsolved, Distributions.of(scans))
        waits = waits.put(unsolved, Distributions.of(launches))
    return intervals.take(index), waits.take(index)
