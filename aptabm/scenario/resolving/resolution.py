"""Resolve a written scenario into its parts, redoing only what a change touches."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from aptabm.errors import under
from aptabm.io.document import is_null
from aptabm.scenario import calendar, clock, quantities
from aptabm.scenario.resolved import Links, Pool, Step
from aptabm.scenario.resolving.fleet import check_types, layered_columns, one_day, resolve_fleet
from aptabm.scenario.resolving.network import Wiring, wire, with_hop_rate
from aptabm.scenario.resolving.players import resolve_blotto, resolve_conditions, resolve_player
from aptabm.scenario.resolving.script import resolve_script
from aptabm.scenario.resolving.targets import resolve_assets
from aptabm.scenario.sizing import limits
from aptabm.scenario.syntax import schema
from aptabm.scenario.syntax.schema import Spec
from aptabm.scenario.tables.columns import Column
from aptabm.scenario.tables.measurements import samples_from
from aptabm.scenario.tables.roster import Roster
from aptabm.scenario.tables.sources import Sources


@dataclass(frozen=True, eq=False)
class Resolution:
    """A scenario's attributes, and the stages on the way to them."""

    document: Mapping[str, Any]
    sources: Sources
    samples: Sources  # the files that distributions name
    spec: Spec
    wiring: Wiring
    layered: Mapping[str, Column]
    steps: tuple[Step, ...]  # of the script, those past the horizon included
    attributes: Mapping[str, Any]

    @property
    def roster(self) -> Roster:
        return self.wiring.roster


def resolve(
    document: Mapping[str, Any], file: Path | None, before: Resolution | None
) -> Resolution:
    folder = before.sources.folder if before else (file.parent if file else Path()).absolute()
    known = before.samples.results if before else {}
    samples = Sources(folder, 0.0, known, dict(known))
    with samples_from(samples):
        return _resolve(document, file, before, samples)


def _resolve(
    document: Mapping[str, Any], file: Path | None, before: Resolution | None, samples: Sources
) -> Resolution:
    unit = document.get("time_unit")
    with under("time_unit"):
        time_unit = quantities.DAY if is_null(unit) else quantities.unit_seconds(unit)
    if before and before.attributes["time_unit"] != time_unit:
        before = None
    spec = _check(document, time_unit, before)

    if before and _same_sources(spec, before.spec):
        sources, wiring = before.sources, before.wiring
    else:
        limits.refuse_early(spec, clock.ticks_per_unit(time_unit))
        sources = Sources(samples.folder, time_unit, before.sources.results if before else {})
        wiring = wire(spec, sources)
        sources.earlier, before = {}, None
    roster = wiring.roster

    def unchanged(*keys: str) -> bool:
        return before is not None and all(spec.get(k) is before.spec.get(k) for k in keys)

    known = {}
    if before and unchanged("types", "overrides"):
        old, new = before.spec.get("defaults", {}), spec.get("defaults", {})
        known = {f: column for f, column in before.layered.items() if old.get(f) == new.get(f)}
    else:
        check_types(spec, roster)
    layered = layered_columns(spec, roster, known)

    earlier = before.attributes if before else {}
    blotto = resolve_blotto(spec, one_day(spec))
    if unchanged("defaults", "types", "overrides", "blotto", "entry"):
        fleet = earlier["fleet"]
    else:
        fleet = resolve_fleet(spec, roster, layered, bool(blotto and blotto.mode == "contest"))
    links = earlier["links"] if unchanged("network") else with_hop_rate(wiring.links, spec)
    steps = before.steps if before and unchanged("script") else resolve_script(spec, wiring)
    script = tuple(step for step in steps if step.comes_by(spec.get("horizon", np.inf)))
    widest = _at_their_widest(links, script)
    defender, attacker = resolve_player(spec, "defender"), resolve_player(spec, "attacker")
    has_rate = ~np.isnan(wiring.links.hop_rate) | ("hop_rate" in spec.get("network", ()))
    attributes = {
        "name": spec.get(
            "name", os.fsencode(file.stem).decode(errors="replace") if file else "scenario"
        ),
        "time_unit": time_unit,
        "ticks_per_unit": clock.ticks_per_unit(time_unit),
        "replications": spec.get("replications", 20),
        "adds_replications": "replications" not in spec,
        "seed": spec.get("seed", 0),
        "fleet": fleet,
        "links": links,
        "defender": defender,
        "attacker": attacker,
        "assets": earlier["assets"] if unchanged("assets") else resolve_assets(spec, roster),
        "script": script,
        "late_steps": len(steps) - len(script),
        "widest_links": widest,
        "closed_links": wiring.links.hop_rate == 0,
        "start": calendar.read_start(spec["start"]) if "start" in spec else None,
        "scanners": _pool(spec.get("scanners")),
        "responders": _pool(spec.get("responders")),
        "blotto": blotto,
        "conditions": resolve_conditions(roster, fleet, widest, has_rate, defender, attacker),
        "notes": roster.notes,
    }
    return Resolution(document, sources, samples, spec, wiring, layered, steps, attributes)


def _pool(written: Spec | None) -> Pool | None:
    if not written:
        return None
    hours = calendar.read_hours(written["hours"]) if "hours" in written else calendar.ALWAYS
    return Pool(written["count"], hours, written.get("isolate", False))


def _at_their_widest(links: Links, script: tuple[Step, ...]) -> Links:
    if not (steps := [step for step in script if step.links is not None]):
        return links
    rates = links.hop_rate.copy()
    for step in steps:
        rates[step.links] = np.maximum(rates[step.links], step.hop_rate)
    return replace(links, hop_rate=rates)


def _check(document: Mapping[str, Any], time_unit: float, before: Resolution | None) -> Spec:
    """The checked keys. One that has not changed is the very object that it was."""
    kept = {
        key: value
        for key, value in (before.spec.items() if before else ())
        if before and document.get(key) is before.document[key]
    }
    fresh = {key: value for key, value in document.items() if key not in kept and key != "$schema"}
    return kept | schema.check(fresh, time_unit)


def _same_sources(spec: Spec, old: Spec) -> bool:
    """Whether the devices and links would come out as before, so that no file is read again."""
    if spec.get("devices") is not old.get("devices"):
        return False
    network, old_network = spec.get("network", {}), old.get("network", {})
    if "generator" in network and "seed" not in network and spec.get("seed") != old.get("seed"):
        return False
    if not network or not old_network:
        return network == old_network
    if "file" in network and network.get("hop_rate") == old_network.get("hop_rate"):
        return network is old_network  # naming a file anew picks up any edit to it
    return network is old_network or network | {"hop_rate": 0} == old_network | {"hop_rate": 0}
