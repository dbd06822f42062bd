"""The long-run share of time for which an asset is held: FlipThem (Laszka et al. 2014)."""

from functools import cache, reduce

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.resolved import EVICTIONS
from aptabm.scenario.scenario import Scenario
from aptabm.theory.renewal.chains import chain_states
from aptabm.theory.renewal.play import Play

_MOST_MEMBERS = 5000


def asset_shares(
    scenario: Scenario, play: Play, held: Floats, group: Ints, spreads: Flags
) -> Floats:
    """NaN unless an asset's devices are independent and out of step, or share a solved chain."""
    states = cache(
        lambda number: chain_states(play, scenario.links, np.flatnonzero(group == number))
    )
    in_step = ~_is_out_of_step(play) & (held > 0) & (held < 1)
    shares = np.full(len(scenario.assets), np.nan)
    is_unscanned = play.interval.always(np.inf)
    for place, asset in enumerate(scenario.assets):
        rows = asset.devices
        is_related = len(rows) > 1 and (in_step[rows].sum() > 1 or is_unscanned[rows].any())
        if is_related or np.isnan(held[rows]).any() or len(rows) > _MOST_MEMBERS:
            continue
        # The chances of holding 0, 1, 2, … devices of each part that is independent of the rest.
        parts = [np.array([1 - share, share]) for share in held[rows[~spreads[rows]]]]
        for number in np.unique(group[rows[spreads[rows]]]).tolist():
            chances, is_held = states(number)
            is_member = np.isin(np.flatnonzero(group == number), rows)
            parts.append(np.bincount(is_held[:, is_member].sum(axis=1), chances))
        shares[place] = reduce(np.convolve, parts)[asset.needs :].sum()
    return shares


def _is_out_of_step(play: Play) -> Flags:
    """Whether being held at a moment says nothing of the clock, once the start is forgotten."""
    # A random phase spreads a fixed interval over one cycle, so the game must repeat each cycle.
    repeats = ~(play.spans_scans | play.survives | play.has_downtime)
    scans = play.interval.continuous | (play.defender_random_phase & play.interval.fixed & repeats)
    return scans & ((play.sees <= EVICTIONS) | play.wait.continuous | play.attacker_random_phase)
