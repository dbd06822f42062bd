"""GraphML, GML, GEXF, node-link JSON and Matrix Market."""

import io
import json
import re
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString

import numpy as np

from aptabm.errors import InputError
from aptabm.io.table import MAX_DEVICES, MAX_LINKS, Table, cell
from aptabm.io.topologies.topology import Topology, of_elements

_GML_ITEM = re.compile(r'#.*|([^\W\d][\w.-]*+)(\s*+)(?:(\[)|"([^"]*+)"|([^\s\[\]"]++))')


def read_graphml(source: str, text: str) -> Topology:
    """networkx decodes the attributes. Its graphs would drop nested nodes and yEd's arrowheads."""
    import networkx as nx

    root, reader = _parse_xml(source, text), nx.GraphMLReader()
    if len(graphs := root.findall("{*}graph")) != 1:
        raise InputError(f"{source}: expected one <graph> in GraphML, but found {len(graphs)}.")
    if root.find(".//{*}hyperedge") is not None:
        raise InputError(f"{source}: hyperedges are not supported. Write a link for each pair.")
    keys = {}
    for data in root.iterfind(".//{*}data"):  # exporters omit the namespace, and declarations
        data.tag = f"{{{reader.NS_GRAPHML}}}data"
        keys[data.get("key")] = {"name": data.get("key", ""), "type": str.strip}
    defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
    for key in root.iterfind("{*}key"):
        name = key.get("attr.name", key.get("id", ""))
        keys[key.get("id")] = {"name": name, "type": str.strip}
        for scope, values in defaults.items():
            if key.get("for", "all") in (scope, "all") and (value := key.findtext("{*}default")):
                values[name] = value.strip()

    def attributes(element: ElementTree.Element, scope: str) -> dict[str, str]:
        found = reader.decode_data_elements(keys, element)
        found["label"] = found.get("label") or element.findtext("{*}data//{*}NodeLabel", "")
        return defaults[scope] | {name: v.strip() for name, v in found.items() if v and v.strip()}

    nodes = [
        (node.get("id"), attributes(node, "node"))
        for node in root.iterfind(".//{*}node")
        if "yfiles.foldertype" not in node.attrib  # a box drawn round other nodes
    ]
    links, one_way = [], []
    for graph in root.iterfind(".//{*}graph"):
        usual = graph.get("edgedefault", graphs[0].get("edgedefault"))
        for edge in graph.iterfind("{*}edge"):
            ends = edge.get("source"), edge.get("target")
            is_one_way = edge.get("directed", usual) in ("directed", "true", "1")
            if (arrows := edge.find("{*}data//{*}Arrows")) is not None:  # yEd calls all directed
                back, forth = (arrows.get(end, "none") != "none" for end in ("source", "target"))
                ends, is_one_way = ends[::-1] if back > forth else ends, back != forth
            links.append((*ends, attributes(edge, "edge")))
            one_way.append(is_one_way)
    topology = of_elements(source, nodes, links, keys_are_serial=_are_serial(nodes))
    return topology.with_directions(np.array(one_way, bool))


def read_gexf(source: str, text: str) -> Topology:
    import networkx as nx

    content = ElementTree.tostring(_parse_xml(source, text))
    try:
        graph = nx.read_gexf(io.BytesIO(content))
    except Exception as error:  # networkx lets many kinds escape from a malformed file
        raise InputError(f"{source}: not valid GEXF: {str(error).rstrip('.')}.") from None
    node, edge = (graph.graph.get(f"{scope}_default", {}) for scope in ("node", "edge"))
    nodes = [(key, node | data) for key, data in graph.nodes(data=True) if data]  # declared ones
    links = [(a, b, edge | data) for a, b, data in graph.edges(data=True)]
    topology = of_elements(source, nodes, links, keys_are_serial=_are_serial(nodes))
    # An undirected graph forgets which end was the source, so `directed: true` cannot use that.
    two_way = np.full(len(links), not graph.is_directed())
    return replace(topology, directed=graph.is_directed(), two_way=two_way)


def _parse_xml(source: str, text: str) -> ElementTree.Element:
    if "<!ENTITY" in text:
        raise InputError(f"{source}: XML entities are not allowed.")
    try:
        return ElementTree.fromstring(text.lstrip())  # XML allows no blank at its start
    except ElementTree.ParseError as error:
        line = error.position[0] + text.count("\n", 0, len(text) - len(text.lstrip()))
        raise InputError(f"{source}:{line}: not valid XML: {ErrorString(error.code)}.") from None


def _are_serial(nodes: list[tuple[Any, Any]]) -> bool:
    """Whether the ids are only numbers that a program gave out, such as `n0` and `n1`."""
    return all(re.fullmatch(r"n?\d+(\.0)?(::n\d+)*", key or "") for key, _ in nodes)


