"""Topology files, one module per format."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aptabm.errors import Invalid, under
from aptabm.io.delimited import MAX_FILE_BYTES
from aptabm.io.edge_list import read_edge_list
from aptabm.io.gml import read_gml
from aptabm.io.graphml import read_graphml
from aptabm.io.node_link import read_node_link
from aptabm.io.text import read_text
from aptabm.io.topology import Topology

_BY_SUFFIX = {
    ".graphml": read_graphml,
    ".xml": read_graphml,
    ".gml": read_gml,
    ".json": read_node_link,
}
_BY_OPENING = {
    r"\s*<(\?xml|graphml)": read_graphml,
    r"\s*\{": read_node_link,
    r"(?s).*\bgraph\s*\[": read_gml,
}
_UNREAD = (".gz", ".zip", ".bz2", ".xlsx", ".dot", ".gv", ".gexf", ".net", ".mtx", ".yaml", ".yml")


def read_topology(path: Path, options: Mapping[str, Any]) -> Topology:
    """Read a file in the format that its opening shows or, failing that, its suffix."""
    suffix = path.suffix.lower()
    with under("file"):
        if suffix in _UNREAD:
            raise Invalid(
                f"{path.name} must be GraphML, GML, node-link JSON or an edge list, unpacked."
            )
        text = read_text(path, MAX_FILE_BYTES)
    readers = (read for opening, read in _BY_OPENING.items() if re.match(opening, text[:2000]))
    reader = next(readers, _BY_SUFFIX.get(suffix))
    if reader is None:
        return read_edge_list(str(path), text, options)
    for key in options:
        raise Invalid("only an edge list takes this.", key)
    return reader(str(path), text)
