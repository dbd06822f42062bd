"""Turn the `network` key into links between the devices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from aptabm.arrays import Floats, Ints, Texts
from aptabm.errors import Invalid, counted, under
from aptabm.io.table import MAX_DEVICES, MAX_LINKS, Table
from aptabm.io.topologies.topology import Topology, of_ends
from aptabm.io.topologies.topology_files import read_topology
from aptabm.scenario.resolved import Links
from aptabm.scenario.resolving import generators
from aptabm.scenario.resolving.devices import entries, is_inventory, list_devices
from aptabm.scenario.resolving.matching import Unmatched, match, node_roster, with_node_attributes
from aptabm.scenario.syntax.schema import Spec
from aptabm.scenario.tables.roster import Roster
from aptabm.scenario.tables.sources import Sources
from aptabm.scenario.tables.units import read_column

_ORIGINS = ("edges", "file", "graph", "generator")
_FILE_OPTIONS = ("columns", "decimal", "sheet")


@dataclass(frozen=True, eq=False)
class Wiring:
    roster: Roster
    links: Links  # a link without a rate of its own has NaN
    nodes: Roster | None = None  # the topology's nodes, under the ids of their devices
    # The links as a file lists them, as pairs of rows, and their other columns, if they have any.
    listed: tuple[Ints, Mapping[str, Texts]] = (np.empty((0, 2), np.int64), {})


def wire(spec: Spec, sources: Sources) -> Wiring:
    network = spec.get("network", {})
    with under("network"):
        origin = _origin(network)
    if origin in (None, "generator"):
        if origin and "devices" in spec and not any(is_inventory(e) for _, e in entries(spec)):
            with under("network"):  # before any id is made
                generators.check(network, sum(e.get("count", 1) for _, e in entries(spec)))
        roster = list_devices(spec, sources)
        ends: Ints = np.empty((0, 2), np.int64)
        if origin:
            with under("network"):
                ends = generators.generate(network, len(roster), spec.get("seed", 0))
        source, target = ends.T.copy()
        rates = np.full(len(ends), np.nan)
        return Wiring(roster, Links(source, target, rates, network.get("directed", False)))

    devices = list_devices(spec, sources) if "devices" in spec else None
    with under("network"):
        topology, nodes, rates = _read(network, sources)
        label = "network.edges" if origin == "edges" else Path(topology.nodes.source).name
        if devices is None:
            if not len(nodes):
                raise Invalid("has no nodes, and no `devices` are listed.")
            if topology.doubt:
                raise topology.links.error(0, topology.doubt)
            roster, ends = nodes, topology.ends
        else:
            rows = _match(nodes, topology, devices, inline=origin == "edges")
            roster, ends = with_node_attributes(devices, nodes, rows), rows[topology.ends]
            nodes = replace(nodes, id=devices.id[rows])
    directed = network.get("directed", topology.directed)
    both = topology.two_way if directed and topology.two_way is not None else slice(0)
    returns = ends[both][:, ::-1]
    one_way = len(ends) - len(returns)
    ends, rates = np.concatenate([ends, returns]), np.concatenate([rates, rates[both]])
    listed: Any = ends[:0], {}
    if topology.others:
        listed = (
            ends,
            {name: np.append(cells, cells[both]) for name, cells in topology.others.items()},
        )
    links, findings = _merged(ends, rates, directed)
    if directed and one_way and origin == "file" and "directed" not in network:
        findings.append(
            f"the file makes {counted(one_way, 'link')} one-way, so a breach spreads only from "
            "source to target. For both ways, write `directed: false` under `network`."
        )
    notes = tuple(f"{label}: {note}" for note in (*topology.notes, *findings))
    nodes_kept = nodes if devices is None or topology.declares_nodes else None
    return Wiring(replace(roster, notes=roster.notes + notes), links, nodes_kept, listed)


def with_hop_rate(links: Links, spec: Spec) -> Links:
    """Give the network's `hop_rate` to each link that has none of its own."""
    usual = spec.get("network", {}).get("hop_rate", 0.0)
    return replace(links, hop_rate=np.where(np.isnan(links.hop_rate), usual, links.hop_rate))


