"""The warm-up and horizon of a scenario that has none written, and so asks about the long run."""

import math
from typing import NamedTuple

import numpy as np

from aptabm.arrays import Floats
from aptabm.scenario.clock import TICK_LIMIT
from aptabm.scenario.distributions import Distributions
from aptabm.scenario.families import family_of
from aptabm.scenario.resolved import DEFAULT_GRID, EVERY_SCAN, LAST_SCAN, ResolvedScenario
from aptabm.scenario.sizing.episodes import episode_lengths
from aptabm.scenario.sizing.flipit import with_periods
from aptabm.scenario.sizing.timescales import TimeScales

# A *hold* lasts from a takeover to the scan that ends it. The *memory* is the time in which the
# effect of the start, or of one chance event, fades by a factor of about e.
_WARMUP = 10  # memories
_SPAN = 100  # holds, or Blotto rounds
_LEARNER_MEMORY = 500  # cycles
# Events in one replication. A small fleet gets no more than its timeline can keep.
_FEWEST_EVENTS, _MOST_EVENTS, _EVENTS_PER_LANE, _EVENTS_PER_DEVICE = 9e5, 5e6, 15_000, 400
_MOST_ROUNDS, _MOST_REPEATS = 2000, 30


class LongRun(NamedTuple):
    warmup: float
    horizon: float
    settling_time: float  # by which the start no longer shows; the warm-up may fall short of it


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def long_run(scenario: ResolvedScenario, warmup: float | None) -> LongRun:
    """A run that outlasts every time scale, as far as is affordable. `warmup` is as written."""
    fleet, blotto = scenario.fleet, scenario.blotto
    if blotto and blotto.mode == "contest":
        return LongRun(warmup or 0.0, (warmup or 0.0) + _SPAN * blotto.round, 0.0)
    intervals = fleet.scan_interval
    if not scenario.defender.traits.scheduled:
        intervals = with_periods(scenario, "defender", Distributions.fixed(fleet.max_interval))
    waits = with_periods(scenario, "attacker", fleet.attack_wait)
    scales = TimeScales.of(scenario, scan_interval=intervals, attack_wait=waits)
    takeover = _takeover_time(scenario, scales)
    can_fall = takeover < np.inf
    hold = np.where(can_fall & (scales.hold < np.inf), scales.hold, scales.cycle)
    longest_hold = max(float(hold.max()), blotto.round if blotto else 0)
    memory = max(_memory(scenario, scales, hold, takeover), longest_hold)
    memory = memory or scenario.day  # nothing happens, so any length will do

    scripted = scenario.script[-1].at if scenario.script else 0.0
    settling = _WARMUP * memory
    span = max(_SPAN * longest_hold, settling)
    affordable = _affordable(scenario, scales)
    affordable = max(affordable, min(20 * longest_hold, 20 * affordable))
    affordable = min(affordable, TICK_LIMIT / 8 / scenario.ticks_per_unit)
    if settling + span > affordable:
        settling = min(settling, affordable / 2)
        span = affordable - settling
    period = _common_period(scenario, *episode_lengths(scenario, intervals, waits), span)
    if warmup is None:
        warmup = _rounded_up(scripted + settling, period if period <= settling else 0)
    return LongRun(warmup, warmup + _rounded_up(span, period), scripted + _WARMUP / 2 * memory)


