"""Long-run rates of devices that no hop reaches, and the reasons for which some have none."""

from __future__ import annotations

from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.clock import BASE_TICKS
from aptabm.scenario.distributions import Kind
from aptabm.scenario.resolved import EVICTIONS, LAST_SCAN, NOTHING
from aptabm.theory.batching import batches, distinct
from aptabm.theory.distributions.laws import TIE, Law, limits_allowed
from aptabm.theory.renewal.episodes import (
    Episode,
    blind,
    outwaited,
    outwaited_count,
    poisson,
    term_count,
    watched,
)
from aptabm.theory.renewal.resolution import is_between_ticks, is_blurred, is_too_heavy

MOST_TERMS = 5e7  # in the numerical integrals of one prediction: some ten seconds
_ROW_SIZE = 4  # what a device weighs in a batch, besides its terms
LARGEST_GROUP = 12  # linked devices, whose chain has 2ⁿ states
_RARE = 1e-12  # a chance


class Gap(IntEnum):
    """Why a device has no closed form."""

    NONE = 0
    STRATEGY, SCRIPT, CONTEST, SPLIT, HOPS, LARGE_GROUP, LOCKSTEP = range(1, 8)
    SIGHT, SURVIVAL, STUCK, EFFORT, RACE, TICKS, TAIL, OPERATIONS, FIELD = range(8, 17)


