"""A scenario: everything that the user describes, checked, resolved and frozen."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import FrozenInstanceError
from datetime import datetime
from functools import cached_property
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING, Any

import numpy as np

from aptabm.arrays import Flags, Texts
from aptabm.errors import InputError, Invalid, KeyPath, counted, hint
from aptabm.files import replacing
from aptabm.fingerprint import fingerprint
from aptabm.io.document import MAX_BYTES, BadDocument, line_of, parse
from aptabm.io.table import squash
from aptabm.io.text import read_text
from aptabm.scenario import clock, quantities
from aptabm.scenario.bundled import bundled_names, bundled_path
from aptabm.scenario.distributions import Distribution, Distributions
from aptabm.scenario.fields import RANDOM_FIELDS
from aptabm.scenario.resolved import Asset, Blotto, Conditions, Fleet, Links, Player, Pool, Step
from aptabm.scenario.resolving import generators
from aptabm.scenario.resolving.overridden import open_devices, overridden_keys
from aptabm.scenario.resolving.resolution import Resolution, resolve
from aptabm.scenario.resolving.selection import unmapped
from aptabm.scenario.sizing import aiming, limits
from aptabm.scenario.sizing.horizon import LongRun, long_run
from aptabm.scenario.syntax import schema
from aptabm.scenario.syntax.settings import apply_settings, replace_keys

if TYPE_CHECKING:
    import networkx as nx

_INIT_OPTIONS = {
    **dict.fromkeys((".csv", ".tsv", ".xlsx"), "inventory"),
    **dict.fromkeys(
        (".gml", ".graphml", ".xml", ".gexf", ".mtx", ".edges", ".edgelist"), "network"
    ),
}


class Scenario:
    """Takes the keys of a scenario file. Times are floats in time units."""

    name: str
    time_unit: float  # in seconds
    ticks_per_unit: int
    horizon: float
    warmup: float
    settling_time: float  # until the long run begins, roughly; 0 where a horizon is written
    replications: int
    adds_replications: bool  # none were written, so a run may need more
    seed: int
    fleet: Fleet
    links: Links
    widest_links: Links  # each at the highest rate that it has at any time
    closed_links: Flags  # by a `hop_rate` of 0 of their own, at first
    start: datetime | None
    scanners: Pool | None
    responders: Pool | None
    assets: tuple[Asset, ...]
    defender: Player
    attacker: Player
    script: tuple[Step, ...]  # by time, then as written
    late_steps: int  # left out of the script, because the run ends before them
    blotto: Blotto | None
    conditions: Conditions
    notes: tuple[str, ...]  # what reading the inputs found worth telling
    expected_events: float  # in one replication, roughly

    _document: Mapping[str, Any]
    _file: Path | None
    _resolution: Resolution

    def __init__(self, /, **keys: Any) -> None:
        with _without_place():
            document = replace_keys({}, keys)
        self._build(document, None, None)

    def _build(self, document: Any, file: Path | None, before: Resolution | None) -> Scenario:
        vars(self).update(_document=document, _file=file)
        try:
            resolution = resolve(document, file, before)
            vars(self).update(resolution.attributes, _resolution=resolution)
            spec, roster = resolution.spec, resolution.roster
            length = LongRun(spec.get("warmup", 0.0), spec.get("horizon", 0.0), 0.0)
            length = length if "horizon" in spec else long_run(self, spec.get("warmup"))
            vars(self).update(length._asdict())
            limits.check_times(self, spec)
            limits.check_operations(self)
            aiming.check_durations(self)
            limits.check_blotto(self, spec, roster)
            vars(self)["expected_events"] = limits.count_events(self, spec, roster)
        except Invalid as problem:
            raise self.error(problem.path, problem.cause) from None
        return self

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"a scenario is frozen; use scenario.replace({name}=...)")

    def __delattr__(self, name: str) -> None:
        raise FrozenInstanceError("a scenario is frozen")

    def __repr__(self) -> str:
        return (
            f"<Scenario {self.name!r}: {counted(len(self.fleet), 'device')}, "
            f"{counted(len(self.links), 'link')}, horizon {self.horizon:g}>"
        )

    def replace(self, /, **keys: Any) -> Scenario:
        """A scenario with these top-level keys replaced. None removes a key."""
        with _without_place():
            document = replace_keys(self._document, keys)
        return self._derive(document)

    def with_settings(self, settings: Mapping[str, Any]) -> Scenario:
        """A scenario with single keys changed, such as `attacker.alpha`. Text is read as YAML."""
        with _without_place():
            document = apply_settings(self._document, settings)
        return self._derive(document)

    @property
    def overrides(self) -> dict[str, dict[str, Any]]:
        """A copy of the `overrides` key as it was written: device fields by id."""
        written = self._document.get("overrides") or {}
        return {device: dict(fields) for device, fields in written.items()}

    @property
    def written_script(self) -> list[Any]:
        """The entries of the `script` key as they were written."""
        return list(self._document.get("script") or ())

    @property
    def is_contest(self) -> bool:
        """Whether Blotto rounds alone decide who holds what, with no scans or attacks."""
        return self.blotto is not None and self.blotto.mode == "contest"

    def events_with(self, intervals: Distributions) -> float:
        """`expected_events` for a defender that plays these. Too many raise `InputError`."""
        try:
            return limits.count_events(
                self, self._resolution.spec, self._resolution.roster, intervals
            )
        except Invalid as problem:
            shortest = f"{intervals.mean.min() * self.time_unit:.2g} seconds"
            cause = f"this strategy scans as often as every {shortest}, so {problem.cause}"
            raise self.error(("defender",), cause) from None

    def _derive(self, document: Any) -> Scenario:
        return object.__new__(Scenario)._build(document, self._file, self._resolution)

    def ticks(self, time: float) -> int:
        """A time in whole ticks, exactly."""
        return clock.to_ticks(time, self.ticks_per_unit)

    def duration(self, text: object) -> float:
        """A duration such as `6h`, in time units."""
        return quantities.duration(text, self.time_unit)

    def row(self, device_id: str) -> int:
        """A device's position in the fleet."""
        return self._resolution.roster.row(str(device_id))

    def step_for(self, device_id: str, fields: Mapping[str, Any]) -> Step:
        """A step that sets these fields of one device, checked as the script's are."""
        try:
            entry = schema.check({"script": [{"at": 0, "set": fields}]}, self.time_unit)["script"][
                0
            ]
        except Invalid as problem:
            raise InputError(_located("", problem.path[3:], problem.cause)) from None
        if "scan_interval" in entry["set"] and entry["set"]["scan_interval"] == Distribution.fixed(
            0
        ):
            raise InputError("scan_interval: is 0, so the run would never end.")
        if "hop_rate" in entry["set"]:
            raise InputError("hop_rate: belongs to links. Use `set_link`.")
        if "scan_interval" in entry["set"]:
            entry["set"].setdefault("scan_at", 0.0)
        step = Step(0.0, np.array([self.row(device_id)]), entry["set"], None, -1)
        try:
            limits.check_operations(self, step)
        except Invalid as problem:
            raise InputError(_located("", problem.path[-1:], problem.cause)) from None
        return step

    def error(self, key_path: KeyPath, message: str) -> InputError:
        """An error about a key, which names the file and line that it came from."""
        line = line_of(self._document, key_path)
        if self._file is None or line is None:
            return InputError(_located("", key_path, message))
        place = f"{self._file}:{line}" if line else str(self._file)
        return InputError(_located(place, key_path, message))

    @cached_property
    def written(self) -> frozenset[str]:
        """The dotted keys that the user wrote. Device fields are bare, wherever they stood."""
        return frozenset(_written(self._resolution))

    @cached_property
    def overridden(self) -> tuple[str, ...]:
        """The written keys, such as `defaults.data`, that every device or link overrides."""
        return tuple(sorted(overridden_keys(self._resolution)))

    @cached_property
    def spreading_links(self) -> Links:
        """Each with about the highest rate at which hops and aimed launches cross it."""
        return aiming.spreading_links(self)

    @cached_property
    def spreading(self) -> Flags:
        """The devices that a hop or an aimed launch can leave or reach along a link."""
        if not self.attacker.traits.aims:
            return self.conditions.linked
        return np.isin(np.arange(len(self.fleet)), self.spreading_links.arcs()[:2])

    @property
    def has_pools(self) -> bool:
        return bool(self.scanners or self.responders)

    @property
    def links_follow_seed(self) -> bool:
        """Whether another `seed` would generate another network."""
        network = self._resolution.spec.get("network", {})
        if "generator" not in network or "seed" in network:
            return False
        return isinstance(generators.check(network, len(self.fleet))[0].build, str)

    def column(self, name: str) -> Texts:
        """Each device's `type`, or its cell in a column of the inventory."""
        columns = {
            **self.fleet.extra,
            "type": self.fleet.type,
            "id": self.fleet.id,
            "name": self.fleet.name,
        }
        [heading] = unmapped({str(name): []}, self._resolution.spec)
        squashed = {squash(known): known for known in columns}
        if (known := heading if heading in columns else squashed.get(squash(heading))) is None:
            advice = hint(heading, columns) or f" They have {', '.join(columns)}."
            raise InputError(f"The devices have no column {name!r}.{advice}")
        return columns[known]

    def uses(self, field: str) -> bool:
        """Whether any device has, or is given by the script, a value above 0 in this field.

        `scanners` and `responders` count as fields.
        """
        if field in ("scanners", "responders"):
            return getattr(self, field) is not None
        column = getattr(self.fleet, field)
        is_scripted = any(step.set.get(field) for step in self.script)
        return is_scripted or bool((column.mean if field in RANDOM_FIELDS else column).any())

    def left_to_default(self, field: str) -> Flags:
        """The devices for which nothing was written in this field."""
        return dict(open_devices(self._resolution, field))[""]

    @cached_property
    def graph(self) -> nx.Graph:
        """The network, with device ids as nodes and a `hop_rate` on each link."""
        import networkx as nx

        graph = nx.DiGraph() if self.links.directed else nx.Graph()
        ids, links = self.fleet.id, self.links
        graph.add_nodes_from(ids.tolist())
        rows = zip(ids[links.source], ids[links.target], links.hop_rate.tolist(), strict=True)
        graph.add_weighted_edges_from(rows, weight="hop_rate")
        return graph

    @cached_property
    def fingerprint(self) -> str | None:
        """A hash of all inputs when first asked, or None if a user's code cannot be pinned down."""
        derived = ("ticks_per_unit", "late_steps", "notes", "expected_events")
        names = (name for name in Scenario.__annotations__ if name not in derived)
        return fingerprint([getattr(self, name) for name in names if not name.startswith("_")])

    @cached_property
    def digest(self) -> str:
        """The fingerprint, or else random digits, which no other scenario shares."""
        return self.fingerprint or token_hex(32)

    def save(self, folder: str | os.PathLike[str], prefix: str = "") -> Path:
        """Write scenario.yaml, with whatever it needs to reopen anywhere, and return its path.

        `prefix` starts each file's name, so that several scenarios can share a folder.
        """
        from aptabm.scenario.saving import save

        with replacing(path := Path(folder, f"{prefix}scenario.yaml")) as staging:
            save(self, self._resolution, staging, prefix)
        return path


