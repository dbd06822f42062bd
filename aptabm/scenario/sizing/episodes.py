"""The stretch after which a device that keeps to the clock begins all over again."""

import numpy as np

from aptabm.arrays import Flags, Floats
from aptabm.scenario.distributions import Distributions, Kind
from aptabm.scenario.resolved import EVICTIONS, ResolvedScenario

_NEARLY_ALL = 3  # times its `biased_mean`, within which an unbounded duration nearly always ends


@np.errstate(divide="ignore", invalid="ignore")
def episode_lengths(
    scenario: ResolvedScenario, intervals: Distributions, waits: Distributions
) -> tuple[Floats, Floats]:
    """Each device's scan cycle, and its episode. Either is NaN where its length is not fixed.

    An episode is a cycle, unless a fixed wait spans several or every attack ends in a restore.
    """
    fleet = scenario.fleet
    is_regular = _is_fixed(intervals) & (intervals.first < np.inf)
    online = np.where(is_regular, intervals.first + fleet.scan_duration.mean, np.nan)
    cycle = online + fleet.scan_downtime

    wait, attack, sees = waits.first, fleet.attack_duration, scenario.conditions.sees
    is_attacked = fleet.is_entry & (waits.shortest < np.where(sees < EVICTIONS, online, np.inf))
    longest = np.minimum(attack.longest, _NEARLY_ALL * attack.biased_mean)
    longest = np.where(attack.mean < np.inf, longest, np.inf)
    # The first scan after the launch ends the episode, or the first after the breach.
    is_blind = fleet.early_detection == 0
    scans = np.floor((wait + np.where(is_blind, attack.shortest, 0)) / online + 1e-9) + 1
    left = (scans - 1e-9) * online - wait
    succeeds, fails = longest < left, attack.shortest >= left
    is_certain = _is_fixed(waits) & (sees <= EVICTIONS) & (fleet.detection == 1) & (scans < np.inf)
    is_certain &= succeeds | (fails & (fleet.early_detection == 1))
    restore = np.where(_is_fixed(fleet.restore_downtime), fleet.restore_downtime.first, np.nan)
    certain = scans * cycle + np.where(succeeds, restore, 0.0)

    uncertain = np.where(is_attacked & (restore != 0), np.nan, cycle)
    episode = np.where(is_attacked & is_certain, certain, uncertain)
    episode = np.where(_is_fixed(fleet.scan_duration), episode, np.nan)
    week = 7 * scenario.day
    return np.where(fleet.scan_at, week, cycle), np.where(fleet.scan_at, week, episode)


def _is_fixed(times: Distributions) -> Flags:
    return times.kind == Kind.FIXED.value
