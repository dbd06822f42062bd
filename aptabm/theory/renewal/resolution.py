"""Distributions at whose extremes a closed form no longer says what a run does."""

from __future__ import annotations

import numpy as np

from aptabm.arrays import Flags, Floats
from aptabm.theory.distributions.laws import Law, limits_allowed

ACCURACY = 1e-6
_SCALES = 10.0 ** np.arange(6)  # in ticks; rounding moves a longer time by about `ACCURACY` at most


def is_blurred(interval: Law, wait: Law, duration: Law, relaunches: Flags, tick: float) -> Flags:
    """Whether rounding continuous draws to ticks shows.

    A cycle of n ticks in which the launch or the breach falls is changed by about 1/n. Where the
    attacker `relaunches` without waiting for a scan, its launches are at least a tick apart.
    """
    blurred = (interval.continuous & (interval.mean < 1e3 * tick)) | (
        relaunches & (wait.mean < 1e3 * tick)
    )

    def short(law: Law, ticks: float) -> Floats:
        return law.below(np.full(len(law), ticks * tick))[0]

    rows = np.flatnonzero(short(interval, _SCALES[-1]) > ACCURACY)
    if len(rows):
        interval, wait, duration = interval.take(rows), wait.take(rows), duration.take(rows)
        for ticks in _SCALES:
            launch = short(wait, ticks) * np.where(wait.continuous, 1.0, short(duration, ticks))
            chance = short(interval, ticks) * launch * (wait.continuous | duration.continuous)
            blurred[rows] |= chance / ticks > ACCURACY
    return blurred


@limits_allowed
def is_between_ticks(law: Law, tick: float) -> Flags:
    """Whether a fixed time is no whole number of ticks."""
    ticks = law.first / tick
    return law.fixed & (np.abs(ticks - np.rint(ticks)) > 1e-15 * ticks)


@limits_allowed
def is_too_heavy(law: Law, mean_matters: Flags | np.bool_) -> Flags:
    """Whether draws with a chance under 1e-15 make up a visible part of the mean."""
    heavy = law.continuous & mean_matters
    if heavy.any():
        heavy &= ~(law.below(law.exceeded(1e-15))[1] >= law.mean * (1 - ACCURACY))
    return heavy
