"""A scenario: everything that the user describes, checked, resolved and frozen."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import FrozenInstanceError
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
from aptabm.io.table import find
from aptabm.io.text import read_text
from aptabm.scenario import saving
from aptabm.scenario.bundled import bundled_names, bundled_path
from aptabm.scenario.distributions import Distribution, Distributions
from aptabm.scenario.resolved import ResolvedScenario, Step
from aptabm.scenario.resolving import generators
from aptabm.scenario.resolving.conflicts import check_calendars
from aptabm.scenario.resolving.resolution import Resolution
from aptabm.scenario.resolving.script import device_changes
from aptabm.scenario.sizing import limits
from aptabm.scenario.syntax.notation import read_distribution
from aptabm.scenario.syntax.schema import CHANGES
from aptabm.scenario.syntax.settings import apply_settings, replace_keys
from aptabm.scenario.tables.measurements import samples_from
from aptabm.scenario.tables.sources import Sources

if TYPE_CHECKING:
    import networkx as nx

_ATTRIBUTES = tuple(ResolvedScenario.__annotations__)
# These follow from the others or change no result, so the digest leaves them out.
_DERIVED = {"ticks_per_unit", "data_unit", "late_steps", "notes", "expected_events"}
_DERIVED |= {"spreading", "spreading_links"}
_INVENTORIES = (".csv", ".tsv", ".xlsx")
_NETWORKS = (".gml", ".graphml", ".xml", ".gexf", ".mtx", ".edges", ".edgelist")


class Scenario(ResolvedScenario):
    """Everything that a run needs, checked and frozen. Its times are floats in time units.

    Args:
        **keys: The keys of a scenario file. `devices` may also be a pandas frame, `network` a
            networkx graph, and `defender` or `attacker` a strategy object.

    Example:
        >>> Scenario(devices=3, defaults={"attack_duration": "10h"}, horizon="30d")
        <Scenario 'scenario': 3 devices, 0 links, horizon 30>
    """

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
            resolution = Resolution(document, file, before)
        except Invalid as problem:
            raise self.error(problem.path, problem.cause) from None
        vars(self).update(
            {name: vars(resolution)[name] for name in _ATTRIBUTES}, _resolution=resolution
        )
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
        """A scenario with whole top-level keys replaced.

        Args:
            **keys: The new values. None removes a key.

        Example:
            >>> load("quickstart").replace(horizon="4w", seed=1).horizon
            28.0
        """
        with _without_place():
            document = replace_keys(self._document, keys)
        return object.__new__(Scenario)._build(document, self._file, self._resolution)

    def with_settings(self, settings: Mapping[str, Any]) -> Scenario:
        """A scenario with single keys changed, as by `--set`.

        Args:
            settings: The new values by dotted key. Text is read as YAML, and None removes a key.
                Devices and assets go by their ids or positions, and steps by their positions.

        Example:
            >>> load("quickstart").with_settings({"devices.orders.data": "9 TB"}).fleet.data.max()
            np.float64(9000.0)
        """
        with _without_place():
            document = apply_settings(self._document, settings)
        return object.__new__(Scenario)._build(document, self._file, self._resolution)

    def save(self, folder: str | os.PathLike[str], prefix: str = "") -> Path:
        """Write scenario.yaml, with whatever it needs to reopen anywhere, and return its path.

        Args:
            folder: Where the files go. It is made if need be.
            prefix: Starts each file's name, so that several scenarios can share a folder.
        """
        with replacing(path := Path(folder, f"{prefix}scenario.yaml")) as staging:
            saving.save(self._resolution, staging, prefix)
        return path

    def row(self, device_id: str) -> int:
        """A device's position in the fleet."""
        return self._resolution.wiring.roster.row(str(device_id))

    def column(self, name: str) -> Texts:
        """Each device's `id`, `name` or `type`, or its cell in a column of the inventory."""
        columns = self._resolution.wiring.roster.labels | {"type": self.fleet.type}
        if (heading := find(str(name), columns)) is None:
            advice = hint(str(name), columns) or f" They have {', '.join(columns)}."
            raise InputError(f"The devices have no column {name!r}.{advice}")
        return columns[heading]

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
        return fingerprint([getattr(self, name) for name in _ATTRIBUTES if name not in _DERIVED])

    @cached_property
    def digest(self) -> str:
        """The fingerprint, or else random digits, which no other scenario shares."""
        return self.fingerprint or token_hex(32)

    # What was written, for notes and for studies that vary a scenario.

    @cached_property
    def written(self) -> frozenset[str]:
        """The dotted keys that the user wrote. Device fields are bare, wherever they stood."""
        spec, wiring = self._resolution.spec, self._resolution.wiring
        keys = {*spec, *wiring.roster.own, *self._resolution.layers.written}
        for key in ("network", "defender", "attacker", "blotto"):
            keys.update(f"{key}.{inner}" for inner in spec.get(key, ()))
        for side in ("defender", "attacker") if self.blotto else ():
            keys.update(f"blotto.{side}.{inner}" for inner in spec["blotto"][side])
        if not np.isnan(wiring.links.hop_rate).all():
            keys.add("hop_rate")
        return frozenset(keys.union(*(entry.get("set", ()) for entry in spec.get("script", ()))))

    @cached_property
    def overridden(self) -> tuple[str, ...]:
        """The written keys, such as `defaults.data`, that every device or link overrides."""
        keys = [*self._resolution.layers.overridden()]
        own_rates = self._resolution.wiring.links.hop_rate
        if "network.hop_rate" in self.written and len(own_rates) and not np.isnan(own_rates).any():
            keys.append("network.hop_rate")
        return tuple(sorted(keys))

    @property
    def overrides(self) -> dict[str, dict[str, Any]]:
        """A copy of the `overrides` key as it was written: device fields by id."""
        written = self._document["overrides"] if "overrides" in self.written else {}
        return {device: dict(fields) for device, fields in dict(written).items()}

    @property
    def written_script(self) -> list[Any]:
        """The entries of the `script` key as they were written."""
        return list(self._document["script"]) if "script" in self.written else []

    @property
    def links_follow_seed(self) -> bool:
        """Whether another `seed` would generate another network."""
        if "network.generator" not in self.written or "network.seed" in self.written:
            return False
        return generators.check(self._resolution.spec["network"], len(self.fleet))[0].is_random

    def left_to_default(self, field: str) -> Flags:
        """The devices for which nothing was written in this field."""
        return self._resolution.layers.left_to_default(field)

    def read_once(self, time: Any) -> Any:
        """A random time as a distribution that many devices can share, or as given if it is bad."""
        sources = Sources(self._resolution.sources.folder, self._resolution.sources.results)
        with suppress(Invalid), samples_from(sources):
            return read_distribution(time, self.time_unit)
        return time  # for the error, which names a key

    # Checks of what becomes known only in a run.

    def error(self, key_path: KeyPath, message: str) -> InputError:
        """An error about a key, which names the file and line that it came from."""
        line = line_of(self._document, key_path)
        if self._file is None or line is None:
            return _located("", key_path, message)
        return _located(f"{self._file}:{line}" if line else str(self._file), key_path, message)

    def events_with(self, intervals: Distributions) -> float:
        """`expected_events` for a defender that plays these. Too many raise `InputError`."""
        try:
            return limits.count_events(self, self._resolution.layers.where_written, intervals)
        except Invalid as problem:
            shortest = f"{intervals.mean.min() * self.time_unit:.2g} seconds"
            cause = f"this strategy scans as often as every {shortest}, so {problem.cause}"
            raise self.error(("defender",), cause) from None

    def step_for(self, device_id: str, fields: Mapping[str, Any]) -> Step:
        """A step that sets these fields of one device, checked as the script's are."""
        with _without_place():
            changes = device_changes(CHANGES.read(fields, self.time_unit))
            check_calendars(self, changes.get)
        if changes.get("scan_interval") == Distribution.fixed(0):
            raise InputError("scan_interval: is 0, so the run would never end.")
        if "hop_rate" in changes:
            raise InputError("hop_rate: belongs to links. Use `set_link`.")
        return Step(0.0, np.array([self.row(device_id)]), changes, None, -1)