def _memory(
    scenario: ResolvedScenario, scales: TimeScales, hold: Floats, takeover: Floats
) -> float:
    """About the longest stretch that one chance event, or the start, can affect."""
    conditions, fleet = scenario.conditions, scenario.fleet
    wait = np.where(conditions.sees == EVERY_SCAN, 0.0, scales.most("attack_wait", "biased_mean"))
    attack = np.minimum(scales.most("attack_duration", "biased_mean"), scales.attempt)
    is_entered = scales.least("attack_wait", "shortest") < np.inf
    is_attacked = is_entered | (scenario.spreading & scenario.attacker.traits.aims)
    memory = hold + scales.restoring + np.where(is_attacked, wait + attack, 0)
    # Episodes of nearly equal length stay in step with the start for many repeats.
    variance = hold * (hold - 0.75 * scales.cycle)
    for time, field in (wait, "attack_wait"), (attack, "attack_duration"):
        variance += time * np.maximum(time - scales.most(field, "mean"), 0)
    memory *= np.minimum(np.fmax(memory**2 / variance / 20, 1), _MOST_REPEATS)
    # Where a takeover is for good, the long run begins only after the first.
    memory = np.where((scales.hold == np.inf) & (takeover < np.inf), takeover + memory, memory)
    if scenario.defender.traits.learns or scenario.attacker.traits.learns:
        memory = np.maximum(memory, _LEARNER_MEMORY * fleet.max_interval)
    if not scenario.spreading.any():
        return float(memory.max())

    # Each takeover leads to `offspring` more. From about 1, an outbreak need not end.
    source, _, rate = scenario.spreading_links.arcs()
    group = scenario.spreading_links.groups(len(fleet))
    offspring, slowest_link = np.zeros((2, group.max() + 1))
    np.maximum.at(offspring, group, np.bincount(source, rate * scales.hold[source], len(fleet)))
    np.maximum.at(slowest_link, group[source], 1 / rate)
    first_entry = np.nan_to_num(1 / np.bincount(group, 1 / _entry_time(scenario, scales)), posinf=0)
    outbreak = np.where(offspring < 1, 0, first_entry + slowest_link)
    generations = 1 / np.maximum(1 - offspring, 0.1)
    if scenario.attacker.traits.aims:  # it may march all the way, one attack after another
        steps = scenario.spreading_links.steps_from(is_entered)
        march = np.nan_to_num(steps * attack[scenario.spreading].mean(), posinf=0)
        memory += march / (_WARMUP / 2)  # which is over once, and need not fade
    return float((memory + hold * (generations[group] - 1) + outbreak[group]).max())


def _takeover_time(scenario: ResolvedScenario, scales: TimeScales) -> Floats:
    """Roughly how long a safe device stays so. It is 0 where that is up to others."""
    time = _entry_time(scenario, scales)
    time[scenario.spreading & (time == np.inf)] = 0.0
    for step in scenario.script:
        if step.do == "breach" or "attack_duration" in step.set:
            time[step.devices] = 0.0
    return time


def _entry_time(scenario: ResolvedScenario, scales: TimeScales) -> Floats:
    """Roughly how long attacks from outside take to succeed; infinite if they cannot."""
    durations, attempt = scenario.fleet.attack_duration, scales.attempt
    chance = (durations.shortest < attempt).astype(float)
    for kind in durations.kinds:
        if family := family_of(kind, durations.tables):
            rows = durations.kind == kind
            chance[rows] = family.below(
                durations.first[rows], durations.second[rows], attempt[rows]
            )[0]
    one_try = scales.most("attack_wait", "biased_mean") + scales.cycle
    one_try += np.minimum(durations.biased_mean, attempt)
    is_attacked = (chance > 0) & (scales.least("attack_wait", "shortest") < np.inf)
    return np.where(is_attacked, one_try / chance, np.inf)


def _affordable(scenario: ResolvedScenario, scales: TimeScales) -> float:
    """The longest run within the budget of events."""
    devices, blotto, links = len(scenario.fleet), scenario.blotto, scenario.spreading_links
    tick = 1 / scenario.ticks_per_unit
    scans = 1 / np.maximum(scales.least("scan_interval", "mean"), tick)
    if not scenario.defender.traits.scheduled:
        scans *= scenario.defender.grid or DEFAULT_GRID
    launches = 1 / np.maximum(scales.least("attack_wait", "mean"), tick)
    pace = (3 * scans + np.where(scenario.conditions.sees >= LAST_SCAN, launches, 0)).sum()
    if blotto:
        pace += 3 * blotto.defender.cpus * scans.max()
    most = max(_MOST_EVENTS, _EVENTS_PER_DEVICE * devices)
    lengths = [
        min(max(_EVENTS_PER_LANE * devices, _FEWEST_EVENTS), most) / pace,
        most / (links.hop_rate.sum() * (1 if links.directed else 2)),
        _MOST_ROUNDS * blotto.round if blotto else math.inf,
    ]
    return float(min(lengths))


def _common_period(
    scenario: ResolvedScenario, cycle: Floats, episode: Floats, span: float
) -> float:
    """A length that holds whole episodes of the main devices, so that none is cut short."""
    periods = np.where(np.isnan(episode), cycle, episode)
    lengths, counts = np.unique(periods[periods < np.inf], return_counts=True)
    ticks = 0
    for length in lengths[np.argsort(-lengths * counts, kind="stable")[:20]].tolist():
        common = math.lcm(ticks or 1, scenario.ticks(length) or 1)
        ticks = common if common <= span * scenario.ticks_per_unit else ticks
    return ticks / scenario.ticks_per_unit


def _rounded_up(time: float, period: float) -> float:
    return math.ceil(time / period * (1 - 1e-7)) * period if period else time
