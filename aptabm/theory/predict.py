"""A scenario's metrics from closed forms, wherever there is one."""

import math
from dataclasses import dataclass

import numpy as np

from aptabm.arrays import Floats, Ints
from aptabm.scenario.resolved import EVICTIONS, Fleet
from aptabm.scenario.scenario import Scenario
from aptabm.theory.distributions.laws import Law, limits_allowed
from aptabm.theory.renewal.assets import asset_shares
from aptabm.theory.renewal.chains import chain_rates
from aptabm.theory.renewal.longrun import Rates, long_run, unscanned_run
from aptabm.theory.renewal.obstacles import (
    REASONS,
    Obstacle,
    anywhere_in,
    chain_obstacles,
    scenario_obstacles,
)
from aptabm.theory.renewal.play import Play, paced, play_of

_RAREST = 1e-5  # breaches per scan; the mean length of rarer ones drowns in rounding


@dataclass(frozen=True, eq=False)
class Prediction:
    """Long-run values. A device that is never scanned has its exact value for the horizon."""

    devices: dict[str, Floats]  # NaN where there is no closed form
    fleet: dict[str, float | None]
    obstacles: Ints  # each device's `Obstacle`
    rates: Rates
    play: Play
    group: Ints  # shared by devices that hops connect
    mixing_time: Floats  # of a group with hops, roughly; NaN for other devices

    def reason(self, row: int) -> str:
        """Why a device has no closed form; empty if it has one."""
        return REASONS[self.obstacles[row]]


@limits_allowed
def predict(scenario: Scenario, split: tuple[Ints, Ints] | None = None) -> Prediction:
    """Every metric that follows from a closed form.

    Args:
        scenario: The scenario, such as one from `aptabm.load`.
        split: For a Blotto race, the defender's and the attacker's CPUs on each device.

    Example:
        >>> predict(aptabm.load("flipit")).fleet["time_compromised"]
    """
    group, spreads = scenario.links.groups(len(scenario.fleet)), scenario.conditions.linked
    obstacles = scenario_obstacles(scenario, group)
    if scenario.blotto and (scenario.is_contest or split is None):
        obstacles[:] = Obstacle.CONTEST if scenario.is_contest else Obstacle.SPLIT
    play = play_of(scenario, wanted=obstacles == 0)
    play = play if split is None else paced(play, *split)
    if has_links := spreads.any():
        spreads = spreads & anywhere_in(group, play.is_attacked)

    alone = ~spreads & (obstacles == 0)
    attacks_once = (play.sees <= EVICTIONS) & ~play.attacker_random_phase
    unscanned = alone & play.interval.always(np.inf) & (attacks_once | ~play.is_attacked)
    rates, found = long_run(play, alone & ~unscanned, 1 / scenario.ticks_per_unit)
    obstacles += found
    if unscanned.any():
        own, found = unscanned_run(play, unscanned, scenario.warmup, scenario.horizon)
        rates.fill(unscanned, Rates(*(column[unscanned] for column in own)))
        obstacles += found
    mixing_time = np.full(len(group), np.nan)
    if has_links:
        obstacles += chain_obstacles(play, group) * (spreads & (obstacles == 0))
        if len(rows := np.flatnonzero(spreads & (obstacles == 0))):
            own, mixing_time[rows] = chain_rates(play, scenario.links, group, rows)
            rates.fill(rows, own)
            obstacles[rows[np.isnan(own.held)]] = Obstacle.EFFORT

    devices = _device_metrics(scenario.fleet, rates)
    costs = np.where(rates.takeovers == 0, 0.0, Law.of(scenario.fleet.breach_cost).mean)
    devices["damage"] = rates.takeovers * costs * (scenario.horizon - scenario.warmup)
    totals = _fleet_metrics(scenario.fleet, rates, devices)
    if scenario.assets:
        shares = asset_shares(scenario, play, rates.held, group, spreads)
        names = (f"{asset.id}.time_held" for asset in scenario.assets)
        totals |= zip(names, shares, strict=True)
    fleet = {name: float(each) if math.isfinite(each) else None for name, each in totals.items()}
    return Prediction(devices, fleet, obstacles, rates, play, group, mixing_time)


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


def _fleet_metrics(fleet: Fleet, rates: Rates, devices: dict[str, Floats]) -> dict[str, float]:
    values = {name: column.sum() for name, column in devices.items()}
    values["data_at_risk"] = (fleet.data * rates.held).sum() / fleet.data.sum()
    values["dwell_time"] = values["time_compromised"] / rates.takeovers.sum()
    for name in "attack_rate", "time_compromised", "time_offline":
        values[name] /= len(fleet)
    if not (scanned := rates.scans != 0).all():  # a device without scans has no cycles
        for name in "defender_utility", "attacker_utility":
            values[name] = devices[name][scanned].sum() if scanned.any() else np.nan
    if not (scanned.all() and (rates.takeovers > _RAREST * rates.scans).any()):
        values["dwell_time"] = np.nan
    return values
