"""A network as a file or a graph describes it, before its nodes are matched to devices."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from unicodedata import normalize

import numpy as np

from aptabm.arrays import Flags, Ints, Texts
from aptabm.errors import Invalid, shown
from aptabm.io.table import MAX_DEVICES, MAX_LINKS, Table, of_records, packed, squash, unpack

Record = Mapping[Any, Any]


@dataclass(frozen=True, eq=False)
class Topology:
    keys: list[str]  # what the links call each node
    nodes: Table  # their attributes
    ends: Ints  # a row of two nodes for each link, repeats and self-loops included
    links: Table  # only the columns that hold a hop_rate
    directed: bool = False
    two_way: Flags | None = None  # the links that go both ways even if the network is directed
    keys_are_serial: bool = False  # the format numbers its nodes, so labels make better ids
    declares_nodes: bool = True
    notes: tuple[str, ...] = ()
    others: Mapping[str, Texts] = field(default_factory=dict)  # the links' other columns
    doubt: str = ""  # why the first link may be a header, which a list of devices would settle

    def with_directions(self, one_way: Flags) -> Topology:
        """This topology, given which of its links go only from source to target."""
        return replace(self, directed=True, two_way=~one_way) if one_way.any() else self


def names_hop_rate(heading: str) -> bool:
    """Whether a heading is `hop_rate`, with at most a unit or a remark in brackets."""
    stem = squash(re.split(r"[(\[/]", heading)[0])
    return bool(re.fullmatch(r"hoprate((per|each|a(?=[dhwmy])).+|.+ly|pct|percent)?", stem))


def first_mentions(numbers: Ints) -> Ints:
    """Where each number first appears, given that they count up from 0 as they do."""
    return np.searchsorted(np.maximum.accumulate(numbers), np.arange(numbers.max(initial=-1) + 1))


def of_ends(links: Table, names: list[str], mentions: Ints | None = None) -> Topology:
    """The topology of a bare list of links, with its nodes in order of first mention.

    Args:
        links: A row for each link.
        names: The source and the target of each link in turn.
        mentions: If given, each end in turn as a place in `names`, which then need not repeat.
    """
    if not "".join(names).isascii():  # é may be one character or two, and is the same name
        first: dict[str, str] = {}
        names = [first.setdefault(normalize("NFC", name), name) for name in names]
    places: dict[str, int] = {}
    ends = np.array([places.setdefault(name, len(places)) for name in names], np.int64)
    ends = ends if mentions is None else ends[mentions]
    lines = links.lines[first_mentions(ends) // 2] if len(links.lines) else ()
    nodes = Table(links.source, len(places), lines=lines, noun="node")
    return Topology(list(places), nodes, ends.reshape(-1, 2), links, declares_nodes=False)


def of_elements(
    source: str,
    nodes: Sequence[tuple[Any, Record]],
    links: Sequence[tuple[Any, Any, Record]],
    node_lines: Any = (),
    link_lines: Any = (),
    **others: Any,
) -> Topology:
    """The topology of declared nodes and links, each with its attributes."""
    node_table = of_records(source, "node", [record for _, record in nodes], node_lines)
    node_table = replace(node_table, names=[key for key, _ in nodes])
    attributes = of_records(source, "link", [record for _, _, record in links], link_lines)
    rates = {name: cells for name, cells in attributes.columns.items() if names_hop_rate(name)}
    link_table = replace(attributes, columns=rates)
    places: dict[Any, int] = {}
    for row, (key, _) in enumerate(nodes):
        if key is None:
            raise node_table.error(row, "this node has no id.")
        if places.setdefault(key, row) != row:
            raise node_table.error(row, f"two nodes have the id {shown(key)}.")
    ends = np.array([places.get(end, -1) for link in links for end in link[:2]], np.int64)
    if (ends < 0).any():
        row, side = divmod(int(ends.argmin()), 2)
        end = links[row][side]
        cause = (
            "lacks an end" if end is None else f"ends at {shown(end)}, which is a group or no node"
        )
        raise link_table.error(row, f"this link {cause}.")
    keys = unpack(packed(places))
    columns = {name: np.array(attributes.cells(name), object) for name in attributes.columns}
    return Topology(keys, node_table, ends.reshape(-1, 2), link_table, others=columns, **others)


def of_graph(graph: Any) -> Topology:
    """A networkx graph."""
    if graph.number_of_nodes() > MAX_DEVICES or graph.number_of_edges() > MAX_LINKS:
        raise Invalid(
            f"the graph is past the limit of {MAX_DEVICES:,} nodes or {MAX_LINKS:,} links."
        )
    nodes, links = list(graph.nodes(data=True)), list(graph.edges(data=True))
    return of_elements("the graph", nodes, links, directed=graph.is_directed())
