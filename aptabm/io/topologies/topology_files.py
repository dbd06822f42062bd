"""Choose the reader of a topology file."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from aptabm.errors import Invalid, under
from aptabm.io.delimited import is_workbook, table_text
from aptabm.io.text import format_suffix
from aptabm.io.topologies import graph_files
from aptabm.io.topologies.edge_list import read_edge_list
from aptabm.io.topologies.topology import Topology

# Each reader, with what its files open with and their suffixes.
_FORMATS: list[tuple[Callable[[str, str], Topology], str, tuple[str, ...]]] = [
    (graph_files.read_gexf, r"(?s)\s*(?=<).*<gexf", (".gexf",)),
    (graph_files.read_graphml, r"\s*<(\?xml|graphml)", (".graphml", ".xml")),
    (graph_files.read_node_link, r"\s*\{", (".json",)),
    (graph_files.read_matrix_market, r"%+MatrixMarket", (".mtx",)),
    (graph_files.read_gml, r"(?s).*\bgraph\s*\[", (".gml",)),
]
_UNREAD = (".zip", ".dot", ".gv", ".net", ".yaml", ".yml", ".adjlist")


def read_topology(path: Path, options: Mapping[str, Any]) -> Topology:
    """Read a file in the format that its opening shows or, failing that, its suffix.

    Args:
        path: The file, perhaps compressed.
        options: The user's `columns`, `decimal` and `sheet`, which only an edge list takes.
    """
    suffix = format_suffix(path)
    with under("file"):
        if suffix in _UNREAD:
            raise Invalid(
                f"{path.name} must be GraphML, GML, GEXF, node-link JSON, Matrix Market or an edge "
                "list. Adjacency lists, DOT, Pajek and ZIP archives are not read."
            )
        text, notes = table_text(path, options.get("sheet"))
    readers = [read for read, start, _ in _FORMATS if re.match(start, text[:2000])]
    readers += [read for read, _, suffixes in _FORMATS if suffix in suffixes]
    if not readers:
        topology = read_edge_list(str(path), text, options, is_sheet=is_workbook(path))
    elif options:
        raise Invalid("only an edge list takes this.", next(iter(options)))
    else:
        topology = readers[0](str(path), text)
    return replace(topology, notes=(*notes, *topology.notes))