REASONS = {
    Gap.NONE: "",
    Gap.STRATEGY: "only scheduled, subjective and equilibrium players have a closed form",
    Gap.FIELD: "no closed form allows for one of its fields",
    Gap.SCRIPT: "the script changes it, or a device linked to it",
    Gap.CONTEST: "a Blotto contest has no scans or attacks",
    Gap.SPLIT: "a race has a closed form only while both splits of the CPUs stay fixed",
    Gap.HOPS: "hops have a closed form only with exponential scans and waits, instant attacks "
    "and no downtime",
    Gap.LARGE_GROUP: f"hops have a closed form only among at most {LARGEST_GROUP} linked devices",
    Gap.LOCKSTEP: "both players move in lockstep; give `phase: random` to one whose gaps are "
    "never 0",
    Gap.SIGHT: "no closed form covers these scans and waits when the attacker misses some scans; "
    "under `sees: evictions`, a wait that can outlast a scan needs fixed or exponential intervals",
    Gap.SURVIVAL: "an attack that can survive a scan has a closed form only with fixed or "
    "exponential intervals",
    Gap.STUCK: "scans or attacks can stop for good, so the result depends on the horizon",
    Gap.EFFORT: "its integrals would take too long, with tables this long or this many distinct "
    "devices",
    Gap.RACE: "a race has no closed form for `equilibrium` timing, or for `subjective` against "
    "a random interval",
    Gap.TICKS: "rounding its times to whole ticks can change the result",
    Gap.OPERATIONS: "scanners, responders, uneven calendars and scans of random length have none",
    Gap.TAIL: "its long run depends on draws that are too rare ever to happen",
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
    defender_random_phase: Flags
    attacker_random_phase: Flags
    deterring_odds: Floats  # in a race, the attacker stays away unless N/M exceeds this; or −∞

    def __len__(self) -> int:
        return len(self.sees)

    def take(self, rows: Ints) -> Play:
        return Play(*(getattr(self, column.name).take(rows) for column in fields(self)))

    def distinct(self, *others: Flags) -> tuple[Ints, Ints]:
        values = [*(getattr(self, column.name) for column in fields(self)), *others]
        return distinct(*(c for v in values for c in (v.columns if isinstance(v, Law) else [v])))

    @property
    def out_of_step(self) -> Flags:
        """A random phase is sure to part the players, which a share of a gap of 0 would not."""
        scans, launches = self.defender_random_phase, self.attacker_random_phase
        if not (scans | launches).any():
            return scans
        instant = 2 / BASE_TICKS + np.zeros(len(self))
        return (scans & (self.interval.below(instant)[0] == 0)) | (
            launches & (self.wait.below(instant)[0] == 0)
        )

    @property
    def ending(self) -> Floats:
        """The chance that a scan ends an unfinished attack, or 1 if there never is one."""
        return np.where(self.survives, self.early_detection, 1.0)

    @cached_property
    def is_flipit(self) -> Flags:
        """Launches ignore the scans, and their history matters."""
        return (self.sees == NOTHING) & ~self._is_memoryless

    @cached_property
    def spans_scans(self) -> Flags:
        """A wait runs on through scans, and its age matters."""
        spans = ((self.sees == EVICTIONS) | (self.sees == LAST_SCAN)) & ~self._is_memoryless
        if (evicted := spans & (self.sees == EVICTIONS)).any():
            wait = self.wait.take(evicted)
            # A scan wins a tie, so the launch that it ties with falls in the next cycle.
            longest = wait.longest(_RARE) * np.where(wait.continuous, 1, 1 + 2 * TIE)
            spans[evicted] = self.interval.take(evicted).below(longest)[0] > 100 * _RARE
        return spans

    @cached_property
    def survives(self) -> Flags:
        """An unfinished attack may outlast a scan."""
        return (self.early_detection < 1) & ~self.duration.always(0) & ~self.wait.always(np.inf)

    @cached_property
    def _is_memoryless(self) -> Flags:
        """Restarting the wait at every scan would change nothing."""
        exponential = (self.wait.kind == Kind.EXPONENTIAL.value) & (self.sees != LAST_SCAN)
        return exponential | self.wait.always(np.inf) | self.wait.always(0)


def long_run(play: Play, wanted: Flags, tick: float = 0.0) -> tuple[Rates, Ints]:
    """The rates and `Gap` of the `wanted` devices, each on its own. Equal ones are solved once."""
    firsts, index = play.distinct(wanted)
    rows, twin = firsts[wanted[firsts]], firsts[index]
    del firsts, index
    gaps, sizes = np.zeros(len(play), np.int8), np.empty(len(rows))
    for batch in batches(np.full(len(rows), _ROW_SIZE)):
        part = play.take(rows[batch])
        gaps[rows[batch]] = _gaps(part, tick)
        sizes[batch] = _term_count(part)
    sizes[gaps[rows] != 0] = 0
    gaps[rows[past_budget(sizes)]] = Gap.EFFORT
    rates = Rates.unknown(len(play))
    is_random = ~play.interval.fixed
    cases = [play.is_flipit, is_random & play.spans_scans, is_random & play.survives]
    method = np.select(cases, np.arange(1, 4, dtype=np.int8), np.int8(0))
    for number, episode in enumerate((_watched, _blind, _outwaited, _poisson)):
        chosen = (gaps[rows] == 0) & (method[rows] == number)
        places = rows[chosen]
        for batch in batches(sizes[chosen] + _ROW_SIZE):
            part = play.take(places[batch])
            rates.fill(places[batch], _rates(part, episode(part)))
    for column in (*rates, gaps):
        column[:] = column[twin]
    gaps[wanted & (gaps == 0) & np.isnan(rates.held)] = Gap.STUCK
    return rates, gaps


def past_budget(sizes: Floats) -> Ints:
    """The rows to leave out, the dearest first, so that the others have at most `MOST_TERMS`."""
    if sizes.sum() <= MOST_TERMS:
        return np.zeros(0, np.intp)
    cheapest = np.argsort(sizes, kind="stable")
    return cheapest[np.cumsum(sizes[cheapest]) > MOST_TERMS]


def _term_count(play: Play) -> Floats:
    folds = play.spans_scans & play.interval.fixed & play.wait.continuous
    terms = term_count(play.interval, play.wait, play.duration, play.ending, folds)
    if len(rows := np.flatnonzero(play.spans_scans & ~play.interval.fixed)):
        part = play.take(rows)
        terms[rows] = outwaited_count(part.interval, part.wait, part.duration, part.ending)
    return terms


def _gaps(play: Play, tick: float) -> Ints:
    interval, wait, duration = play.interval, play.wait, play.duration
    certain = (play.detection == 1) & ~play.survives
    follows_last = wait.fixed & certain & (wait.first >= interval.first * (1 - TIE))
    is_poisson, evicted = interval.kind == Kind.EXPONENTIAL.value, play.sees == EVICTIONS
    spans = np.where(evicted, interval.fixed | is_poisson, interval.fixed & follows_last)
    waits_on = play.is_flipit | play.spans_scans
    # A random phase can let one attack through where no later cycle would.
    slips = play.attacker_random_phase | (
        play.defender_random_phase & (waits_on | (evicted & (wait.reach > 0)))
    )
    undetected = slips & (play.detection == 0) & ~(wait.always(np.inf) | duration.always(np.inf))
    # A race rounds x/M up, and over several cycles that adds up to break a tie.
    can_tie = ~wait.continuous & (play.spans_scans | (play.survives & ~duration.continuous))
    gives_up = waits_on & ~evicted & (wait.mean == np.inf) & ~wait.continuous
    causes = {
        Gap.STUCK: ((interval.mean == np.inf) & ~interval.continuous) | gives_up | undetected,
        Gap.SIGHT: (play.is_flipit & ~(duration.always(0) & certain)) | (play.spans_scans & ~spans),
        Gap.LOCKSTEP: play.is_flipit & ~(interval.continuous | wait.continuous | play.out_of_step),
        Gap.SURVIVAL: play.survives & ~interval.fixed & ~is_poisson,
        Gap.TICKS: is_blurred(interval, wait, duration, play.sees >= LAST_SCAN, tick)
        | (can_tie & is_between_ticks(interval, tick)),
        Gap.TAIL: is_too_heavy(interval, np.True_)
        | is_too_heavy(wait, waits_on)
        | is_too_heavy(duration, play.ending == 0),
    }
    gaps = np.zeros(len(play), np.int8)
    for gap, applies in reversed(causes.items()):
        gaps[applies] = gap.value
    return gaps


def _blind(play: Play) -> Episode:
    return blind(play.interval, play.wait, play.duration)


def _outwaited(play: Play) -> Episode:
    return outwaited(play.interval, play.wait, play.duration, play.ending)


def _poisson(play: Play) -> Episode:
    return poisson(play.interval, play.wait, play.duration, play.early_detection)


def _watched(play: Play) -> Episode:
    # Timed from the scan before its last launch, a wait has already served one of its cycles.
    unseen = np.where(play.spans_scans, play.sees == LAST_SCAN, np.nan)
    return watched(play.interval, play.wait, play.duration, play.ending, unseen)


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
