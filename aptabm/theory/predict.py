"""A scenario's metrics from closed forms, wherever there is one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.distributions import Distributions
from aptabm.scenario.parts import Fleet
from aptabm.scenario.scenario import Scenario
from aptabm.theory.batching import batches
from aptabm.theory.episodes import watched
from aptabm.theory.laws import Law, limits_allowed
from aptabm.theory.longrun import EVICTIONS, REASONS, Gap, Play, Rates, long_run
from aptabm.theory.quadrature import pair_count
from aptabm.theory.spread import anywhere_in, chain_gaps, chain_rates, linked_groups


@dataclass(frozen=True, eq=False)
class Prediction:
    """Long-run values. A device that is never scanned has its exact value for the horizon."""

    devices: dict[str, Floats]  # NaN where there is no closed form
    fleet: dict[str, float | None]
    gaps: Ints  # each device's `Gap`
    rates: Rates
    play: Play
    group: Ints  # shared by devices that hops connect
    mixing_time: Floats  # of a group with hops, roughly; NaN for other devices

    def reason(self, row: int) -> str:
        """Why a device has no closed form; empty if it has one."""
        return REASONS[Gap(self.gaps[row])]


def predict(scenario: Scenario, split: tuple[Ints, Ints] | None = None) -> Prediction:
    """Every metric that follows from a closed form. A race needs `split`: M and N per device."""
    fleet = scenario.fleet
    play = play_of(scenario) if split is None else paced(play_of(scenario), *split)
    group = linked_groups(scenario.links, len(fleet))
    gaps = scenario_gaps(scenario, group)
    if scenario.blotto and (scenario.blotto.mode == "contest" or split is None):
        gaps[:] = Gap.CONTEST if scenario.blotto.mode == "contest" else Gap.SPLIT
    rates, mixing_time = Rates.unknown(len(fleet)), np.full(len(fleet), np.nan)

    spreads = scenario.habits.linked & anywhere_in(group, ~play.wait.always(np.inf))
    if spreads.any():
        gaps = np.where(spreads & (gaps == Gap.NONE), chain_gaps(play, group), gaps)
        if len(rows := np.flatnonzero(spreads & (gaps == Gap.NONE))):
            found, mixing_time[rows] = chain_rates(play, scenario.links, group, rows)
            rates.fill(rows, found)
            gaps[rows[np.isnan(found.held)]] = Gap.EFFORT

    alone = ~spreads & (gaps == Gap.NONE)
    once = (play.sees <= EVICTIONS) & ~scenario.habits.attacker_random_phase
    unscanned = play.interval.always(np.inf) & (once | play.wait.always(np.inf))
    if len(rows := np.flatnonzero(alone & unscanned)):
        rates.fill(rows, _unscanned(play.take(rows), scenario.warmup, scenario.horizon))
    if len(rows := np.flatnonzero(alone & ~unscanned)):
        found, gaps[rows] = long_run(play.take(rows))
        rates.fill(rows, found)

    devices = _device_metrics(fleet, rates)
    totals = _fleet_metrics(fleet, rates, devices, scanned=rates.scans != 0)
    return Prediction(devices, totals, gaps, rates, play, group, mixing_time)


def scenario_gaps(scenario: Scenario, group: Ints) -> Ints:
    """Each device's `Gap`, as far as the strategies and the script decide it."""
    if not _is_steady(scenario):
        return np.full(len(group), Gap.STRATEGY, np.int8)
    scripted = np.zeros(len(group), bool)
    for step in scenario.script:
        scripted[step.devices] = True
    return np.where(anywhere_in(group, scripted), np.int8(Gap.SCRIPT), np.int8(Gap.NONE))


