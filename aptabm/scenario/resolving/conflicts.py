"""Refuse keys that are each valid, but do not go together."""

from collections.abc import Callable

from aptabm.errors import Invalid, shown
from aptabm.scenario.clock import TICK_LIMIT
from aptabm.scenario.fields import CHANGEABLE_FIELDS
from aptabm.scenario.resolved import ResolvedScenario
from aptabm.scenario.resolving.layers import Layers
from aptabm.scenario.sizing.timescales import aimable_links
from aptabm.scenario.syntax.schema import Spec


def check_calendars(scenario: ResolvedScenario, uses: Callable[[str], object]) -> None:
    """`uses` tells whether a field is in use: in the scenario, or in a step of a live run."""
    is_kept = 1440 <= scenario.day * scenario.ticks_per_unit <= TICK_LIMIT // 64
    if not is_kept and (scenario.has_pools or uses("scan_at") or uses("scan_duration")):
        raise Invalid("is too far from a day for a calendar to be kept in its ticks.", "time_unit")
    if not scenario.defender.traits.scheduled and uses("scan_at"):
        cause = "chooses its own intervals, so it cannot follow `scan_at`, as `scheduled` does."
        raise Invalid(cause, "defender")


def check_conflicts(scenario: ResolvedScenario, spec: Spec, layers: Layers) -> None:
    check_calendars(scenario, scenario.uses)
    if scenario.attacker.traits.aims:
        _check_targets(scenario, layers)
    if scenario.blotto and not scenario.fleet.data.any():
        cause = "every device has 0 data, so the Blotto game has no prize."
        raise Invalid(cause, *layers.where_written("data", 0))
    if scenario.is_contest:
        _check_contest(scenario, spec, layers)


def _check_targets(scenario: ResolvedScenario, layers: Layers) -> None:
    """Without `attack_duration`, a device outside `entry` would silently stop every launch."""
    lacking = layers.left_to_default("attack_duration")
    for step in scenario.script:
        lacking[step.devices] &= "attack_duration" not in step.set
    targets = scenario.links.take(aimable_links(scenario)).both_ways()[1]
    if len(rows := targets[lacking[targets]]):
        raise Invalid(
            f"is required wherever this attacker can aim, and device "
            f"{shown(scenario.fleet.id[rows.min()])} has none. Write `never` if no attack on it "
            "can succeed.",
            "defaults",
            "attack_duration",
        )


def _check_contest(scenario: ResolvedScenario, spec: Spec, layers: Layers) -> None:
    cause = "a Blotto contest has no scans, attacks or hops. Remove this, or use `mode: race`."
    for key in ("script", "entry", "scanners", "responders"):
        if spec.get(key):
            raise Invalid(cause, key)
    for side in ("defender", "attacker"):
        if spec.get(side):
            raise Invalid(f"{cause} The contest's own {side} is `blotto.{side}`.", side)
    if scenario.conditions.linked.any():
        raise Invalid(cause, "network", "hop_rate")
    for field in CHANGEABLE_FIELDS:
        if field in layers.written or field in layers.roster.own:
            row = int(layers.left_to_default(field).argmin())
            raise Invalid(cause, *layers.where_written(field, row))