def read_gml(source: str, text: str) -> Topology:
    import networkx as nx

    def respelt(item: re.Match[str]) -> str:
        """Ask for a directed multigraph, which keeps undeclared parallel links and their ends."""
        key, blanks, opening, quoted, bare = item.groups()
        if opening:  # `key` carries the block's place in the file
            added = {"graph": "multigraph 1 directed 1", "node": "key {}", "edge": "key {}"}
            return f"{item[0]} {added.get(key, '').format(item.start())} "
        if not key:
            return ""
        # In quotes, 007 keeps its zeros and 1e-05 is not split into 1 and `e -05`.
        value = (bare or quoted).replace("\n", " ")
        key = key.upper() if key in ("key", "directed", "multigraph") else key
        key = re.sub(r"(?a)\W", "_", key).lstrip("_0123456789") or "unnamed"  # networkx is strict
        return f'{key}{blanks} "{value}" ' + "\n" * (quoted or "").count("\n")

    try:
        graph = nx.parse_gml(_GML_ITEM.sub(respelt, text).split("\n"), label=None)
        nodes = [(key, data) for key, data in graph.nodes(data=True) if data.get("isGroup") != "1"]
        edges = sorted(graph.edges(keys=True, data=True), key=lambda edge: edge[2])
        places = [int(data.pop("key")) for _, data in nodes], [int(edge[2]) for edge in edges]
    except Exception as error:  # networkx lets many kinds escape from a malformed file
        cause, *line = re.split(r" at \((\d+), \d+\)$", str(error))
        where = f"{source}:{min(int(line[0]), len(text.splitlines()))}" if line else source
        raise InputError(f"{where}: not valid GML: {cause[:200]}.") from None
    breaks = [found.start() for found in re.finditer("\n", text)]
    return of_elements(
        source,
        nodes,
        [(a, b, data) for a, b, _, data in edges],
        *(np.searchsorted(breaks, starts) + 1 for starts in places),
        directed=graph.graph.get("DIRECTED") == "1",
        keys_are_serial=True,
    )


def read_node_link(source: str, text: str) -> Topology:
    """Not through networkx, which would reorder the links of a saved scenario."""
    try:
        graph = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}:{error.lineno}: not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{source}: nested too deeply.") from None
    graph = graph if isinstance(graph, dict) else {}
    nodes, links = graph.get("nodes"), graph.get("links", graph.get("edges"))
    if not (isinstance(nodes, list) and isinstance(links, list)):
        raise InputError(
            f"{source}: node-link JSON needs the lists `nodes` and `links` (or `edges`)."
        )
    nodes = [node if isinstance(node, dict) else {"id": node} for node in nodes]
    if not all(isinstance(link, dict) for link in links):
        raise InputError(f'{source}: each link must be like {{"source": "a", "target": "b"}}.')
    ends = [(_key(link.get("source")), _key(link.get("target")), link) for link in links]
    keys = [_key(node.pop("id", None)) for node in nodes]
    by_position = False
    if not any(keys):  # D3 links nodes by name or by position
        keys = [_key(node.get("name")) for node in nodes]
        named = set(keys)
        if by_position := None in named or any(end[0] not in named for end in ends):
            keys = [str(position) for position in range(len(nodes))]
    return of_elements(
        source,
        list(zip(keys, nodes, strict=True)),
        ends,
        directed=graph.get("directed") is True,
        keys_are_serial=by_position,
    )


def _key(value: Any) -> str | None:
    return None if value is None else cell(value)


def read_matrix_market(source: str, text: str) -> Topology:
    """Each entry that is not zero links its row to its column. Nodes count from 1."""
    from scipy.io import mminfo, mmread

    content = text.encode() + b"\n"
    try:
        size, columns, entries, _, field, symmetry = mminfo(io.BytesIO(content))
        if size != columns:
            raise ValueError(f"an adjacency matrix is square, not {size} by {columns}")
        if size > MAX_DEVICES or entries > MAX_LINKS:
            raise ValueError(f"past the limit of {MAX_DEVICES:,} devices or {MAX_LINKS:,} links")
        matrix = mmread(io.BytesIO(content), spmatrix=False)
        ends = np.column_stack(matrix.nonzero()).astype(np.int64)
    except (ValueError, OverflowError) as error:
        cause = str(error).rstrip(".")
        raise InputError(f"{source}: cannot be read as Matrix Market: {cause}.") from None
    if not (directed := symmetry == "general"):
        ends = ends[ends[:, 0] >= ends[:, 1]]
    return Topology(
        [str(node + 1) for node in range(size)],
        Table(source, size, noun="node"),
        ends,
        Table(source, len(ends), noun="link"),
        directed=directed,
        two_way=np.full(len(ends), not directed),
        notes=("the matrix's values are not used as rates.",) * (field != "pattern"),
    )
