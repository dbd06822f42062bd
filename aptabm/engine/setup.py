"""A scenario made ready for either engine, and the batches in which it is run."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from hashlib import blake2b
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np

from aptabm.arrays import Ints
from aptabm.engine.links import Arcs
from aptabm.errors import InputError
from aptabm.rules.clocks import NEVER
from aptabm.rules.outcome import MAX_EVENTS
from aptabm.rules.random.sampling import packed
from aptabm.rules.state import Neighbours
from aptabm.scenario.distributions import Distribution, Distributions, Kind
from aptabm.scenario.resolved import EVERY_SCAN
from aptabm.scenario.scenario import Scenario
from aptabm.scenario.sizing.timescales import TimeScales
from aptabm.strategies.players import Players
from aptabm.strategies.view import neighbours

Made = TypeVar("Made")
MIN_BINS, MAX_BINS, MAX_BIN_CELLS = 100, 1024, 10_000_000
_AGENT_BYTES, _MAX_MODEL_BYTES = 10_000, 4e9


class Batch(NamedTuple):
    """Some replications of the devices `Setup.order[start:stop]`."""

    replications: range
    start: int
    stop: int
    timeline: bool = False  # whether to record the first of them
    max_events: int = 0

    @property
    def width(self) -> int:
        return self.stop - self.start


class Setup:
    """What every batch of a run shares."""

    def __init__(self, scenario: Scenario, players: Players) -> None:
        self.scenario, self.players = scenario, players
        self.horizon = scenario.ticks(scenario.horizon)
        self.warmup = scenario.ticks(scenario.warmup)
        # Devices that can affect each other must run together, in time order, so they come first.
        self.coupled = scenario.conditions.linked | players.couples
        rewired = [step.devices for step in scenario.script if step.links is not None]
        self.changes_links = bool(rewired)
        for devices in rewired + [asset.devices for asset in scenario.assets]:
            self.coupled[devices] = True
        self.coupled_count = int(self.coupled.sum())
        self.order = np.argsort(~self.coupled, kind="stable")
        self.place = np.empty_like(self.order)
        self.place[self.order] = np.arange(len(self.order))
        self.may_lag = players.blind[0] and not players.couples
        self.has_operations = scenario.has_pools or any(
            map(scenario.uses, ("scan_duration", "scan_at"))
        )
        self.run_key = keys_of([str(scenario.seed)])[0]
        self.bin_ticks = self._bin_ticks()
        self._made: dict[Any, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # Addresses mean nothing in another process, so it makes its own.
        return Setup, (self.scenario, self.players)

    def once(self, key: Any, make: Callable[[], Made]) -> Made:
        """What `make` gave when this key was first asked for, by whichever thread."""
        return self._made[key] if key in self._made else self._made.setdefault(key, make())

    @cached_property
    def arcs(self) -> Arcs:
        return Arcs(self.scenario.links, self.place, self.coupled)

    @cached_property
    def all_arcs(self) -> Arcs:
        """Also those of links that are closed, which a live model may open."""
        return Arcs(self.scenario.links, self.place, np.ones(len(self.order), bool))

    @cached_property
    def memberships(self) -> tuple[Ints, Ints]:
        """The assets of each place in turn, and where each coupled place's begin."""
        assets = self.scenario.assets
        places = self.place[np.concatenate([np.empty(0, int), *(each.devices for each in assets)])]
        numbers = np.repeat(np.arange(len(assets)), [len(each.devices) for each in assets])
        counts = np.bincount(places, minlength=self.coupled_count)
        return numbers[np.argsort(places, kind="stable")], np.append(0, np.cumsum(counts))

    @cached_property
    def traced(self) -> Neighbours | None:
        if not self.scenario.defender.traits.traces:
            return None
        rows, bounds = neighbours(self.scenario.links, len(self.order))
        return Neighbours(bounds, rows)

    @cached_property
    def flags(self) -> dict[str, Any]:
        """By row, which of the rules' slower paths each device needs, now or by the script."""
        scenario = self.scenario
        scales = TimeScales(scenario.fleet, scenario.script)
        waits = scenario.fleet.attack_wait
        is_spared = (waits.kind == Kind.FIXED) & (waits.first == np.inf) & self.players.blind[1]
        for step in scenario.script:
            if "attack_wait" in step.set:
                is_spared[step.devices] = False
        is_spared |= ~scenario.fleet.is_entry
        return {
            "is_spared": is_spared,
            "may_lag": (is_spared | (scenario.conditions.sees != EVERY_SCAN)) & self.may_lag,
            "is_staged": (scales.most("scan_duration", "mean") > 0) | scenario.has_pools,
            "has_restore": scenario.fleet.restore_downtime.mean > 0,
            "is_valued": scenario.fleet.breach_cost.mean > 0,
            "is_entry": scenario.fleet.is_entry,
            "coupled": self.coupled,
        }

    def whole(self, replication: int, timeline: bool = False) -> Batch:
        """One replication of every device."""
        if not isinstance(replication, Integral) or not 0 <= replication < 2**62:
            raise InputError(f"replication must be a whole number from 0, not {replication!r}.")
        only = range(replication, replication + 1)
        return Batch(only, 0, len(self.order), timeline, MAX_EVENTS * timeline)

    @property
    def fits_simpy(self) -> bool:
        return self._model_bytes <= _MAX_MODEL_BYTES

    @property
    def _model_bytes(self) -> int:
        return (self.players.bytes_per_device + _AGENT_BYTES) * len(self.order)

    def check_fits_simpy(self) -> None:
        devices, size = len(self.order), self._model_bytes
        if not self.fits_simpy:
            raise self.scenario.error(
                ("devices",),
                f"as SimPy processes and Mesa agents, {devices:,} devices would need "
                f"{size / 1e9:.3g} GB, past the limit of {_MAX_MODEL_BYTES / 1e9:g} GB. Larger "
                "fleets run on the compiled engine.",
            )

    def device_keys(self, batch: Batch) -> Any:
        """What sets each device's random streams apart: a hash of its id."""
        ids, part = self.scenario.fleet.id, self.order[batch.start : batch.stop]
        return self.once(("keys", batch.start, batch.stop), lambda: keys_of(ids[part].tolist()))

    def ticks(self, times: Any) -> Any:
        ticks = np.minimum(times * float(self.scenario.ticks_per_unit) + 0.5, float(NEVER + 1))
        return np.minimum(ticks.astype(np.int64), NEVER)

    def shape(self, streams: Any, column: Distributions, rows: Ints) -> None:
        """Give STREAM records the distributions of these rows."""
        kind, first = column.kind[rows], column.first[rows]
        streams["kind"], streams["first"], streams["second"] = kind, first, column.second[rows]
        if not column.tables:
            return
        addresses, sizes = self.once(
            ("tables", id(column)),
            lambda: np.array([(self.address(each), len(each.values)) for each in column.tables]).T,
        )
        tabled = kind >= Kind.DISCRETE
        which = first[tabled].astype(np.intp)
        streams["table"][tabled], streams["second"][tabled] = addresses[which], sizes[which]

    def address(self, table: Distribution) -> int:
        """Where the samplers find a table."""
        return self.once(table, lambda: packed(table)).ctypes.data  # which keeps it alive

    def _bin_ticks(self) -> int:
        devices = len(self.order)
        useful = max(int(self.scenario.expected_events) // (10 * devices), MIN_BINS)
        bins = min(useful, MAX_BINS, max(MAX_BIN_CELLS // devices, 1))
        ticks, unit = -(-self.horizon // bins), self.scenario.ticks_per_unit
        # Whole time units, where they fit, keep regular scans from beating against the bins.
        return ticks if ticks < unit else min(-(-ticks // unit) * unit, self.horizon)


def keys_of(texts: list[str]) -> Any:
    empty, digests = blake2b(digest_size=8), []
    for text in texts:
        hashed = empty.copy()  # quicker than a new one
        hashed.update(text.encode("utf-8", "surrogatepass"))
        digests.append(hashed.digest())
    return np.frombuffer(b"".join(digests), "<u8")