def _origin(network: Spec) -> str | None:
    origins = [key for key in _ORIGINS if key in network]
    if len(origins) > 1:
        raise Invalid(f"cannot stand beside `{origins[0]}`. Keep one.", origins[1])
    if network and not origins:
        raise Invalid("needs `edges`, a `file` or a `generator` to say where the links are.")
    for owner, keys in [("generator", generators.PARAMETERS), ("file", _FILE_OPTIONS)]:
        for key in keys:
            if key in network and owner not in network:
                raise Invalid(f"only a network with a `{owner}` takes this.", key)
    return origins[0] if origins else None


def _read(network: Spec, sources: Sources) -> tuple[Topology, Roster, Floats]:
    """The topology, its nodes as devices, and each link's own rate."""
    if "edges" in network:
        edges = network["edges"]
        table = Table("network.edges", len(edges))
        topology = of_ends(table, [end for edge in edges for end in edge[:2]])
        rates = np.array([edge[2] for edge in edges], float)
        return topology, node_roster(topology, sources.time_unit), rates
    options: Spec = {key: network[key] for key in _FILE_OPTIONS if key in network}
    read = partial(_read_source, options=options, time_unit=sources.time_unit)
    return sources.read(network.get("file") or network["graph"], ("network", options), read)


def _read_source(
    source: Path | Topology, options: Spec, time_unit: float
) -> tuple[Topology, Roster, Floats]:
    topology = source if isinstance(source, Topology) else read_topology(source, options)
    if len(topology.keys) > MAX_DEVICES or len(topology.ends) > MAX_LINKS:
        raise Invalid(f"is past the limit of {MAX_DEVICES:,} devices or {MAX_LINKS:,} links.")
    rates = np.full(len(topology.ends), np.nan)
    for heading in topology.links.columns:
        column, notes = read_column(topology.links, heading, "hop_rate", time_unit)
        rates, topology = np.fmax(rates, column), replace(topology, notes=(*topology.notes, *notes))
    return topology, node_roster(topology, time_unit), rates


def _match(nodes: Roster, topology: Topology, devices: Roster, *, inline: bool) -> Ints:
    try:
        return match(nodes, topology, devices)
    except Unmatched as problem:
        if not inline:
            doubt = topology.doubt * (problem.node == 0)
            raise topology.nodes.error(problem.node, f"{problem.cause} {doubt}".strip()) from None
        link = int((topology.ends == problem.node).any(axis=1).argmax())
        raise Invalid(problem.cause, "edges", link) from None


def _merged(ends: Ints, rates: Floats, directed: bool) -> tuple[Links, list[str]]:
    """Drop self-loops, and keep the first of parallel links with the highest of their rates."""
    source, target = ends.T
    low, high = (
        (source, target) if directed else (np.minimum(source, target), np.maximum(source, target))
    )
    pairs, kept, notes = low * MAX_DEVICES + high, source != target, []
    loops = len(ends) - int(kept.sum())
    # Sorting values is much quicker than sorting rows, so only the repeated pairs are grouped.
    ordered = np.sort(pairs[kept])
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        suspects = np.flatnonzero(np.isin(source, np.divmod(repeated, MAX_DEVICES)) & kept)
        _, first, group = np.unique(pairs[suspects], return_index=True, return_inverse=True)
        highest = rates[suspects[first]]
        with np.errstate(invalid="ignore"):
            np.fmax.at(highest, group, rates[suspects])
        differ = ", keeping the highest hop_rate" * bool((rates[suspects] < highest[group]).any())
        notes.append(f"merged {counted(len(repeated), 'parallel link')}{differ}.")
        rates = rates.copy()
        kept[suspects] = False
        kept[suspects[first]], rates[suspects[first]] = True, highest
    if loops:
        notes.append(f"dropped {counted(loops, 'self-loop')}.")
    return Links(source[kept], target[kept], rates[kept], directed), notes
