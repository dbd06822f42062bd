"""Long-run rates of devices that no hop reaches, and the reasons for which some have none."""

from __future__ import annotations

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import NamedTuple, get_args

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.distributions import Kind
from aptabm.scenario.parts import Sight
from aptabm.theory.batching import batches, distinct
from aptabm.theory.episodes import Episode, blind, poisson, watched
from aptabm.theory.laws import TIE, Law, limits_allowed
from aptabm.theory.quadrature import pair_count

EVERY_SCAN, EVICTIONS, LAST_SCAN, NOTHING = range(len(get_args(Sight)))
MOST_TERMS = 5e7  # in the numerical integrals of one prediction: some ten seconds
LARGEST_GROUP = 12  # linked devices, whose chain has 2ⁿ states


class Gap(IntEnum):
    """Why a device has no closed form."""

    NONE = 0
    STRATEGY, SCRIPT, CONTEST, SPLIT, HOPS, LARGE_GROUP, LOCKSTEP = range(1, 8)
    SIGHT, SURVIVAL, STUCK, EFFORT = range(8, 12)


REASONS = {
    Gap.NONE: "",
    Gap.STRATEGY: "only scheduled, subjective and equilibrium players have a closed form",
    Gap.SCRIPT: "the script changes it, or a device linked to it",
    Gap.CONTEST: "a Blotto contest has no scans or attacks",
    Gap.SPLIT: "a race has a closed form only while both splits of the CPUs stay fixed",
    Gap.HOPS: "hops have a closed form only with exponential scans and waits, instant attacks "
    "and no downtime",
    Gap.LARGE_GROUP: f"hops have a closed form only among at most {LARGEST_GROUP} linked devices",
    Gap.LOCKSTEP: "both players move in lockstep; give one of them `phase: random`",
    Gap.SIGHT: "no closed form covers these scans and waits when the attacker misses some scans",
    Gap.SURVIVAL: "an attack that can survive a scan has a closed form only with fixed or "
    "exponential intervals",
    Gap.STUCK: "scans or attacks can stop for good, so the result depends on the horizon",
    Gap.EFFORT: "its integrals would take too long in a fleet with this many distinct devices",
}


class Rates(NamedTuple):
    """Long-run behaviour per device; NaN where it is not known."""

    held: Floats  # share of time
    offline: Floats
    scans: Floats  # per time unit
    launches: Floats
    takeovers: Floats
    loss: Floats  # mean share of a cycle held

    @classmethod
    def unknown(cls, count: int) -> Rates:
        return cls(*np.full((len(cls._fields), count), np.nan))

    def fill(self, rows: Ints | Flags, other: Rates) -> None:
        for column, values in zip(self, other, strict=True):
            column[rows] = values


@dataclass(frozen=True, eq=False)
class Play:
    """What both players do on each device, once strategies and CPUs are taken into account."""

    interval: Law
    wait: Law
    duration: Law
    detection: Floats
    early_detection: Floats
    scan_downtime: Floats
    restore_downtime: Floats
    sees: Ints
    out_of_step: Flags  # either player has a random phase

    def __len__(self) -> int:
        return len(self.sees)

    def take(self, rows: Ints) -> Play:
        return Play(*(getattr(self, column.name).take(rows) for column in fields(self)))

    def distinct(self) -> tuple[Ints, Ints]:
        values = [getattr(self, column.name) for column in fields(self)]
        return distinct(*(c for v in values for c in (v.columns if isinstance(v, Law) else [v])))

    @property
    def is_flipit(self) -> Flags:
        """Launches ignore the scans, and their history matters."""
        return (self.sees == NOTHING) & ~self._is_memoryless

    @property
    def spans_scans(self) -> Flags:
        """A wait runs on through scans, and its age matters."""
        return ((self.sees == EVICTIONS) | (self.sees == LAST_SCAN)) & ~self._is_memoryless

    @property
    def survives(self) -> Flags:
        """An unfinished attack may outlast a scan."""
        return (self.early_detection < 1) & ~self.duration.always(0) & ~self.wait.always(np.inf)

    @property
    def _is_memoryless(self) -> Flags:
        """Restarting the wait at every scan would change nothing."""
        exponential = (self.wait.kind == Kind.EXPONENTIAL.value) & (self.sees != LAST_SCAN)
        return exponential | self.wait.always(np.inf) | self.wait.always(0)


