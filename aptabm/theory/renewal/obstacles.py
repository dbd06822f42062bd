"""Why a device has no closed form."""

from enum import IntEnum

import numpy as np

from aptabm.arrays import Flags, Floats, Ints
from aptabm.scenario.fields import FIELDS
from aptabm.scenario.resolved import EVICTIONS, LAST_SCAN
from aptabm.scenario.scenario import Scenario
from aptabm.theory.distributions.laws import TIE, Law, limits_allowed
from aptabm.theory.renewal.play import Play, is_steady, play_of, plays_equilibrium, works_out_moves

LARGEST_GROUP = 12  # linked devices, whose chain has 2ⁿ states
_SAMPLE = 500  # devices
_ACCURACY = 1e-6
_SCALES = 10.0 ** np.arange(6)  # in ticks; rounding moves a longer time by `_ACCURACY` at most
# The fields that the closed forms allow for. Any other that is in use withholds them.
_KNOWN = {
    *("scan_interval", "attack_wait", "attack_duration", "detection", "early_detection"),
    *("scan_downtime", "restore_downtime", "scan_duration", "scan_at", "data", "breach_cost"),
    *("max_interval", "interval_gain", "attack_cost", "scan_price", "launch_price"),
}


class Obstacle(IntEnum):
    NONE = 0
    STRATEGY, SCRIPT, CONTEST, SPLIT, HOPS, LARGE_GROUP, LOCKSTEP = range(1, 8)
    SIGHT, SURVIVAL, STUCK, EFFORT, RACE, TICKS, TAIL, OPERATIONS, FIELD = range(8, 17)


REASONS: dict[int, str] = {
    Obstacle.NONE: "",
    Obstacle.STRATEGY: "only scheduled, subjective and equilibrium players have a closed form",
    Obstacle.FIELD: "no closed form allows for one of its fields",
    Obstacle.SCRIPT: "the script changes it, or a device linked to it",
    Obstacle.CONTEST: "a Blotto contest has no scans or attacks",
    Obstacle.SPLIT: "a race has a closed form only while both splits of the CPUs stay fixed",
    Obstacle.HOPS: "hops have a closed form only with exponential scans and waits, instant "
    "attacks and no downtime",
    Obstacle.LARGE_GROUP: f"hops have a closed form only among at most {LARGEST_GROUP} linked "
    "devices",
    Obstacle.LOCKSTEP: "both players move in lockstep; give `phase: random` to one whose gaps are "
    "never 0",
    Obstacle.SIGHT: "no closed form covers these scans and waits when the attacker misses some "
    "scans; under `sees: evictions`, a wait that can outlast a scan needs fixed or exponential "
    "intervals",
    Obstacle.SURVIVAL: "an attack that can survive a scan has a closed form only with fixed or "
    "exponential intervals",
    Obstacle.STUCK: "scans or attacks can stop for good, so the result depends on the horizon",
    Obstacle.EFFORT: "its integrals would take too long, with tables this long or this many "
    "distinct devices",
    Obstacle.RACE: "a race has no closed form for `equilibrium` timing, or for `subjective` "
    "against a random interval",
    Obstacle.TICKS: "rounding its times to whole ticks can change the result",
    Obstacle.OPERATIONS: "scanners, responders, uneven calendars and scans of random length have "
    "no closed form",
    Obstacle.TAIL: "its long run depends on draws that are too rare ever to happen",
}


def anywhere_in(group: Ints, flags: Flags) -> Flags:
    """Whether each device's group has a flagged member."""
    return np.bincount(group, flags)[group] > 0


def uses_unknown_field(scenario: Scenario) -> bool:
    """Whether it has a field for which no closed form allows."""
    return any(map(scenario.uses, FIELDS.keys() - _KNOWN))


def scenario_obstacles(scenario: Scenario, group: Ints) -> Ints:
    """Each device's `Obstacle`, as far as strategies, fields, operations and script decide it."""
    if not is_steady(scenario):
        return np.full(len(group), Obstacle.STRATEGY.value, np.int8)
    if uses_unknown_field(scenario):
        return np.full(len(group), Obstacle.FIELD.value, np.int8)
    fleet, found = scenario.fleet, np.zeros(len(group), np.int8)
    if scenario.blotto and plays_equilibrium(scenario):
        found[:] = Obstacle.RACE
    elif scenario.blotto and scenario.attacker.traits.replies:
        found[~Law.of(fleet.scan_interval).fixed] = Obstacle.RACE
    if scenario.uses("restore_downtime"):
        found[_is_too_heavy(Law.of(fleet.restore_downtime))] = Obstacle.TAIL
    if scenario.has_pools:
        found[:] = Obstacle.OPERATIONS
    elif scenario.uses("scan_duration") or scenario.uses("scan_at"):
        found[anywhere_in(group, _scans_unevenly(scenario))] = Obstacle.OPERATIONS
    if works_out_moves(scenario) and scenario.conditions.linked.any():
        found[_in_large_attacked_group(scenario, group) & (found == 0)] = Obstacle.LARGE_GROUP
    if scenario.script:
        scripted = np.zeros(len(group), bool)
        for step in scenario.script:
            scripted[step.devices] = True
        found[anywhere_in(group, scripted)] = Obstacle.SCRIPT
    return found


