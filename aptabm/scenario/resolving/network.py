"""Turn the `network` key into links between the devices."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from aptabm.arrays import Floats, Ints, Texts
from aptabm.errors import Invalid, counted, under
from aptabm.io.table import MAX_DEVICES, MAX_LINKS, Table
from aptabm.io.topologies.topology import Topology, of_ends
from aptabm.io.topologies.topology_files import read_topology
from aptabm.scenario.resolved import Links
from aptabm.scenario.resolving import generators
from aptabm.scenario.resolving.devices import is_inventory, list_devices
from aptabm.scenario.resolving.matching import INLINE, match, node_roster, with_node_attributes
from aptabm.scenario.syntax.schema import Spec, entries
from aptabm.scenario.tables.parsing import read_column
from aptabm.scenario.tables.roster import Roster
from aptabm.scenario.tables.sources import Sources

_ORIGINS = ("edges", "file", "graph", "generator")
_FILE_OPTIONS = ("columns", "decimal", "sheet")


@dataclass(frozen=True, eq=False)
class Wiring:
    """The devices and the links between them."""

    roster: Roster
    links: Links  # a link without a rate of its own has NaN
    nodes: Roster | None = None  # the topology's nodes, under the ids of their devices
    # If a file's links have other columns: its links, repeats included, and those.
    listed: Links | None = None
    listed_columns: Mapping[str, Texts] = field(default_factory=dict)


def wire(spec: Spec, sources: Sources, time_unit: float) -> Wiring:
    network = spec.get("network", {})
    with under("network"):
        origin = _origin(network)
        listed = [entry for _, entry in entries(spec)]
        if origin == "generator" and listed and not any(map(is_inventory, listed)):
            count = sum(entry.get("count", 1) for entry in listed)
            generators.check(network, count)  # before any id is made
    if origin in (None, "generator"):
        roster = list_devices(spec, sources, time_unit)
        ends: Ints = np.empty((0, 2), np.int64)
        if origin:
            with under("network"):
                ends = generators.generate(network, len(roster), spec.get("seed", 0))
        source, target = ends.T.copy()
        rates = np.full(len(ends), np.nan)
        return Wiring(roster, Links(source, target, rates, network.get("directed", False)))

    devices = list_devices(spec, sources, time_unit) if "devices" in spec else None
    with under("network"):
        topology, nodes, rates = _read(network, sources, time_unit)
        if devices is None:
            if not len(nodes):
                raise Invalid("has no nodes, and no `devices` are listed.")
            if topology.doubt:
                raise topology.links.error(0, topology.doubt)
            roster, ends = nodes, topology.ends
        else:
            rows = match(nodes, topology, devices)
            roster, ends = with_node_attributes(devices, nodes, rows), rows[topology.ends]
            nodes = replace(nodes, id=devices.id[rows])

    # In a directed network, a link that goes both ways becomes two.
    directed = network.get("directed", topology.directed)
    both = topology.two_way if directed and topology.two_way is not None else slice(0)
    one_way = len(ends) - len(ends[both])
    ends, rates = np.concatenate([ends, ends[both][:, ::-1]]), np.append(rates, rates[both])
    columns = {name: np.append(cells, cells[both]) for name, cells in topology.others.items()}
    links, findings = _merged(ends, rates, directed)
    if directed and one_way and origin == "file" and "directed" not in network:
        findings.append(
            f"the file makes {counted(one_way, 'link')} one-way, so a breach spreads only from "
            "source to target. For both ways, write `directed: false` under `network`."
        )
    label = Path(topology.nodes.source).name
    notes = (*roster.notes, *(f"{label}: {note}" for note in (*topology.notes, *findings)))
    declared = nodes if devices is None or topology.declares_nodes else None
    as_listed = Links(ends[:, 0], ends[:, 1], rates, directed) if columns else None
    return Wiring(replace(roster, notes=notes), links, declared, as_listed, columns)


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


def _read(network: Spec, sources: Sources, time_unit: float) -> tuple[Topology, Roster, Floats]:
    """The topology, its nodes as devices, and each link's own rate."""
    if (edges := network.get("edges")) is not None:
        topology = of_ends(Table(INLINE, len(edges)), [end for edge in edges for end in edge[:2]])
        rates = np.array([edge[2] if edge[2:] else np.nan for edge in edges])
        return topology, node_roster(topology, time_unit), rates
    options = {key: network[key] for key in _FILE_OPTIONS if key in network}
    return sources.read(network.get("file") or network["graph"], _read_source, options, time_unit)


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


def _merged(ends: Ints, rates: Floats, directed: bool) -> tuple[Links, list[str]]:
    """Drop self-loops, and keep the first of parallel links with the highest of their rates."""
    source, target = low, high = ends[:, 0], ends[:, 1]
    if not directed:
        low, high = np.minimum(source, target), np.maximum(source, target)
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