def load(source: str | os.PathLike[str], settings: Mapping[str, Any] | None = None) -> Scenario:
    """Read a YAML or JSON scenario, given its path or the name of a bundled one.

    `settings` apply as in `with_settings`, but before any check, so they can complete the file.
    """
    path = Path(source)
    if not os.path.isfile(path):  # noqa: PTH113 (this one never raises)
        path = bundled_path(str(source)) or path
    if not os.path.exists(path):  # noqa: PTH110
        names = bundled_names()
        nearby = [str(file) for file in Path().glob("*.y*ml")]
        advice = hint(str(source), names + nearby) or f" Bundled: {', '.join(names)}."
        raise InputError(f"{source}: no such file or bundled scenario.{advice}")
    if option := _INIT_OPTIONS.get(path.suffix.lower()):
        raise _not_a_scenario(path, option)
    try:
        document = parse(read_text(path, MAX_BYTES))
    except BadDocument as problem:
        raise InputError(f"{path}:{problem.line}: {problem.cause}") from None
    if not isinstance(document, dict):
        raise InputError(
            f"{path}:1: expected a scenario: keys and values such as `devices: 3`. To start from "
            "a list of devices or links, use `aptabm init --inventory` or `--network`."
        )
    if "nodes" in document and "devices" not in document and {"links", "edges"} & set(document):
        raise _not_a_scenario(path, "network")
    with _without_place():
        document = apply_settings(document, settings or {})
    return object.__new__(Scenario)._build(document, path, None)


