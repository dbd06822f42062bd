"""What a run owes its user besides numbers: the defaults it relied on and the keys it ignored."""

from collections.abc import Iterable, Iterator
from typing import get_args

import numpy as np

from aptabm.errors import InputError, counted
from aptabm.scenario.distributions import Kind
from aptabm.scenario.parts import EVERY_SCAN, Sight
from aptabm.scenario.scenario import Scenario
from aptabm.strategies import plugins
from aptabm.strategies.players import METHODS, is_built_in

_SIGHTS = {
    "every_scan": "sees every scan, and begins its wait again after each",
    "evictions": "notices only the scans that catch it, because its waits can outlast a cycle",
}
_TIMING_KEYS = ("interval_gain", "attack_cost", "scan_price", "launch_price", "max_interval")


def assumptions(scenario: Scenario) -> list[str]:
    """The modelling defaults that shape this scenario's answer."""
    written, habits = scenario.written, scenario.habits
    found = []
    if "horizon" not in written:
        found.append(f"The run lasts {scenario.horizon:g} time units (`horizon`).")
    if "data" not in written and len(scenario.fleet) > 1:
        found.append("Every device holds the same amount of data (`data`).")
    if scenario.blotto and scenario.blotto.mode == "contest":
        return found

    if scenario.defender.strategy == "scheduled" and "scan_interval" not in written:
        found.append("Devices are scanned once per time unit (`scan_interval`).")
    if scenario.defender.strategy != "scheduled" and "max_interval" not in written:
        found.append("The longest interval considered follows `scan_interval` (`max_interval`).")
    if scenario.attacker.strategy == "scheduled" and "attack_wait" not in written:
        found.append("The attacker strikes right after each scan (`attack_wait`).")
    if "detection" not in written:
        found.append("A scan finds every breach (`detection`).")
    if "early_detection" not in written:
        found.append("A scan ends an unfinished attack as often as a breach (`early_detection`).")
    if scenario.attacker.sees is None and scenario.attacker.strategy != "equilibrium":
        for place in np.flatnonzero(np.bincount(habits.sees)):
            sight = _SIGHTS[get_args(Sight)[place]]
            found.append(f"{_where(habits.sees == place)} attacker {sight} (`attacker.sees`).")
    for side, random in (
        ("defender", habits.defender_random_phase),
        ("attacker", habits.attacker_random_phase),
    ):
        if getattr(scenario, side).phase is None and random.any():
            found.append(f"{_where(random)} {side} starts at a random phase (`{side}.phase`).")
    if len(scenario.links) and not habits.linked.any():
        found.append("The attacker does not hop along links (`network.hop_rate`).")
    return found


def idle_notes(scenario: Scenario) -> list[str]:
    """A sentence for each written key that had no effect."""
    reasons = dict(_moot(scenario)) | dict(_idle(scenario))
    written = scenario.written | set(scenario.overridden)
    notes = [f"`{key}` had no effect: {why}." for key, why in reasons.items() if key in written]
    if stalled := _never_launching(scenario):
        notes.append(
            f"On {counted(stalled, 'device')} the attacker never launches: each scan restarts a "
            "wait that is no shorter than the interval. `attacker.sees: evictions` lets it run on."
        )
    late = [step for step in scenario.script if step.at > scenario.horizon]
    late += [step for step in scenario.script if step.at == scenario.horizon and step.do != "scan"]
    if late:
        notes.append(f"{len(late)} of the script's steps had no effect: the run ends before them.")
    return notes


def refuse_idle(scenarios: Iterable[Scenario], keys: Iterable[str]) -> None:
    """Refuse to set or vary a key that can change nothing in any of these scenarios."""
    remaining = dict.fromkeys(keys, "")
    for scenario in scenarios:
        idle = dict(_idle(scenario))
        names = {key: _idle_name(key, idle) for key in remaining}
        remaining = {key: idle[name] for key, name in names.items() if name}
        if not remaining:
            return
    for key, use in remaining.items():
        raise InputError(f"`{key}` can change nothing here: {use}.")


def _idle_name(key: str, idle: dict[str, str]) -> str | None:
    """The idle key that this one is, or is a part of."""
    if whole := next((name for name in idle if f"{key}.".startswith(f"{name}.")), None):
        return whole
    head, *parts = key.split(".")
    if head in ("defaults", "types", "devices", "script"):
        return next((part for part in parts if part in idle), None)
    return None