def play_of(scenario: Scenario) -> Play:
    """The intervals and waits that the players draw from, with one CPU each."""
    fleet, defender, attacker = scenario.fleet, scenario.defender, scenario.attacker
    intervals: Distributions = fleet.scan_interval
    waits: Distributions = fleet.attack_wait
    if _is_steady(scenario) and "equilibrium" in (defender.strategy, attacker.strategy):
        from aptabm.theory.equilibria import equilibrium_play

        scans, launches = equilibrium_play(fleet, defender, attacker)
        intervals = scans if defender.strategy == "equilibrium" else intervals
        waits = launches if attacker.strategy == "equilibrium" else waits
    if _is_steady(scenario) and attacker.strategy == "subjective":
        from aptabm.theory.replies import subjective_waits

        waits = Distributions.fixed(subjective_waits(fleet, attacker, intervals))
    habits = scenario.habits
    return Play(
        Law.of(intervals),
        Law.of(waits),
        Law.of(fleet.attack_duration),
        fleet.detection,
        fleet.early_detection,
        fleet.scan_downtime,
        fleet.restore_downtime,
        habits.sees,
        habits.defender_random_phase | habits.attacker_random_phase,
    )


def paced(play: Play, defender_cpus: Ints, attacker_cpus: Ints) -> Play:
    """Scans run M times as fast and attacks N times; without a CPU they never finish."""

    def hurried(law: Law, cpus: Ints) -> Law:
        return law.scaled(1 / np.maximum(cpus, 1)).fixed_where(np.equal(cpus, 0), np.inf)

    return replace(
        play,
        interval=hurried(play.interval, defender_cpus),
        duration=hurried(play.duration, attacker_cpus),
    )


def _is_steady(scenario: Scenario) -> bool:
    """Whether both players keep drawing from one distribution."""
    steady = ("scheduled", "equilibrium")
    defender, attacker = scenario.defender.strategy, scenario.attacker.strategy
    return defender in steady and attacker in (*steady, "subjective")


def _unscanned(play: Play, warmup: float, horizon: float) -> Rates:
    """With one attack and no scan there is no long run, so integrate over the horizon itself."""
    rows, index = play.distinct()
    play = play.take(rows)
    totals = np.zeros((3, len(play)))
    for end, sign in (horizon, 1), (warmup, -1):
        until = Law.of(Distributions.fixed(np.full(len(play), end)))
        for part in batches(pair_count(until, play.wait, play.duration)):
            laws = until.take(part), play.wait.take(part), play.duration.take(part)
            episode = watched(*laws, np.ones(len(part)), np.full(len(part), np.nan))
            totals[:, part] += sign * np.array([episode.held, episode.launches, episode.breaches])
    held, launches, breaches = totals[:, index] / (horizon - warmup)
    return Rates(held, held * 0, held * 0, launches, breaches, held)


@limits_allowed
def _device_metrics(fleet: Fleet, rates: Rates) -> dict[str, Floats]:
    held, offline = rates.held, rates.offline
    scans = np.where(rates.scans > 0, rates.scans, np.nan)
    return {
        "attack_rate": rates.loss,
        "time_compromised": held,
        "time_offline": offline,
        "defender_utility": 1 - rates.loss + fleet.interval_gain * (1 - offline) / scans,
        "attacker_utility": rates.loss - 1 - fleet.attack_cost * rates.launches / scans,
        "defender_benefit": fleet.data * (1 - held - offline) - fleet.scan_price * rates.scans,
        "attacker_benefit": fleet.data * held - fleet.launch_price * rates.launches,
        "dwell_time": np.where((rates.takeovers > 0) & (scans > 0), held / rates.takeovers, np.nan),
    }


@limits_allowed
def _fleet_metrics(
    fleet: Fleet, rates: Rates, devices: dict[str, Floats], scanned: Flags
) -> dict[str, float | None]:
    values = {name: devices[name].mean() for name in ("attack_rate", "time_compromised")}
    values["data_at_risk"] = (fleet.data * rates.held).sum() / fleet.data.sum()
    values["time_offline"] = rates.offline.mean()
    for side in ("defender", "attacker"):
        utility = devices[f"{side}_utility"][scanned]
        values[f"{side}_utility"] = utility.sum() if len(utility) else np.nan
        values[f"{side}_benefit"] = devices[f"{side}_benefit"].sum()
    values["dwell_time"] = rates.held.sum() / rates.takeovers.sum() if scanned.all() else np.nan
    return {name: float(value) if np.isfinite(value) else None for name, value in values.items()}
