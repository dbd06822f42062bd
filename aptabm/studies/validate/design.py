"""Designs the simulations that test closed forms: which devices, for how long, how many times.

Closed forms are long-run values, and a run has a start and an end. Each device has a *memory*,
about the longest stretch that one chance event can affect. Starting, stopping or missing a rare
event then moves a share by no more than a few memories over the length of the run.
"""

import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.clock import TICK_LIMIT
from aptabm.scenario.resolved import Conditions
from aptabm.scenario.scenario import Scenario
from aptabm.theory.distributions.laws import Law, limits_allowed
from aptabm.theory.predict import Prediction
from aptabm.theory.renewal.obstacles import Obstacle

EVENTS = 3e8  # aimed at with `effort` 1
_OVERRUN = 5  # times as many are spent before any device is left out
_SETUP_EVENTS, _ROUND_EVENTS = 100, 2e5  # what starting a device, or a Mesa model, costs
_WARMUP, _EDGE = 20, 2  # memories


class _Style(NamedTuple):
    """Replications and their length in memories: what is aimed at, and the least worth running."""

    replications: int
    length: int
    fewest: int
    shortest: int


_MIXING, _SLOW, _STATIONARY, _UNSCANNED = range(4)
_STYLES = (
    _Style(40, 10_000, 16, 300),
    _Style(10_000, 1_000, 200, 200),  # one run never forgets its phases, so it takes many
    _Style(100_000, 10, 500, 10),  # as above, but in its long-run state from the start
    _Style(100_000, 0, 500, 0),  # exact for the scenario's own horizon
)


@dataclass(frozen=True, eq=False)
class CheckRun:
    """One simulation, of some of the scenario's devices."""

    rows: Ints  # the devices to check
    simulated: Ints  # the devices in `scenario`, as rows of the original
    scenario: Scenario
    edge: Floats  # per device checked, how far a share may be off for reasons other than noise


def design(scenario: Scenario, prediction: Prediction, effort: float) -> list[CheckRun]:
    """Runs for as many devices with a closed form as the effort allows, like ones together."""
    memory, style = _memory(prediction), _style(scenario, prediction)
    pace, budget = _pace(scenario, prediction), EVENTS * effort
    # Linked devices are simulated together, at the pace of the one that forgets most slowly.
    slowest = np.zeros(len(memory))
    np.maximum.at(slowest, prediction.group, np.nan_to_num(memory, posinf=1e100))
    memory = slowest[prediction.group]
    style[scenario.conditions.linked & (style != _UNSCANNED)] = _MIXING
    replications, length, fewest, shortest = np.array(_STYLES, float)[style].T
    least = fewest * ((shortest + _WARMUP) * memory * pace + _SETUP_EVENTS)
    fits = (shortest + _WARMUP) * memory * scenario.ticks_per_unit < TICK_LIMIT / 4
    known = (prediction.obstacles == Obstacle.NONE) & fits
    chosen = _affordable(prediction, known, least, _OVERRUN * budget)

    bucket = np.floor(np.log2(np.maximum(memory, 1e-300))) * len(_STYLES) + style
    parts = [np.flatnonzero(chosen & (bucket == each)) for each in np.unique(bucket[chosen])]
    wanted = replications * (length * memory * pace + _SETUP_EVENTS)
    runs = []
    for rows in parts:
        # A race shares its CPUs among all the devices, so none can be left out.
        simulated = np.arange(len(memory)) if scenario.blotto else rows
        share = budget * (0.5 / len(parts) + 0.5 * wanted[rows].sum() / wanted[chosen].sum())
        own_style, own_pace = _STYLES[style[rows[0]]], pace[simulated]
        excerpt = _excerpt(scenario, simulated, own_style, memory[rows].max(), own_pace, share)
        edge = _EDGE * memory[rows] / (excerpt.horizon - excerpt.warmup)
        if style[rows[0]] >= _STATIONARY:
            edge = np.full(len(rows), 10 / excerpt.replications)
        edge += 4 * pace[rows] / scenario.ticks_per_unit + 1e-8
        runs.append(CheckRun(rows, simulated, excerpt, edge))
    return runs


def design_for_assets(
    scenario: Scenario, prediction: Prediction, runs: list[CheckRun], effort: float
) -> list[CheckRun]:
    """One more run, of the assets that have a closed form and whose devices are being checked."""
    is_checked = np.zeros(len(scenario.fleet), bool)
    for run in runs:
        is_checked[run.rows] = True
    is_checked &= ~prediction.play.interval.always(np.inf)  # which has no long run
    assets = [
        asset
        for asset in scenario.assets
        if prediction.fleet[f"{asset.id}.time_held"] is not None and is_checked[asset.devices].all()
    ]
    if not assets:
        return []
    groups = prediction.group[np.concatenate([asset.devices for asset in assets])]
    rows = np.flatnonzero(np.isin(prediction.group, groups) | bool(scenario.blotto))
    memory, pace = np.nanmax(_memory(prediction)[rows]), _pace(scenario, prediction)[rows]
    # Fixed intervals keep their phases for a whole run, so it takes many runs.
    style = _STYLES[_MIXING if prediction.play.interval.continuous[rows].all() else _SLOW]
    excerpt = _excerpt(scenario, rows, style, memory, pace, EVENTS * effort / 2)
    moved = (replace(asset, devices=rows.searchsorted(asset.devices)) for asset in assets)
    vars(excerpt)["assets"] = tuple(moved)
    edge = _EDGE * memory / (excerpt.horizon - excerpt.warmup)
    return [CheckRun(rows[:0], rows, excerpt, np.full(len(assets), edge))]


