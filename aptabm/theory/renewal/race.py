"""The payoff of a Blotto race: long-run shares held, when M CPUs scan and N attack."""

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.scenario.scenario import Scenario
from aptabm.theory.batching import batches
from aptabm.theory.renewal.longrun import long_run
from aptabm.theory.renewal.obstacles import REASONS, scenario_obstacles
from aptabm.theory.renewal.play import Play, paced, play_of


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
        racing = paced(play.take(rows[kind]), defending, attacking)
        lines[part] = _shares(scenario, racing, rows[kind]).reshape(len(part), -1)
    return tables


def _race_play(scenario: Scenario) -> Play:
    devices = np.arange(len(scenario.fleet))
    _require(scenario, devices, scenario_obstacles(scenario, devices))
    if scenario.conditions.linked.any():
        message = "a race with hops has no closed form, which solvers and learners need."
        raise scenario.error(("blotto",), message)
    return play_of(scenario)


def _shares(scenario: Scenario, play: Play, rows: Ints) -> Floats:
    """A device that is never scanned is held for good, if its one attack comes and finishes."""
    threatened = play.is_attacked & ~play.duration.always(np.inf)
    forever = np.full(len(rows), np.inf)
    shares = threatened * play.wait.below(forever)[0] * play.duration.below(forever)[0]
    racing = threatened & ~play.interval.always(np.inf)
    rates, obstacles = long_run(play, racing)
    _require(scenario, rows, obstacles)
    shares[racing] = rates.held[racing]
    return shares


def _require(scenario: Scenario, rows: Ints, obstacles: Ints) -> None:
    if obstacles.any():
        first = np.flatnonzero(obstacles)[0]
        device, reason = scenario.fleet.id[rows[first]], REASONS[obstacles[first]]
        message = f"solvers and learners need a closed form, and {device!r} has none: {reason}."
        raise scenario.error(("blotto",), message)
