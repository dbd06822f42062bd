"""Long-run rates of devices that no hop reaches."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.resolved import NOTHING
from aptabm.theory.batching import batches
from aptabm.theory.distributions.laws import Law, limits_allowed
from aptabm.theory.renewal import episodes
from aptabm.theory.renewal.episodes import Episode, Timing
from aptabm.theory.renewal.obstacles import Obstacle, device_obstacles
from aptabm.theory.renewal.play import Play

MOST_TERMS = 5e7  # in the numerical integrals of one prediction: some ten seconds
_ROW_SIZE = 4  # what a device weighs in a batch, besides its terms


class Rates(NamedTuple):
    """Long-run behaviour per device; NaN where it is not known."""

    held: Floats  # share of time
    offline: Floats
    scans: Floats  # per time unit
    launches: Floats
    takeovers: Floats
    loss: Floats  # mean share of a cycle held

    def fill(self, rows: Ints | Flags, other: "Rates") -> None:
        for column, values in zip(self, other, strict=True):
            column[rows] = values


def long_run(play: Play, wanted: Flags, tick: float = 0.0) -> tuple[Rates, Ints]:
    """The rates and `Obstacle` of the `wanted` devices, each on its own."""

    def solve(play: Play) -> tuple[Floats, Ints]:
        obstacles, terms = device_obstacles(play, tick), episodes.term_count(play.timing)
        obstacles[_past_budget(np.where(obstacles, 0, terms))] = Obstacle.EFFORT.value
        # Each later case overrides those before it. -1 is for the devices that have no form.
        forms = episodes.watched, episodes.poisson, episodes.outwaited, episodes.blind
        form = np.where(play.interval.fixed, 0, np.where(play.spans_scans, 2, play.survives))
        form[play.is_flipit], form[obstacles > 0] = 3, -1
        found = np.full((len(Episode._fields), len(play)), np.nan)
        for number in set(form.tolist()) - {-1}:
            rows = np.flatnonzero(form == number)
            for batch in batches(terms[rows] + _ROW_SIZE):
                part = play.timing if len(batch) == len(play) else play.timing.take(rows[batch])
                found[:, rows[batch]] = forms[number](part)
        rates = _rates(play, Episode(*found))
        obstacles[(obstacles == 0) & np.isnan(rates[0])] = Obstacle.STUCK.value
        return rates, obstacles

    return _once_each(play, wanted, solve)


def unscanned_run(play: Play, wanted: Flags, warmup: float, horizon: float) -> tuple[Rates, Ints]:
    """The same for devices with one attack and no scan. They have no long run, only a horizon."""

    def solve(play: Play) -> tuple[Floats, Ints]:
        terms = episodes.term_count(Timing.of(play.interval, play.wait, play.duration))
        is_left_out, totals = _past_budget(2 * terms), np.zeros((3, len(play)))
        rows = np.flatnonzero(~is_left_out)
        for batch in batches(terms[rows] + _ROW_SIZE):
            part = rows[batch]
            for end, sign in (horizon, 1), (warmup, -1):
                until = Law.certain(np.full(len(part), end))
                timing = Timing.of(until, play.wait.take(part), play.duration.take(part))
                episode = episodes.watched(timing)
                totals[:, part] += sign * np.array(
                    [episode.held, episode.launches, episode.breaches]
                )
        held, launches, breaches = np.where(is_left_out, np.nan, totals) / (horizon - warmup)
        rates = np.array([held, held * 0, held * 0, launches, breaches, held])
        return rates, is_left_out * Obstacle.EFFORT.value

    return _once_each(play, wanted, solve)


def _once_each(
    play: Play, wanted: Flags, solve: Callable[[Play], tuple[Floats, Ints]]
) -> tuple[Rates, Ints]:
    """Solve one device of each kind that is wanted, and give its answer to the others."""
    firsts, kind = play.distinct(wanted) if wanted.any() else (np.zeros(1, int), wanted * 0)
    rates = np.full((len(Rates._fields), len(firsts)), np.nan)
    obstacles, is_solved = np.zeros(len(firsts), np.int8), wanted[firsts]
    if len(rows := firsts[is_solved]):
        part = play if len(rows) == len(play) else play.take(rows)
        rates[:, is_solved], obstacles[is_solved] = solve(part)
    return Rates(*rates.take(kind, axis=1)), obstacles[kind]


def _past_budget(terms: Floats) -> Flags:
    """The rows to leave out, the dearest first, so that the others have at most `MOST_TERMS`."""
    is_left_out = np.zeros(len(terms), bool)
    if terms.sum() > MOST_TERMS:
        cheapest = np.argsort(terms, kind="stable")
        is_left_out[cheapest] = np.cumsum(terms[cheapest]) > MOST_TERMS
    return is_left_out


@limits_allowed
def _rates(play: Play, episode: Episode) -> Floats:
    """The columns of `Rates`. Each breach adds one restore, and (1 − d)/d cycles lost whole."""
    interval, breaches = play.interval.mean, episode.breaches
    missed = np.where(breaches > 0, breaches * (1 - play.detection) / play.detection, 0.0)
    cycles = episode.cycles + missed
    offline = cycles * play.scan_downtime + breaches * play.restore_downtime
    length = cycles * interval + offline
    length[length == np.inf] = np.nan
    launches = np.where(play.sees == NOTHING, cycles * interval / play.wait.mean, episode.launches)
    held, loss = episode.held + missed * interval, episode.loss + missed
    rates = np.array([held, offline, cycles, launches, breaches, loss]) / length
    rates[-1] = np.where(np.isnan(length), np.nan, loss / cycles)
    return rates
