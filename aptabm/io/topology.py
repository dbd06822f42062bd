"""A network as a file or a graph describes it, before its nodes are matched to devices."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np

from aptabm.arrays import Ints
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
    keys_are_serial: bool = False  # the format numbers its nodes, so labels make better ids
    declares_nodes: bool = True
    notes: tuple[str, ...] = ()


def names_hop_rate(heading: str) -> bool:
    """Whether a heading is `hop_rate`, with at most a unit or a remark in brackets."""
    return bool(
        re.fullmatch(r"hoprate(per.+|.+ly|pct|percent)?", squash(re.split(r"[(\[/]", heading)[0]))
    )


def of_ends(links: Table, sources: Sequence[str], targets: Sequence[str]) -> Topology:
    """The topology of a bare list of links, with its nodes in order of first mention."""
    ends = [""] * (2 * len(sources))
    ends[0::2], ends[1::2] = sources, targets
    if not "".join(ends).isascii():  # é may be one character or two, and is the same name
        first: dict[str, str] = {}
        ends = [first.setdefault(normalize("NFC", end), end) for end in ends]
    places: dict[str, int] = {}
    rows = np.array([places.setdefault(end, len(places)) for end in ends], np.int64)
    lines: Any = ()
    if len(links.lines):
        first_mention = np.flatnonzero(np.diff(np.maximum.accumulate(rows), prepend=-1))
        lines = np.asarray(links.lines)[first_mention // 2]
    nodes = Table(links.source, len(places), lines=lines, noun="node")
    return Topology(list(places), nodes, rows.reshape(-1, 2), links, declares_nodes=False)


def of_elements(
    source: str,
    nodes: Sequence[tuple[Any, Record]],
    links: Sequence[tuple[Any, Any, Record]],
    node_lines: Sequence[int] = (),
    link_lines: Sequence[int] = (),
    **others: Any,
) -> Topology:
    """The topology of declared nodes and links, each with its attributes."""
    node_table = of_records(source, "node", [record for _, record in nodes], node_lines)
    link_table = of_records(source, "link", _only_rates(links), link_lines)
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
        cause = "lacks an end" if end is None else f"ends at {shown(end)}, which is no node"
        raise link_table.error(row, f"this link {cause}.")
    keys = unpack(packed(places))
    return Topology(keys, node_table, ends.reshape(-1, 2), link_table, **others)


def of_graph(graph: Any) -> Topology:
    """A networkx graph."""
    if graph.number_of_nodes() > MAX_DEVICES or graph.number_of_edges() > MAX_LINKS:
        raise Invalid(
            f"the graph is past the limit of {MAX_DEVICES:,} nodes or {MAX_LINKS:,} links."
        )
    nodes, links = list(graph.nodes(data=True)), list(graph.edges(data=True))
    return of_elements("the graph", nodes, links, directed=graph.is_directed())


def _only_rates(links: Iterable[tuple[Any, Any, Record]]) -> list[Record]:
    records = [link[2] for link in links]
    names = {name for record in records for name in record}
    rates = {name for name in names if names_hop_rate(str(name))}
    if not rates:
        return [{}] * len(records)
    return [{key: value for key, value in record.items() if key in rates} for record in records]
