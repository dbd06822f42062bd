"""`subjective`: the prospect-theory attacker of Xiao et al., equations (8) and (39).

It plays its best reply to what the defender last did. The replies are worked out beforehand.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.scenario.distributions import Distributions, Kind
from aptabm.strategies.timing.context import MAX_TABLE_BYTES, Prepared, TimingContext


class Subjective(NamedTuple):
    """Faces plain intervals, or a distribution that only a script can change."""

    deterring: Floats  # by profile: the longest interval that is not worth attacking
    # By profile, the reply to its distribution and to the previous profile's; NaN if fixed.
    replies: Floats
    known: Ints  # by slot: the profile at the last scan

    def next_wait(self, seen: Any, draws: Any) -> float:
        is_news = 0 <= self.known[seen.slot] != seen.profile
        self.known[seen.slot] = seen.profile
        reply = self.replies[seen.profile, int(is_news)]
        if not math.isnan(reply):
            return reply
        # Only the ratio of the interval to the duration matters, and CPUs shorten each.
        interval = (
            seen.interval * seen.cpus / seen.opponent_cpus if seen.opponent_cpus else math.inf
        )
        return 0.0 if seen.cpus and interval > self.deterring[seen.profile] else math.inf


class SubjectiveToMixtures(NamedTuple):
    """Faces a learner that chooses among distributions."""

    game: Ints  # by profile
    replies: Floats  # by game and distribution
    revealed: Ints  # by slot: the distribution that the defender last played

    def next_wait(self, seen: Any, draws: Any) -> float:
        return self.replies[self.game[seen.profile], self.revealed[seen.slot]]


def prepare_attacker(context: TimingContext, defender: Prepared) -> Prepared:
    from aptabm.theory.game.replies import deterring_intervals, subjective_waits

    is_random = defender.schedule and (defender.schedule().kind != Kind.FIXED).any()
    if is_random or defender.mixtures is not None:
        context.refuse_race("attacker", "against random intervals, `subjective`")
    if defender.mixtures is not None:
        return _prepare_for_mixtures(context, defender.mixtures)
    fleet, previous, *_ = context.profiles
    attacker = context.scenario.attacker
    deterring = deterring_intervals(fleet, attacker)
    replies = np.full((len(fleet), 2), np.nan)
    if defender.schedule:
        schedule = defender.schedule()
        for column, intervals in enumerate((schedule, schedule.take(previous))):
            needed = intervals.kind != Kind.FIXED
            if column:
                needed &= previous != np.arange(len(fleet))
            if len(rows := np.flatnonzero(needed)):
                waits = subjective_waits(fleet.take(rows), attacker, intervals.take(rows))
                replies[rows, column] = waits
    prepared = Prepared(lambda count, _: Subjective(deterring, replies, np.full(count, -1)))
    if not defender.schedule or context.scenario.blotto:
        return prepared
    to_fixed = np.where(schedule.first > deterring, 0.0, np.inf)
    played = Distributions.fixed(np.where(np.isnan(replies[:, 0]), to_fixed, replies[:, 0]))
    return prepared._replace(schedule=lambda: played)


def _prepare_for_mixtures(context: TimingContext, mixtures: Floats) -> Prepared:
    from aptabm.theory.game.replies import subjective_waits_to_mixtures
    from aptabm.theory.game.timing import distinct_games, scan_levels

    scenario = context.scenario
    games, game_of = distinct_games(context.profiles.fleet, scenario.defender, scenario.attacker)
    if (size := 8 * len(games) * len(mixtures)) > MAX_TABLE_BYTES:
        raise context.too_large("mixing", "the attacker's replies", size)
    shares = scan_levels(1.0, mixtures.shape[1])
    replies = np.array(
        [subjective_waits_to_mixtures(game, shares * game.max_interval, mixtures) for game in games]
    )
    game_of = game_of.astype(np.int64)
    return Prepared(lambda _, rival: SubjectiveToMixtures(game_of, replies, rival.actions.revealed))
