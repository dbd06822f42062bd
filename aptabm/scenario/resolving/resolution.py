"""Resolve a written scenario in stages, redoing only those that a change touches."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from aptabm.arrays import Flags
from aptabm.errors import under
from aptabm.io.document import is_null
from aptabm.scenario import calendar, clock, quantities
from aptabm.scenario.resolved import ResolvedScenario, Step
from aptabm.scenario.resolving import players
from aptabm.scenario.resolving.conflicts import check_conflicts
from aptabm.scenario.resolving.fleet import resolve_fleet
from aptabm.scenario.resolving.layers import Layers, check_names, default_of
from aptabm.scenario.resolving.network import Wiring, wire, with_hop_rate
from aptabm.scenario.resolving.script import at_their_widest, resolve_script
from aptabm.scenario.resolving.selection import Selector
from aptabm.scenario.resolving.targets import resolve_assets, resolve_entry
from aptabm.scenario.sizing import limits
from aptabm.scenario.sizing.horizon import long_run
from aptabm.scenario.sizing.timescales import spreading
from aptabm.scenario.syntax.schema import SCENARIO, Spec
from aptabm.scenario.tables.measurements import samples_from
from aptabm.scenario.tables.sources import Sources


class Resolution(ResolvedScenario):
    """A resolved scenario, and the stages on the way to it.

    Args:
        document: The scenario as it was written.
        file: Where it came from, which gives its name and the folder of its paths.
        before: The scenario that this is a variant of.
    """

    document: Mapping[str, Any]
    sources: Sources
    spec: Spec  # the checked keys
    wiring: Wiring
    layers: Layers
    is_entry: Flags
    steps: tuple[Step, ...]  # of the script, those past the horizon included

    def __init__(
        self, document: Mapping[str, Any], file: Path | None, before: Resolution | None
    ) -> None:
        folder = before.sources.folder if before else (file.parent if file else Path()).absolute()
        sources = Sources(folder, before.sources.results if before else {})
        with under("time_unit"):
            unit = document.get("time_unit")
            time_unit = quantities.DAY if is_null(unit) else quantities.unit_seconds(unit)
        if before and before.time_unit != time_unit:
            before = None  # every time means something else

        vars(self).update(vars(before) if before else {})
        self.document, self.sources = document, sources
        self.time_unit, self.ticks_per_unit = time_unit, clock.ticks_per_unit(time_unit)
        with samples_from(sources):
            changed = self._check(before)
            if before and _has_same_wiring(self.spec, before.spec):
                sources.results |= sources.earlier
            else:
                usual_interval = default_of("scan_interval", self.day)
                limits.refuse_early(self.spec, self.ticks_per_unit, usual_interval)
                self.wiring = wire(self.spec, sources, time_unit)
                before, changed = None, set(SCENARIO.keys)
        sources.earlier = {}

        stem = os.fsencode(file.stem).decode(errors="replace") if file else "scenario"
        self.name, self.seed = self.spec.get("name", stem), self.spec.get("seed", 0)
        self.replications = self.spec.get("replications", 20)
        self.adds_replications = "replications" not in self.spec
        self.notes = self.wiring.roster.notes
        for player in (before.defender, before.attacker) if before else ():
            if not player.traits.is_built_in:  # its class may have been loaded since
                changed.add(player.role)
        if changed - {"name", "seed"}:
            self._resolve(changed, before.layers if before else None)
            self._size()

    def _check(self, before: Resolution | None) -> set[str]:
        """Check the top-level keys that have changed, and return them."""
        new = self.document
        old, checked = (before.document, before.spec) if before else ({}, {})
        changed = {key for key in {*new, *old} if new.get(key) is not old.get(key)}
        kept = {key: value for key, value in checked.items() if key not in changed}
        fresh = {key: value for key, value in new.items() if key not in kept and key != "$schema"}
        self.spec = kept | SCENARIO.read(fresh, self.time_unit)
        return changed

    def _resolve(self, changed: set[str], layers: Layers | None) -> None:
        """Each stage names the keys that it depends on, and is redone if one of them changed."""
        spec, wiring, roster = self.spec, self.wiring, self.wiring.roster
        selector = Selector(wiring)
        if changed & {"types", "overrides"}:
            check_names(spec, roster)
        if changed & {"defaults", "types", "overrides"}:
            self.layers = Layers(spec, roster, self.day, layers)
            self.data_unit = "GB" if self.layers.has_sizes else ""
            if layers and layers.columns["scan_at"] is not self.layers.columns["scan_at"]:
                changed.add("scan_at")
        if "blotto" in changed:
            self.blotto = players.resolve_blotto(spec, self.day)
        if "entry" in changed:
            self.is_entry = resolve_entry(spec, selector)
        if changed & {"defaults", "types", "overrides", "blotto", "entry"}:
            self.fleet = resolve_fleet(
                self.layers, self.is_entry, self.day, is_contest=self.is_contest
            )
        if "assets" in changed:
            self.assets = resolve_assets(spec, selector)
        if "network" in changed:
            self.links = with_hop_rate(wiring.links, spec)
            self.closed_links = wiring.links.hop_rate == 0
        if "script" in changed:
            self.steps = resolve_script(spec, selector, wiring.links)
        if changed & {"network", "script", "horizon"}:
            self.script = tuple(
                step for step in self.steps if step.comes_by(spec.get("horizon", np.inf))
            )
            self.late_steps = len(self.steps) - len(self.script)
            self.widest_links = at_their_widest(self.links, self.script)
        if "defender" in changed:
            self.defender = players.resolve_player(spec, "defender")
        if "attacker" in changed:
            self.attacker = players.resolve_player(spec, "attacker")
        if changed & {"network", "script", "horizon", "defender", "attacker", "scan_at"}:
            has_rate = ~np.isnan(wiring.links.hop_rate) | ("hop_rate" in spec.get("network", ()))
            self.conditions = players.resolve_conditions(self, roster, has_rate)
        if changed & {"start", "scanners", "responders"}:
            self.start = calendar.read_start(spec["start"]) if "start" in spec else None
            self.scanners = players.resolve_pool(spec.get("scanners"))
            self.responders = players.resolve_pool(spec.get("responders"))

    def _size(self) -> None:
        spec = self.spec
        self.spreading_links, self.spreading = spreading(self)
        if "horizon" in spec:
            self.warmup, self.horizon = spec.get("warmup", 0.0), spec["horizon"]
            self.settling_time = 0.0
        else:
            self.warmup, self.horizon, self.settling_time = long_run(self, spec.get("warmup"))
        limits.check_times(self, is_written="horizon" in spec)
        check_conflicts(self, spec, self.layers)
        self.expected_events = limits.count_events(self, self.layers.where_written)


def _has_same_wiring(spec: Spec, old: Spec) -> bool:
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