def load(source: str | os.PathLike[str], settings: Mapping[str, Any] | None = None) -> Scenario:
    """Read a scenario.

    Args:
        source: The path of a YAML or JSON file, or the name of a bundled scenario.
        settings: Changes as in `Scenario.with_settings`. They apply before any check, so they can
            complete the file.

    Example:
        >>> load("quickstart", {"horizon": "1w"})
        <Scenario 'Quickstart': 8 devices, 7 links, horizon 7>
    """
    path = Path(source)
    if not os.path.isfile(path):  # noqa: PTH113 (this one never raises)
        path = bundled_path(str(source)) or path
    if not os.path.exists(path):  # noqa: PTH110
        names = bundled_names()
        nearby = [str(file) for file in Path().glob("*.y*ml")]
        advice = hint(str(source), names + nearby) or f" Bundled: {', '.join(names)}."
        raise InputError(f"{source}: no such file or bundled scenario.{advice}")
    if (suffix := path.suffix.lower()) in _INVENTORIES + _NETWORKS:
        raise _not_a_scenario(path, "network" if suffix in _NETWORKS else "inventory")
    try:
        document = parse(read_text(path, MAX_BYTES)[0])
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
        raise _located("", problem.path, problem.cause) from None


def _located(place: str, path: KeyPath, message: str) -> InputError:
    return InputError(": ".join(filter(None, [place, ".".join(map(str, path)), message])))
