"""The payoff of a Blotto race: long-run shares held, when M CPUs scan and N attack."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from aptabm.arrays import Floats, Ints
from aptabm.scenario.scenario import Scenario
from aptabm.theory.batching import batches
from aptabm.theory.predict import paced, play_of, scenario_gaps
from aptabm.theory.renewal.longrun import REASONS, Gap, Play, long_run


def race_shares(scenario: Scenario, defender_cpus: ArrayLike, attacker_cpus: ArrayLike) -> Floats:
    """The share of time that the attacker holds each device. The last axis runs over devices."""
    devices = np.arange(len(scenario.fleet))
    rows, defending, attacking = np.broadcast_arrays(devices, defender_cpus, attacker_cpus)
    flat = rows.ravel(), defending.ravel(), attacking.ravel()
    return _shares(scenario, _race_play(scenario), *flat).reshape(rows.shape)


def race_kinds(scenario: Scenario) -> tuple[Ints, Ints]:
    """One device of each kind that races differently, `data` aside, and each device's kind."""
    return _race_play(scenario).distinct()


def race_tables(scenario: Scenario, rows: Ints, defender_cpus: int, attacker_cpus: int) -> Floats:
    """`[i, M, N]` is the share held of device `rows[i]`, for every M and N up to the budgets."""
    play, tables = _race_play(scenario), np.empty((len(rows), defender_cpus + 1, attacker_cpus + 1))
    lines = tables.reshape(-1, attacker_cpus + 1)
    for part in batches(np.full(len(lines), attacker_cpus + 1)):
        kind, defending = np.divmod(np.repeat(part, attacker_cpus + 1), defender_cpus + 1)
        attacking = np.tile(np.arange(attacker_cpus + 1), len(part))
        lines[part] = _shares(scenario, play, rows[kind], defending, attacking).reshape(
            len(part), -1
        )
    return tables


def _race_play(scenario: Scenario) -> Play:
    devices = np.arange(len(scenario.fleet))
    _require(scenario, devices, scenario_gaps(scenario, devices))
    if scenario.conditions.linked.any():
        message = "a race with hops has no closed form, which solvers and learners need."
        raise scenario.error(("blotto",), message)
    return play_of(scenario)


def _shares(scenario: Scenario, play: Play, rows: Ints, defending: Ints, attacking: Ints) -> Floats:
    play = paced(play.take(rows), defending, attacking)
    threatened = ~(play.wait.always(np.inf) | play.duration.always(np.inf))
    forever = np.full(len(rows), np.inf)
    shares = threatened * play.wait.below(forever)[0] * play.duration.below(forever)[0]
    racing = threatened & ~play.interval.always(np.inf)
    rates, gaps = long_run(play, racing)
    _require(scenario, rows, gaps)
    shares[racing] = rates.held[racing]
    return shares


def _require(scenario: Scenario, rows: Ints, gaps: Ints) -> None:
    if gaps.any():
        first = np.flatnonzero(gaps)[0]
        device, reason = scenario.fleet.id[rows[first]], REASONS[Gap(gaps[first])]
        message = f"solvers and learners need a closed form, and {device!r} has none: {reason}."
        raise scenario.error(("blotto",), message)
