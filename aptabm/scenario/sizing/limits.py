"""Refuse scenarios that contradict themselves, could never end, or would take too long."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import Invalid, shown
from aptabm.scenario.clock import TICK_LIMIT, to_ticks
from aptabm.scenario.distributions import Distribution, Distributions, Kind
from aptabm.scenario.fields import CHANGEABLE_FIELDS
from aptabm.scenario.registry import traits_of
from aptabm.scenario.resolved import DEFAULT_GRID, LAST_SCAN, Step
from aptabm.scenario.resolving.devices import entries
from aptabm.scenario.resolving.fleet import default_fields, where_written
from aptabm.scenario.sizing.flipit import check_priced, periods, with_periods
from aptabm.scenario.syntax.schema import Spec
from aptabm.scenario.tables.columns import absent
from aptabm.scenario.tables.roster import Roster, fold

if TYPE_CHECKING:
    from aptabm.scenario.scenario import Scenario

MAX_EVENTS = 1e13


def refuse_early(spec: Spec, ticks_per_unit: int) -> None:
    """Refuse what the written keys alone put past a limit, before millions of ids are made."""
    if "horizon" in spec:
        _check_horizon(spec["horizon"], ticks_per_unit, "")
    changeable = spec.get("script") or spec.get("overrides") or spec.get("blotto")
    from_file = {"file", "graph"} & set(spec.get("network", ()))
    defender = spec.get("defender", {}).get("strategy", "scheduled")
    if changeable or from_file or not traits_of("defender", defender).scheduled:
        return
    types = {fold(name): fields for name, fields in spec.get("types", {}).items()}
    scans = 0.0
    for _, entry in entries(spec):
        if entry.get("count", 1) >= 10_000:
            typed = types.get(fold(entry.get("type", "")), {})
            fields = default_fields(spec) | typed | entry
            if (gap := Distributions.of([fields["scan_interval"]]).mean[0]) * ticks_per_unit >= 1:
                scans += entry["count"] * spec.get("horizon", 0) / gap
    _check_events({"scans": scans}, spec.get("replications", 1), "at least")


def _check_horizon(horizon: float, ticks_per_unit: int, origin: str) -> None:
    ticks = to_ticks(horizon, ticks_per_unit)
    if ticks >= TICK_LIMIT:
        raise Invalid(
            f"{origin}is past the limit of {(TICK_LIMIT - 1) / ticks_per_unit:.4g} time units. "
            "Shorten it, or choose a longer time_unit.",
            "horizon",
        )
    if ticks < 1:
        raise Invalid(f"{origin}is shorter than one tick. Choose a shorter time_unit.", "horizon")


def _check_events(counts: dict[str, float], replications: int, roughly: str) -> None:
    if not (events := sum(counts.values()) * replications) <= MAX_EVENTS:
        raise Invalid(
            f"the run would take {roughly} {events:.2g} events, mostly "
            f"{max(counts, key=counts.__getitem__)}, and the limit is {MAX_EVENTS:.0e}. "
            "Shorten the horizon, slow the moves down or use fewer replications.",
            "horizon",
        )


def check_times(scenario: Scenario, spec: Spec) -> None:
    origin = "" if "horizon" in spec else f"the default of {scenario.horizon:g} "
    _check_horizon(scenario.horizon, scenario.ticks_per_unit, origin)
    if scenario.ticks(scenario.warmup) >= scenario.ticks(scenario.horizon):
        raise Invalid(f"must end before the horizon, at {scenario.horizon:g} time units.", "warmup")
    if scenario.blotto and scenario.ticks(scenario.blotto.round) < 1:
        raise Invalid("is shorter than one tick, so the run would never end.", "blotto", "round")


def check_operations(scenario: Scenario, live: Step | None = None) -> None:
    """Check the scenario, or only a step that is taken during its run."""
    uses = live.set.get if live else scenario.uses
    has_week = scenario.has_pools or uses("scan_at") or uses("scan_duration")
    if has_week and not 1440 <= scenario.ticks(scenario.duration("1d")) <= TICK_LIMIT // 64:
        raise Invalid("is too far from a day for a calendar to be kept in its ticks.", "time_unit")
    if uses("scan_at") and not scenario.defender.traits.scheduled:
        cause = "chooses its own intervals, so it cannot follow `scan_at`, as `scheduled` does."
        raise Invalid(cause, "defender")
    for step in [live] if live else scenario.script:
        for field in step.set.keys() & {"scan_duration", "restore_downtime"}:
            if Distributions.of([step.set[field]]).mean[0] == np.inf:  # type: ignore[list-item]
                raise Invalid("cannot be `never`.", "script", step.position, "set", field)


def check_blotto(scenario: Scenario, spec: Spec, roster: Roster) -> None:
    if scenario.blotto is None:
        return
    if not scenario.fleet.data.any():
        path = where_written(spec, roster, "data", 0)
        raise Invalid("every device has 0 data, so the Blotto game has no prize.", *path)
    if scenario.blotto.mode == "race":
        return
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
        if field in scenario.written:
            holders = [
                (key, name, field)
                for key in ("types", "overrides")
                for name, fields in spec.get(key, {}).items()
                if field in fields
            ]
            if field in roster.own:
                row = int(absent(roster.own[field]).argmin())
                holders.append(where_written(spec, roster, field, row))  # type: ignore[arg-type]
            raise Invalid(cause, *(holders[0] if holders else ("defaults", field)))


def count_events(
    scenario: Scenario, spec: Spec, roster: Roster, intervals: Distributions | None = None
) -> float:
    """Roughly the events in one replication, erring high where a strategy sets the pace.

    `intervals` are those that the defender's strategy has been found to play.
    """
    fleet, blotto, horizon = scenario.fleet, scenario.blotto, scenario.horizon
    counts = {"devices": float(len(fleet) + sum(len(step.devices) for step in scenario.script))}
    if blotto:
        counts["rounds"] = horizon / blotto.round * len(fleet)
    if not blotto or blotto.mode == "race":
        scans = _moves(scenario, spec, roster, "scan_interval")
        if not scenario.defender.traits.scheduled:
            level = fleet.max_interval / (scenario.defender.grid or DEFAULT_GRID)
            scans = horizon / with_periods(scenario, "defender", Distributions.fixed(level)).first
        if intervals:
            scans = np.maximum(scans, horizon * _rates(intervals, scenario))
        # In a race the CPUs may all go to the device that is scanned most often.
        counts["scans"] = float(scans.sum() + (blotto.defender.cpus * scans.max() if blotto else 0))
        unprompted = scenario.conditions.sees >= LAST_SCAN
        counts["launches"] = counts["scans"]
        if scenario.attacker.traits.scheduled and unprompted.any():
            counts["launches"] = _moves(scenario, spec, roster, "attack_wait").sum()
        elif scenario.attacker.traits.equilibrium and unprompted.any():
            check_priced(fleet, unprompted)
            counts["launches"] += (horizon / periods(fleet)[1][unprompted]).sum()
        counts["breaches"] = min(counts["scans"], counts["launches"])
        if scenario.has_pools or scenario.uses("scan_duration"):
            counts["starts of scans"] = 2 * counts["scans"]
        directions = 1 if scenario.links.directed else 2
        counts["hops"] = horizon * directions * float(scenario.spreading_links.hop_rate.sum())
    _check_events(counts, scenario.replications, "about")
    return float(sum(counts.values()))


def _moves(scenario: Scenario, spec: Spec, roster: Roster, field: str) -> Floats:
    """How many moves each device sees when `field`, as the script changes it, spaces them."""
    cause = "is always 0, or less than a tick, so the run would never end."
    if field == "attack_wait":
        cause += f" Under `sees: {scenario.attacker.sees}` it must leave time between launches."
    half_tick = 0.5 / scenario.ticks_per_unit
    gaps: Distributions = getattr(scenario.fleet, field)
    if gaps.mean.min() < half_tick:
        row = int(gaps.mean.argmin())
        path = where_written(spec, roster, field, row)
        raise Invalid(f"the {field} of {shown(roster.id[row])} {cause}", *path)
    rates = _rates(gaps, scenario)
    if field == "scan_interval":
        for step in scenario.script:
            if step.set.get("scan_at"):
                rates[step.devices] = np.maximum(rates[step.devices], 1 / scenario.duration("1d"))
    moves = rates * scenario.horizon
    steps = [step for step in scenario.script if field in step.set]
    if steps:
        gaps = Distributions.of([step.set[field] for step in steps])  # type: ignore[misc]
        if gaps.mean.min() < half_tick:
            raise Invalid(cause, "script", steps[gaps.mean.argmin()].position, "set", field)
        for step, rate in zip(steps, _rates(gaps, scenario), strict=True):
            moves[step.devices] += (rate - rates[step.devices]) * max(scenario.horizon - step.at, 0)
            rates[step.devices] = rate
    return moves


def _rates(gaps: Distributions, scenario: Scenario) -> Floats:
    """Moves per time unit."""
    rates = 1 / np.maximum(gaps.mean, 1 / scenario.ticks_per_unit)
    endless = (gaps.mean == np.inf) & (gaps.kind >= Kind.DISCRETE)
    if endless.any():
        places, index = np.unique(gaps.first[endless].astype(np.intp), return_inverse=True)
        by_table = np.array([_rate_until_never(gaps.tables[place], scenario) for place in places])
        rates[endless] = by_table[index]
    return rates


def _rate_until_never(table: Distribution, scenario: Scenario) -> float:
    """Moves go on at the pace of the finite outcomes until the last outcome, never, is drawn."""
    pace = float(np.dot(table.values[:-1], table.probs[:-1]))
    return 1 / max(pace, table.probs[-1] * scenario.horizon, 1 / scenario.ticks_per_unit)