Source = Scenario | str | os.PathLike[str]  # text is a path, or the name of a bundled scenario


def as_scenario(source: Source) -> Scenario:
    if isinstance(source, Scenario):
        return source
    if isinstance(source, str | os.PathLike):
        return load(source)
    raise InputError(f"Expected a Scenario, a path or a bundled name, not {type(source).__name__}.")


def _not_a_scenario(path: Path, option: str) -> InputError:
    other = ", or with `--network` if it lists links" * (option == "inventory")
    return InputError(
        f"{path}: is not a scenario. Write one around it with "
        f"`aptabm init --{option} {shlex.quote(str(path))}`{other}."
    )


@contextmanager
def _without_place() -> Iterator[None]:
    """Report a fault in a value that came from no file."""
    try:
        yield
    except Invalid as problem:
        raise InputError(_located("", problem.path, problem.cause)) from None


def _located(place: str, path: KeyPath, message: str) -> str:
    return ": ".join(filter(None, [place, ".".join(map(str, path)), message]))


def _written(resolution: Resolution) -> Iterator[str]:
    spec = resolution.spec
    yield from spec
    for key in ("network", "defender", "attacker", "blotto"):
        yield from (f"{key}.{inner}" for inner in spec.get(key, ()))
    for side in ("defender", "attacker") if "blotto" in spec else ():
        yield from (f"blotto.{side}.{inner}" for inner in spec["blotto"][side])
    yield from resolution.roster.own
    if not np.isnan(resolution.wiring.links.hop_rate).all():
        yield "hop_rate"
    yield from spec.get("defaults", ())
    for key in ("types", "overrides"):
        for fields in spec.get(key, {}).values():
            yield from fields
    for entry in spec.get("script", ()):
        yield from entry.get("set", ())
