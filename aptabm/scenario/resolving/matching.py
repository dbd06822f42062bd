"""Turn a topology's nodes into devices, or find the devices that they stand for."""

from dataclasses import replace

import numpy as np

from aptabm.arrays import Ints
from aptabm.errors import InputError, Invalid, hint, shown
from aptabm.io.table import find, fold, listed
from aptabm.io.topologies.topology import Topology
from aptabm.scenario.tables import headings
from aptabm.scenario.tables.columns import filled, put
from aptabm.scenario.tables.inventory import roster_of
from aptabm.scenario.tables.roster import Roster, blanks

INLINE = "network.edges"  # the source of links that the scenario itself lists
_SEVERAL = -1


def node_roster(topology: Topology, time_unit: float) -> Roster:
    """The nodes as devices. Attributes that are named like device fields apply."""
    table = topology.nodes
    chosen: dict[str, str] = {}
    for heading in table.columns:
        if key := headings.natural_key(heading):
            chosen.setdefault(key, heading)
    label = find("label", table.columns)
    if label and (topology.keys_are_serial or "name" not in chosen):
        chosen["name"] = label
    names = [name if name.strip() else "" for name in table.cells(chosen.get("name"))]
    ids = topology.keys
    if topology.keys_are_serial:
        ids = [name.strip() or key for name, key in zip(names, ids, strict=True)]
    return roster_of(table, chosen, ids, names, time_unit)


def match(nodes: Roster, topology: Topology, devices: Roster) -> Ints:
    """The row of each node's device, by id or else by name."""
    spellings = [nodes.id.tolist(), topology.keys, nodes.name.tolist()]
    for spelling in spellings[:2]:
        rows = [devices.rows.get(word, _SEVERAL) for word in spelling]
        if _SEVERAL not in rows and len(set(rows)) == len(rows):
            return np.array(rows, np.int64)

    def error(node: int, cause: str) -> InputError:
        if topology.nodes.source == INLINE:
            return Invalid(cause, "edges", int((topology.ends == node).any(axis=1).argmax()))
        return topology.nodes.error(node, f"{cause} {topology.doubt * (node == 0)}".strip())

    ids, names = devices.id.tolist(), devices.name.tolist()
    exact = [devices.rows, _index(names)]
    folded = [_index([*map(fold, ids)]), _index([*map(fold, names)])]
    rows, taken, unknown = [], set(), []
    for node, words in enumerate(zip(*spellings, strict=True)):
        found = [index[word] for word in words for index in exact if word in index]
        found = found or [index[w] for w in map(fold, words) for index in folded if w in index]
        if not found:
            unknown.append(node)
            continue
        if found[0] == _SEVERAL:
            raise error(node, f"several devices are named {shown(words[0])}. Use their ids.")
        # A list of links may spell one device in two ways; declared nodes are distinct.
        if found[0] in taken and topology.declares_nodes:
            raise error(node, f"two nodes match the device {shown(ids[found[0]])}.")
        taken.add(found[0])
        rows.append(found[0])
    if unknown:
        first, *others = nodes.id[unknown].tolist()
        cause = f"unknown device {shown(first)}: no id or name matches.{hint(first, ids)}"
        if others:
            cause += (
                f" In all, {len(unknown):,} of {len(nodes):,} nodes match none; "
                f"the others are {listed(others)}."
            )
        raise error(unknown[0], cause)
    return np.array(rows, np.int64)


def with_node_attributes(devices: Roster, nodes: Roster, rows: Ints) -> Roster:
    """Each device takes from its node whatever it does not say itself."""
    count = len(devices)
    placed = replace(
        nodes,
        type=put(blanks(count), rows, nodes.type),
        own={field: put(filled(field, None, count), rows, c) for field, c in nodes.own.items()},
        extra={heading: put(blanks(count), rows, cells) for heading, cells in nodes.extra.items()},
    )
    return devices.backed_by(placed)


def _index(words: list[str]) -> dict[str, int]:
    index: dict[str, int] = {}
    for row, word in enumerate(words):
        index[word] = _SEVERAL if word in index else row
    return index