def _in_large_attacked_group(scenario: Scenario, group: Ints) -> Flags:
    """As far as a sample of devices shows. That spares solving the game on all the others."""
    rows = np.flatnonzero((np.bincount(group)[group] > LARGEST_GROUP) & scenario.fleet.is_entry)
    sampled = np.zeros(len(group), bool)
    sampled[rows[:: len(rows) // _SAMPLE + 1]] = True
    return anywhere_in(group, sampled & play_of(scenario, sampled).is_attacked)


def _scans_unevenly(scenario: Scenario) -> Flags:
    """The devices whose scan durations or calendar do not amount to a plain fixed interval."""
    fleet, duration = scenario.fleet, scenario.fleet.scan_duration
    is_scheduled = not (plays_equilibrium(scenario) or scenario.blotto)
    is_fixed = Law.of(fleet.scan_interval).fixed & is_scheduled
    adds_up = is_fixed & Law.of(duration).fixed & (not scenario.attacker.traits.replies)
    pauses = duration.mean + fleet.scan_downtime + fleet.restore_downtime.mean > 0
    return ((duration.mean > 0) & ~adds_up) | ((fleet.scan_at > 0) & (pauses | ~is_fixed))


def chain_obstacles(play: Play, group: Ints) -> Ints:
    """The `Obstacle` that each device would have as part of a chain of hops."""
    fits = (play.waits_exponentially & play.duration.always(0)) | ~play.is_attacked
    fits &= play.interval.exponential & (play.detection > 0) & ~play.has_downtime
    found = (np.bincount(group) > LARGEST_GROUP) * np.int8(Obstacle.LARGE_GROUP)
    found[group[~fits]] = Obstacle.HOPS.value
    return found[group]


@limits_allowed
def device_obstacles(play: Play, tick: float) -> Ints:
    """The `Obstacle` of each device on its own. The first that applies is given."""
    interval, wait, duration, ending, _ = play.timing
    waits_on, evicted = play.is_flipit | play.spans_scans, play.sees == EVICTIONS
    stuck = (interval.mean == np.inf) & ~interval.continuous
    if not play.detection.all():
        # A random phase can let one attack through where no later cycle would.
        slips = play.defender_random_phase & (waits_on | (evicted & (wait.reach > 0)))
        slips |= play.attacker_random_phase
        stuck |= slips & (play.detection == 0) & play.is_attacked & ~duration.always(np.inf)
    causes = {Obstacle.STUCK: stuck}
    if waits_on.any():
        stuck |= waits_on & ~evicted & (wait.mean == np.inf) & ~wait.continuous
        is_sure = (play.detection == 1) & ~play.survives
        follows_last = wait.fixed & is_sure & (wait.first >= interval.first * (1 - TIE))
        can_span = (interval.fixed & (evicted | follows_last)) | (interval.exponential & evicted)
        is_instant = duration.always(0) & is_sure
        causes[Obstacle.SIGHT] = (play.is_flipit & ~is_instant) | (play.spans_scans & ~can_span)
        drifts = interval.continuous | wait.continuous | play.out_of_step
        causes[Obstacle.LOCKSTEP] = play.is_flipit & ~drifts
    causes[Obstacle.SURVIVAL] = play.survives & ~(interval.fixed | interval.exponential)
    causes[Obstacle.TICKS] = _shows_rounding(play, tick)
    causes[Obstacle.TAIL] = (
        _is_too_heavy(interval)
        | _is_too_heavy(wait, waits_on)
        | _is_too_heavy(duration, ending == 0)
    )
    found = np.zeros(len(play), np.int8)
    for obstacle, applies in reversed(causes.items()):
        found[applies] = obstacle.value
    return found


def _shows_rounding(play: Play, tick: float) -> Flags:
    """Whether rounding times to whole ticks changes the result."""
    interval, wait, duration = play.interval, play.wait, play.duration
    # A race rounds x/M up, and over several cycles that adds up to break a tie.
    can_tie = ~wait.continuous & (play.spans_scans | (play.survives & ~duration.continuous))
    ticks = interval.first / tick
    shows = can_tie & interval.fixed & (np.abs(ticks - np.rint(ticks)) > 1e-15 * ticks)
    shows |= interval.continuous & (interval.mean < 1e3 * tick)
    # An attacker who does not wait for a scan launches at most once a tick.
    shows |= (play.sees >= LAST_SCAN) & (wait.mean < 1e3 * tick)

    def within(law: Law, ticks: float) -> Floats:
        return law.below(np.full(len(law), ticks * tick))[0]

    # A cycle of n ticks in which the launch or the breach falls is changed by about 1/n.
    if len(rows := np.flatnonzero(within(interval, _SCALES[-1]) > _ACCURACY)):
        interval, wait, duration = interval.take(rows), wait.take(rows), duration.take(rows)
        for scale in _SCALES:
            launch = within(wait, scale) * np.where(wait.continuous, 1.0, within(duration, scale))
            chance = within(interval, scale) * launch * (wait.continuous | duration.continuous)
            shows[rows] |= chance / scale > _ACCURACY
    return shows


def _is_too_heavy(law: Law, mean_matters: Flags | bool = True) -> Flags:
    """Whether draws with a chance under 1e-15 make up a visible part of the mean."""
    heavy = law.continuous & ~law.exponential & mean_matters
    if heavy.any():
        heavy &= ~(law.below(law.exceeded(1e-15))[1] >= law.mean * (1 - _ACCURACY))
    return heavy
