"""`equilibrium`: play one side of the device's equilibrium (Xiao et al., Theorems 1–5)."""

from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.rules.jit import rule
from aptabm.rules.random.sampling import pick
from aptabm.scenario.distributions import Distributions, Kind
from aptabm.strategies.timing.context import Prepared, TimingContext


class EquilibriumPlayer(NamedTuple):
    """Each profile draws from its own span of `gaps`; a pure equilibrium's has one entry."""

    start: Ints
    stop: Ints
    gaps: Floats
    cumulative: Floats

    def next_interval(self, seen: Any, draws: Any) -> float:
        return _draw(self, seen.profile, draws)

    def next_wait(self, seen: Any, draws: Any) -> float:
        return _draw(self, seen.profile, draws)


@rule
def _draw(play: EquilibriumPlayer, profile: int, draws: Any) -> float:
    return play.gaps[pick(play.cumulative, play.start[profile], play.stop[profile], draws.random())]


def prepare_defender(context: TimingContext) -> Prepared:
    context.refuse_race("defender", "`equilibrium`")
    intervals = context.equilibrium[0]
    strategy = _playing(intervals)
    return Prepared(lambda *_: strategy, schedule=lambda: intervals)


def prepare_attacker(context: TimingContext, defender: Prepared) -> Prepared:
    context.refuse_race("attacker", "`equilibrium`")
    waits = context.equilibrium[1]
    strategy = _playing(waits)
    return Prepared(lambda *_: strategy, schedule=lambda: waits)


def _playing(play: Distributions) -> EquilibriumPlayer:
    sizes = np.array([1] * len(play) + [len(table.values) for table in play.tables])
    stops = np.cumsum(sizes)
    spans = np.arange(len(play))
    mixed = play.kind != Kind.FIXED
    spans[mixed] = len(play) + play.first[mixed]
    return EquilibriumPlayer(
        (stops - sizes)[spans],
        stops[spans],
        np.concatenate([play.first, *(table.values for table in play.tables)]),
        np.concatenate([np.ones(len(play)), *(np.cumsum(table.probs) for table in play.tables)]),
    )