def _idle(scenario: Scenario) -> Iterator[tuple[str, str]]:
    """Each key that can change nothing in this scenario, and what would use it."""
    blotto, written = scenario.blotto, scenario.written
    defender, attacker = scenario.defender.strategy, scenario.attacker.strategy
    for key in scenario.overridden:
        covered = "link" if key.startswith("network") else "device that it covers"
        hint = (
            f". Set or vary types.NAME.{key.partition('.')[2]}"
            if key.startswith("defaults.")
            else ""
        )
        yield key, f"every {covered} has a value of its own{hint}"
    if not len(scenario.links):
        for key in ("network.hop_rate", "network.directed"):
            yield key, "it applies to links, and there are none"
    if blotto and "equilibrium" not in (blotto.defender.strategy, blotto.attacker.strategy):
        yield "blotto.time_limit", "only the `equilibrium` strategy and `solve` use it"
    if blotto and blotto.mode == "contest":
        for key in _TIMING_KEYS:
            yield key, "a contest has no scans or attacks; `mode: race` does"
        return

    solved = "equilibrium" in (defender, attacker)
    for key in ("alpha", "weighting", "grid"):
        if not (solved or attacker == "subjective" or _own_takes(scenario, "attacker", key)):
            yield f"attacker.{key}", "only the `subjective` and `equilibrium` strategies use it"
    for key in ("alpha", "weighting"):
        if not (solved or _own_takes(scenario, "defender", key)):
            yield f"defender.{key}", "only the `equilibrium` strategy uses it"
    chooses = is_built_in("defender", scenario.defender) and defender != "scheduled"
    if not (solved or chooses or _own_takes(scenario, "defender", "grid")):
        yield "defender.grid", "only a defender that chooses its intervals uses it"
    if attacker in ("subjective", "equilibrium"):
        yield "attack_wait", f"a `{attacker}` attacker picks its own waits; `scheduled` uses it"
    if chooses and "max_interval" in written:
        yield "scan_interval", f"a `{defender}` defender picks its own; `scheduled` uses it"
    sight_is_settled = scenario.attacker.sees or "attack_wait" not in written
    if defender == attacker == "scheduled" and "horizon" in written and sight_is_settled:
        yield "max_interval", "only players that choose their moves use it"


def _moot(scenario: Scenario) -> Iterator[tuple[str, str]]:
    """Keys that count for nothing only because of other values, and so may still be set."""
    fleet, defender, attacker = scenario.fleet, scenario.defender, scenario.attacker
    scripted = {name for step in scenario.script for name in step.set}
    is_known = (
        fleet.attack_duration.kind == Kind.FIXED
    ).all() and "attack_duration" not in scripted
    if is_known and not fleet.attack_duration.first.any():
        yield "early_detection", "attacks take no time, so no scan finds one under way"
    is_regular = (fleet.scan_interval.kind == Kind.FIXED).all() and "scan_interval" not in scripted
    if defender.strategy == "scheduled" and attacker.strategy == "subjective" and is_regular:
        yield "attacker.grid", "against a fixed interval it strikes at once or never"
        if is_known:
            yield "attacker.alpha", "it weights chances, but durations and intervals are fixed"
    is_scheduled = defender.strategy == attacker.strategy == "scheduled"
    if is_scheduled and "horizon" in scenario.written and "attack_wait" not in scripted:
        usual = np.maximum(fleet.scan_interval.mean, 1)
        if (fleet.attack_wait.longest <= np.minimum(fleet.max_interval, usual)).all():
            yield "max_interval", "only players that choose their moves use it"
    for side, player in ("defender", defender), ("attacker", attacker):
        if player.alpha == 1 and is_built_in(side, player):
            yield f"{side}.weighting", "with an `alpha` of 1 no chance is distorted"
    if defender.parameters.get("exploration") == 0 and defender.strategy == "adaptive":
        yield "defender.fade", "there is no exploration to fade"
    chooses = is_built_in("defender", defender) and defender.strategy != "scheduled"
    if chooses and fleet.max_interval.max() == 1:
        yield "scan_interval", f"a `{defender.strategy}` defender picks its own"
    if not scenario.habits.linked.any():
        yield "network.directed", "no link has a `hop_rate`"


def _never_launching(scenario: Scenario) -> int:
    """How many devices owe their safety to the default sight alone."""
    fleet, attacker = scenario.fleet, scenario.attacker
    if attacker.sees or not scenario.defender.strategy == attacker.strategy == "scheduled":
        return 0
    wait, interval = fleet.attack_wait, fleet.scan_interval
    is_stalled = (wait.kind == Kind.FIXED) & (wait.first < np.inf) & (interval.mean < np.inf)
    is_stalled &= (wait.first >= interval.longest) & (scenario.habits.sees == EVERY_SCAN)
    return int(is_stalled.sum())


def _own_takes(scenario: Scenario, side: str, key: str) -> bool:
    player = getattr(scenario, side)
    if is_built_in(side, player):
        return False
    own = player.strategy
    return plugins.takes(plugins.find(own, METHODS[side]) if isinstance(own, str) else own, key)


def _where(devices: np.ndarray) -> str:
    return "The" if devices.all() else f"On {devices.sum():,} of the devices the"
