"""A scenario's metrics from closed forms, wherever there is one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.distributions import Distributions, Kind
from aptabm.scenario.fields import FIELDS
from aptabm.scenario.resolved import EVICTIONS, Fleet
from aptabm.scenario.scenario import Scenario
from aptabm.theory.batching import batches
from aptabm.theory.distributions.laws import Law, limits_allowed
from aptabm.theory.renewal.assets import asset_shares
from aptabm.theory.renewal.chains import anywhere_in, chain_gaps, chain_rates
from aptabm.theory.renewal.episodes import term_count, watched
from aptabm.theory.renewal.longrun import REASONS, Gap, Play, Rates, long_run, past_budget
from aptabm.theory.renewal.resolution import is_too_heavy

_RAREST = 1e-5  # breaches per scan; the mean length of rarer ones drowns in rounding
# The fields that the closed forms allow for. Any other that is in use withholds them.
_KNOWN = {
    *("scan_interval", "attack_wait", "attack_duration", "detection", "early_detection"),
    *("scan_downtime", "restore_downtime", "scan_duration", "scan_at", "data", "breach_cost"),
    *("max_interval", "interval_gain", "attack_cost", "scan_price", "launch_price"),
}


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
    group = scenario.links.groups(len(fleet))
    gaps = scenario_gaps(scenario, group)
    if scenario.blotto and (scenario.blotto.mode == "contest" or split is None):
        gaps[:] = Gap.CONTEST if scenario.blotto.mode == "contest" else Gap.SPLIT
    spreads = scenario.conditions.linked
    if spreads.any():
        spreads = spreads & anywhere_in(group, ~play.wait.always(np.inf))
    alone = ~spreads & (gaps == 0)
    once = (play.sees <= EVICTIONS) & ~play.attacker_random_phase
    unscanned = play.interval.always(np.inf) & (once | play.wait.always(np.inf))
    rates, own_gaps = long_run(play, alone & ~unscanned, 1 / scenario.ticks_per_unit)
    gaps += own_gaps
    if len(rows := np.flatnonzero(alone & unscanned)):
        found = _unscanned(play.take(rows), scenario.warmup, scenario.horizon)
        rates.fill(rows, found)
        gaps[rows[np.isnan(found.held)]] = Gap.EFFORT

    mixing_time = np.full(len(fleet), np.nan)
    if spreads.any():
        gaps = np.where(spreads & (gaps == 0), chain_gaps(play, group), gaps)
        if len(rows := np.flatnonzero(spreads & (gaps == 0))):
            found, mixing_time[rows] = chain_rates(play, scenario.links, group, rows)
            rates.fill(rows, found)
            gaps[rows[np.isnan(found.held)]] = Gap.EFFORT

    devices = _device_metrics(fleet, rates)
    totals = _fleet_metrics(fleet, rates, devices, scanned=rates.scans != 0)
    costs = np.where(rates.takeovers == 0, 0.0, Law.of(fleet.breach_cost).mean)
    others = {"damage": (rates.takeovers * costs).sum() * (scenario.horizon - scenario.warmup)}
    if scenario.assets:
        shares = asset_shares(scenario, play, rates.held, group, spreads)
        others |= {
            f"{a.id}.time_held": share for a, share in zip(scenario.assets, shares, strict=True)
        }
    totals |= {name: float(value) if np.isfinite(value) else None for name, value in others.items()}
    return Prediction(devices, totals, gaps, rates, play, group, mixing_time)


def scenario_gaps(scenario: Scenario, group: Ints) -> Ints:
    """Each device's `Gap`, as far as the strategies and the script decide it."""
    if not _is_steady(scenario):
        return np.full(len(group), Gap.STRATEGY, np.int8)
    if any(map(scenario.uses, FIELDS.keys() - _KNOWN)):
        return np.full(len(group), Gap.FIELD, np.int8)
    gaps = np.zeros(len(group), np.int8)
    if scenario.blotto and _plays_equilibrium(scenario):
        gaps[:] = Gap.RACE
    elif scenario.blotto and scenario.attacker.traits.replies:
        gaps[scenario.fleet.scan_interval.kind != Kind.FIXED.value] = Gap.RACE
    fleet, is_scheduled = scenario.fleet, not _plays_equilibrium(scenario) and not scenario.blotto
    is_fixed = fleet.scan_interval.kind == Kind.FIXED.value
    adds_up = is_fixed & (fleet.scan_duration.kind == Kind.FIXED.value) & is_scheduled
    pauses = fleet.scan_duration.mean + fleet.scan_downtime + fleet.restore_downtime.mean > 0
    is_staged = (fleet.scan_duration.mean > 0) & ~(adds_up & (not scenario.attacker.traits.replies))
    is_uneven = (fleet.scan_at > 0) & (pauses | ~(is_fixed & is_scheduled))
    gaps[is_too_heavy(Law.of(fleet.restore_downtime), np.True_)] = Gap.TAIL
    gaps[anywhere_in(group, is_staged | is_uneven) | scenario.has_pools] = Gap.OPERATIONS
    if scenario.script:
        scripted = np.zeros(len(group), bool)
        for step in scenario.script:
            scripted[step.devices] = True
        gaps[anywhere_in(group, scripted)] = Gap.SCRIPT
    return gaps


