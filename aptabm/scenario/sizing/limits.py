"""Refuse a run that could never end, or would take too long."""

from collections.abc import Callable

import numpy as np

from aptabm.arrays import Floats
from aptabm.errors import Invalid, KeyPath, shown
from aptabm.io.table import fold
from aptabm.scenario.clock import TICK_LIMIT, to_ticks
from aptabm.scenario.distributions import Distribution, Distributions, Kind
from aptabm.scenario.registry import traits_of
from aptabm.scenario.resolved import DEFAULT_GRID, LAST_SCAN, ResolvedScenario
from aptabm.scenario.sizing.flipit import check_priced, periods, with_periods
from aptabm.scenario.syntax.schema import Spec, entries

MAX_EVENTS = 1e13

WhereWritten = Callable[[str, int], KeyPath]  # the key that gave a device, by row, a field


def refuse_early(spec: Spec, ticks_per_unit: int, usual_interval: Distribution) -> None:
    """Refuse what the written keys alone put past a limit, before millions of ids are made."""
    if "horizon" not in spec:
        return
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
            fields = spec.get("defaults", {}) | types.get(fold(entry.get("type", "")), {}) | entry
            gap = Distributions.of([fields.get("scan_interval", usual_interval)]).mean[0]
            if gap * ticks_per_unit >= 1 and not fields.get("scan_at"):
                scans += entry["count"] * spec["horizon"] / gap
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


def check_times(scenario: ResolvedScenario, *, is_written: bool) -> None:
    origin = "" if is_written else f"the default of {scenario.horizon:g} "
    _check_horizon(scenario.horizon, scenario.ticks_per_unit, origin)
    if scenario.ticks(scenario.warmup) >= scenario.ticks(scenario.horizon):
        raise Invalid(f"must end before the horizon, at {scenario.horizon:g} time units.", "warmup")
    if scenario.blotto and scenario.ticks(scenario.blotto.round) < 1:
        raise Invalid("is shorter than one tick, so the run would never end.", "blotto", "round")


def count_events(
    scenario: ResolvedScenario, where_written: WhereWritten, intervals: Distributions | None = None
) -> float:
    """Roughly the events in one replication, erring high where a strategy sets the pace.

    `intervals` are those that the defender's strategy has been found to play.
    """
    fleet, blotto, horizon = scenario.fleet, scenario.blotto, scenario.horizon
    counts = {"devices": float(len(fleet) + sum(len(step.devices) for step in scenario.script))}
    if blotto:
        counts["rounds"] = horizon / blotto.round * len(fleet)
    if not blotto or blotto.mode == "race":
        scans = _moves(scenario, where_written, "scan_interval")
        if not scenario.defender.traits.scheduled:
            level = fleet.max_interval / (scenario.defender.grid or DEFAULT_GRID)
            scans = horizon / with_periods(scenario, "defender", Distributions.fixed(level)).first
        if intervals:
            scans = np.maximum(scans, horizon * _rates(intervals, scenario))
        # In a race the CPUs may all go to the device that is scanned most often.
        counts["scans"] = float(scans.sum() + (blotto.defender.cpus * scans.max() if blotto else 0))
        unprompted = scenario.conditions.sees >= LAST_SCAN  # it launches by its own clock
        counts["launches"] = counts["scans"]
        if scenario.attacker.traits.scheduled and np.count_nonzero(unprompted):
            counts["launches"] = _moves(scenario, where_written, "attack_wait").sum()
        elif scenario.attacker.traits.equilibrium and np.count_nonzero(unprompted):
            check_priced(fleet, unprompted)
            counts["launches"] += (horizon / periods(fleet)[1][unprompted]).sum()
        counts["breaches"] = min(counts["scans"], counts["launches"])
        if scenario.has_pools or scenario.uses("scan_duration"):
            counts["starts of scans"] = 2 * counts["scans"]
        directions = 1 if scenario.links.directed else 2
        counts["hops"] = horizon * directions * float(scenario.spreading_links.hop_rate.sum())
    _check_events(counts, scenario.replications, "about")
    return float(sum(counts.values()))


def _moves(scenario: ResolvedScenario, where_written: WhereWritten, field: str) -> Floats:
    """How many moves each device sees when `field`, as the script changes it, spaces them."""
    cause = "is always 0, or less than a tick, so the run would never end."
    if field == "attack_wait":
        cause += f" Under `sees: {scenario.attacker.sees}` it must leave time between launches."
    half_tick = 0.5 / scenario.ticks_per_unit
    gaps: Distributions = getattr(scenario.fleet, field)
    if gaps.mean[row := int(gaps.mean.argmin())] < half_tick:
        path = where_written(field, row)
        raise Invalid(f"the {field} of {shown(scenario.fleet.id[row])} {cause}", *path)
    rates = _rates(gaps, scenario)
    if field == "scan_interval":
        for step in scenario.script:
            if step.set.get("scan_at"):
                rates[step.devices] = np.maximum(rates[step.devices], 1 / scenario.day)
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


def _rates(gaps: Distributions, scenario: ResolvedScenario) -> Floats:
    """Moves per time unit."""
    rates = 1 / np.maximum(gaps.mean, 1 / scenario.ticks_per_unit)
    if gaps.tables and (endless := (gaps.mean == np.inf) & (gaps.kind >= Kind.DISCRETE)).any():
        places, index = np.unique(gaps.first[endless].astype(np.intp), return_inverse=True)
        by_table = np.array([_rate_until_never(gaps.tables[place], scenario) for place in places])
        rates[endless] = by_table[index]
    return rates


def _rate_until_never(table: Distribution, scenario: ResolvedScenario) -> float:
    """Moves go on at the pace of the finite outcomes until the last outcome, never, is drawn."""
    pace = float(np.dot(table.values[:-1], table.probs[:-1]))
    return 1 / max(pace, table.probs[-1] * scenario.horizon, 1 / scenario.ticks_per_unit)