def long_run(play: Play) -> tuple[Rates, Ints]:
    """The rates of devices that stand alone, and the `Gap` of each. Equal ones are solved once."""
    rows, index = play.distinct()
    if len(rows) < len(play):
        rates, gaps = long_run(play.take(rows))
        return Rates(*(column[index] for column in rates)), gaps[index]
    gaps, rates = _gaps(play), Rates.unknown(len(play))
    sizes = np.where(gaps == Gap.NONE, pair_count(play.interval, play.wait, play.duration), 0)
    if sizes.sum() > MOST_TERMS:
        cheapest = np.argsort(sizes, kind="stable")
        gaps[cheapest[np.cumsum(sizes[cheapest]) > MOST_TERMS]] = Gap.EFFORT
    method = np.select([play.is_flipit, play.survives & ~play.interval.fixed], [1, 2])
    for number, episode in enumerate((_watched, _blind, _poisson)):
        rows = np.flatnonzero((gaps == Gap.NONE) & (method == number))
        for batch in batches(sizes[rows]):
            part = play.take(rows[batch])
            rates.fill(rows[batch], _rates(part, episode(part)))
    gaps[(gaps == Gap.NONE) & np.isnan(rates.held)] = Gap.STUCK
    return rates, gaps


def _gaps(play: Play) -> Ints:
    interval, wait, instant = play.interval, play.wait, play.duration.always(0)
    certain = (play.detection == 1) & ~play.survives
    follows_last = wait.fixed & certain & (wait.first >= interval.first * (1 - TIE))
    spans = interval.fixed & np.where(play.sees == LAST_SCAN, follows_last, ~wait.continuous)
    waits_on = play.is_flipit | play.spans_scans
    causes = {
        Gap.STUCK: (interval.mean == np.inf) | (waits_on & (wait.mean == np.inf)),
        Gap.SIGHT: (play.is_flipit & ~(instant & certain)) | (play.spans_scans & ~spans),
        Gap.LOCKSTEP: play.is_flipit & ~(interval.continuous | wait.continuous | play.out_of_step),
        Gap.SURVIVAL: play.survives & ~interval.fixed & (interval.kind != Kind.EXPONENTIAL.value),
    }
    return np.select(list(causes.values()), [np.int8(gap) for gap in causes], np.int8(Gap.NONE))


def _blind(play: Play) -> Episode:
    return blind(play.interval, play.wait, play.duration)


def _poisson(play: Play) -> Episode:
    return poisson(play.interval, play.wait, play.duration, play.early_detection)


def _watched(play: Play) -> Episode:
    # Timed from the scan before its last launch, a wait has already served one of its cycles.
    unseen = np.where(play.spans_scans, play.sees == LAST_SCAN, np.nan)
    ending = np.where(play.survives, play.early_detection, 1.0)
    return watched(play.interval, play.wait, play.duration, ending, unseen)


@limits_allowed
def _rates(play: Play, episode: Episode) -> Rates:
    """Each breach adds (1 − d)/d cycles that are lost whole, and one restore."""
    interval, breaches = play.interval.mean, episode.breaches
    missed = np.where(breaches > 0, breaches * (1 - play.detection) / play.detection, 0.0)
    cycles = episode.cycles + missed
    offline = cycles * play.scan_downtime + breaches * play.restore_downtime
    length = cycles * interval + offline
    length[length == np.inf] = np.nan
    launches = np.where(play.sees == NOTHING, cycles * interval / play.wait.mean, episode.launches)
    totals = episode.held + missed * interval, offline, cycles, launches, breaches
    loss = np.where(np.isnan(length), np.nan, (episode.loss + missed) / cycles)
    return Rates._make([*(total / length for total in totals), loss])