@limits_allowed
def play_of(scenario: Scenario) -> Play:
    """The intervals and waits that the players draw from. A race's must still be `paced`."""
    fleet, defender, attacker = scenario.fleet, scenario.defender, scenario.attacker
    intervals: Distributions = fleet.scan_interval
    waits: Distributions = fleet.attack_wait
    odds: Floats = np.broadcast_to(-np.inf, len(fleet))
    if _is_steady(scenario) and _plays_equilibrium(scenario) and not scenario.blotto:
        from aptabm.theory.game.equilibria import equilibrium_play

        scans, launches = equilibrium_play(fleet, defender, attacker, scenario.conditions.sees)
        intervals = scans if defender.traits.equilibrium else intervals
        waits = launches if attacker.traits.equilibrium else waits
    if _is_steady(scenario) and attacker.traits.replies:
        from aptabm.theory.game.replies import deterring_intervals, subjective_waits

        if scenario.blotto:
            deterring = deterring_intervals(fleet, attacker)
            odds = np.where(deterring < np.inf, deterring / intervals.first, np.inf)
            waits = Distributions.fixed(np.zeros(len(fleet)))
        else:
            waits = Distributions.fixed(subjective_waits(fleet, attacker, intervals))
    if (extra := fleet.scan_duration.mean).any():  # the verdicts come that much further apart
        is_fixed = intervals.kind == Kind.FIXED.value
        intervals = replace(intervals, first=intervals.first + extra * is_fixed)
    conditions, per_unit = scenario.conditions, scenario.ticks_per_unit
    return Play(
        Law.of(intervals).in_ticks(per_unit, fewest=1),
        Law.of(fleet.at_entries(waits)).in_ticks(per_unit),
        Law.of(fleet.attack_duration).in_ticks(per_unit),
        fleet.detection,
        fleet.early_detection,
        fleet.scan_downtime,
        fleet.restore_downtime.mean,  # every long-run form needs only that
        conditions.sees,
        conditions.defender_random_phase,
        conditions.attacker_random_phase,
        odds,
    )


@limits_allowed
def paced(play: Play, defender_cpus: Ints, attacker_cpus: Ints) -> Play:
    """Scans run M times as fast and attacks N times; without a CPU they never finish."""

    def hurried(law: Law, cpus: Ints) -> Law:
        return law.scaled(1 / np.maximum(cpus, 1)).fixed_where(np.equal(cpus, 0), np.inf)

    odds = np.where(attacker_cpus > 0, attacker_cpus / defender_cpus, 0.0)
    return replace(
        play,
        interval=hurried(play.interval, defender_cpus),
        wait=play.wait.fixed_where(odds <= play.deterring_odds, np.inf),
        duration=hurried(play.duration, attacker_cpus),
    )


def _plays_equilibrium(scenario: Scenario) -> bool:
    return scenario.defender.traits.equilibrium or scenario.attacker.traits.equilibrium


def _is_steady(scenario: Scenario) -> bool:
    """Whether both players keep drawing from one distribution."""
    return scenario.defender.traits.steady and scenario.attacker.traits.steady


def _unscanned(play: Play, warmup: float, horizon: float) -> Rates:
    """With one attack and no scan there is no long run, so integrate over the horizon itself."""
    rows, index = play.distinct()
    play = play.take(rows)
    totals, ending = np.zeros((3, len(play))), np.ones(len(play))
    sizes = term_count(play.interval, play.wait, play.duration, ending, ending == 0)
    totals[:, past_budget(2 * sizes)] = np.nan
    rows = np.flatnonzero(~np.isnan(totals[0]))
    for batch in batches(sizes[rows] + 4):
        part = rows[batch]
        for end, sign in (horizon, 1), (warmup, -1):
            until = Law.of(Distributions.fixed(np.full(len(part), end)))
            laws = until, play.wait.take(part), play.duration.take(part)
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
        "dwell_time": np.where(rates.takeovers > _RAREST * scans, held / rates.takeovers, np.nan),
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
    takeovers = rates.takeovers.sum()
    has_dwell = scanned.all() and (rates.takeovers > _RAREST * rates.scans).any()
    values["dwell_time"] = rates.held.sum() / takeovers if has_dwell else np.nan
    return {name: float(value) if np.isfinite(value) else None for name, value in values.items()}