def _pace(scenario: Scenario, prediction: Prediction) -> Floats:
    """Each device's events per time unit."""
    rates, (source, _, hop_rate) = prediction.rates, scenario.links.arcs()
    pace = rates.scans + rates.launches + rates.takeovers
    return np.nan_to_num(pace + rates.held * np.bincount(source, hop_rate, len(pace)))


def _size(
    scenario: Scenario, style: _Style, memory: float, pace: Floats, events: float
) -> tuple[float, float, int]:
    """The warm-up, the length after it and the replications that cost about `events`."""
    setup = _SETUP_EVENTS * len(pace) + (_ROUND_EVENTS if scenario.blotto else 0)
    replications = max(style.replications, scenario.replications)
    if style.length:
        affordable = events / style.replications / (memory * pace.sum())
        length = np.clip(affordable, style.shortest, style.length * max(events / EVENTS, 1))
        span = min(length * memory, TICK_LIMIT / 2 / scenario.ticks_per_unit)
        warmup = _WARMUP * memory
    else:
        warmup, span = scenario.warmup, scenario.horizon - scenario.warmup
    cost = (warmup + span) * pace.sum() + setup
    return float(warmup), float(span), int(np.clip(events / cost, style.fewest, replications))


@limits_allowed
def _memory(prediction: Prediction) -> Floats:
    """A long cycle, times the scans that an attack and its breach outlast, plus the waiting."""
    play = prediction.play
    interval, wait = play.interval.reach, play.wait.reach
    cycle = interval + play.scan_downtime
    waiting = np.where(play.is_flipit | play.spans_scans, wait / play.interval.mean, 0)
    surviving = np.minimum(1 / play.early_detection - 1, play.duration.reach / interval)
    surviving = np.where(play.duration.mean < np.inf, surviving, 1 / play.early_detection - 1)
    missed = np.where(prediction.rates.held > 0, 2 / play.detection - 2, 0)
    cycles = 1 + np.where(play.is_attacked, 2 * surviving + missed, 0)
    memory = cycle * cycles + play.restore_downtime
    memory += waiting * (play.interval.mean + play.scan_downtime)
    drift = _drift_time(play.interval, play.wait)
    memory += np.where(play.is_flipit & ~play.out_of_step, drift, 0)
    return np.where(play.interval.always(np.inf), 0.0, np.fmax(memory, prediction.mixing_time))


@limits_allowed
def _drift_time(interval: Law, wait: Law) -> Floats:
    """Roughly how long two renewal processes take to drift a whole gap apart."""
    spread = np.zeros(len(wait))
    for law in interval, wait:
        chances = np.tile([0.16, 0.84], (len(law), 1))
        deviation = np.diff(law.quantile(chances, 1 - chances))[:, 0] / 2
        spread += np.nan_to_num(deviation**2 / law.mean)
    return np.minimum(interval.mean, wait.mean) ** 2 / spread / 10


def _style(scenario: Scenario, prediction: Prediction) -> Ints:
    """Each device's place in `_STYLES`."""
    play, conditions = prediction.play, scenario.conditions
    drifts = _drift_time(play.interval, play.wait) < 10 * (play.interval.reach + play.wait.reach)
    slow = play.is_flipit & play.out_of_step & ~drifts
    periodic = play.interval.fixed & play.wait.fixed
    periodic &= conditions.defender_random_phase & conditions.attacker_random_phase
    periodic &= ~play.has_downtime
    cases = [play.interval.always(np.inf), slow & periodic, slow]
    return np.select(cases, [_UNSCANNED, _STATIONARY, _SLOW], _MIXING)


def _affordable(prediction: Prediction, known: Flags, cost: Floats, events: float) -> Flags:
    """Whole groups within the budget: the cheapest first, but one of each kind before copies."""
    group = prediction.group
    group_cost = np.bincount(group, np.where(known, cost, np.inf))
    is_copy = np.ones(len(group_cost), bool)
    is_copy[group[prediction.play.distinct()[0]]] = False
    order = np.lexsort((group_cost, is_copy, group_cost > events))
    chosen = np.zeros(len(group_cost), bool)
    chosen[order] = np.cumsum(group_cost[order]) <= events
    return chosen[group]


def _excerpt(
    scenario: Scenario, rows: Ints, style: _Style, memory: float, pace: Floats, events: float
) -> Scenario:
    """These devices alone, run for about `events`. They keep their ids, and so their draws."""
    warmup, span, replications = _size(scenario, style, memory, pace, events)
    links, place = scenario.links, np.full(len(scenario.fleet), -1)
    place[rows] = np.arange(len(rows))
    links = replace(links, source=place[links.source], target=place[links.target])
    conditions = Conditions(*(column[rows] for column in vars(scenario.conditions).values()))
    excerpt = copy.copy(scenario)
    vars(excerpt).update(
        fleet=scenario.fleet.take(rows),
        links=links.take((links.source >= 0) & (links.target >= 0)),
        conditions=conditions,
        spreading=conditions.linked,
        script=(),
        assets=(),
        blotto=scenario.blotto and replace(scenario.blotto, round=warmup + span),
        warmup=warmup,
        settling_time=warmup,
        horizon=warmup + span,
        replications=replications,
        expected_events=pace.sum() * (warmup + span),
    )
    return excerpt
