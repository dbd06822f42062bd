"""Keys that were written but can change nothing."""

from collections.abc import Iterable, Iterator

from aptabm.errors import InputError
from aptabm.scenario.distributions import Kind
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.sizing.flipit import plays_flipit

_TIMING_KEYS = ("interval_gain", "attack_cost", "scan_price", "launch_price", "max_interval")


def idle_notes(scenario: Scenario, is_extended: bool = False) -> list[str]:
    """A sentence for each written key that had no effect.

    Where a `setup` or `model` may read any key, that is known only of those that are overridden.
    """
    reasons = dict(_idle_for_now(scenario)) | dict(_idle(scenario))
    written = {*scenario.overridden, *(() if is_extended else scenario.written)}
    notes = [f"`{key}` had no effect: {why}." for key, why in reasons.items() if key in written]
    if late := scenario.late_steps:
        notes.append(f"{late} of the script's steps had no effect: the run ends before them.")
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
    blotto = scenario.blotto
    defender, attacker = scenario.defender.traits, scenario.attacker.traits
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
    if blotto and not (blotto.defender.traits.equilibrium or blotto.attacker.traits.equilibrium):
        yield "blotto.time_limit", "only the `equilibrium` strategy and `solve` use it"
    if scenario.is_contest:
        for key in (*_TIMING_KEYS, "breach_cost"):
            yield key, "a contest has no scans or attacks; `mode: race` does"
        return

    solved = defender.equilibrium or attacker.equilibrium
    for key in ("alpha", "weighting", "grid"):
        if not (solved or key in attacker.uses):
            yield f"attacker.{key}", "only the `subjective` and `equilibrium` strategies use it"
    for key in ("alpha", "weighting"):
        if not (solved or key in defender.uses):
            yield f"defender.{key}", "only the `equilibrium` strategy uses it"
    for player in scenario.defender, scenario.attacker:
        if callable(player.weighting) and player.traits.is_built_in:
            yield f"{player.role}.alpha", "a `weighting` function takes only the chance"
    if not (solved or "grid" in defender.uses):
        yield "defender.grid", "only a defender that chooses its intervals uses it"
    if attacker.is_built_in and not attacker.scheduled:
        name = scenario.attacker.strategy
        yield "attack_wait", f"a `{name}` attacker picks its own waits; `scheduled` uses it"
    chooses = defender.is_built_in and not defender.scheduled
    is_bounded = ~plays_flipit(scenario, "defender")
    if chooses and not (is_bounded & scenario.left_to_default("max_interval")).any():
        name = scenario.defender.strategy
        yield "scan_interval", f"a `{name}` defender picks its own; `scheduled` uses it"
    if defender.scheduled and attacker.scheduled:
        yield "max_interval", "only players that choose their moves use it"


def _idle_for_now(scenario: Scenario) -> Iterator[tuple[str, str]]:
    """Keys that have no effect only because of other values, and so may still be set or varied."""
    fleet, defender, attacker = scenario.fleet, scenario.defender, scenario.attacker
    scripted = {name for step in scenario.script for name in step.set}
    is_known = (
        fleet.attack_duration.kind == Kind.FIXED
    ).all() and "attack_duration" not in scripted
    if is_known and not fleet.attack_duration.first.any():
        yield "early_detection", "attacks take no time, so no scan finds one under way"
    is_regular = (fleet.scan_interval.kind == Kind.FIXED).all() and "scan_interval" not in scripted
    if defender.traits.scheduled and attacker.traits.replies and is_regular:
        yield "attacker.grid", "against a fixed interval it strikes at once or never"
        if is_known:
            yield "attacker.alpha", "it weights chances, but durations and intervals are fixed"
    for side, player in ("defender", defender), ("attacker", attacker):
        if player.alpha == 1 and player.traits.is_built_in and not callable(player.weighting):
            yield f"{side}.weighting", "with an `alpha` of 1 no chance is distorted"
    if defender.parameters.get("exploration") == 0 and defender.traits.is_built_in:
        yield "defender.fade", "there is no exploration to fade"
    if not scenario.spreading.any():
        yield "network.directed", "no link has a `hop_rate`"
