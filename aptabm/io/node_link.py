"""Node-link JSON, as networkx and D3 write it."""

import json
from typing import Any

from aptabm.errors import InputError
from aptabm.io.table import cell
from aptabm.io.topology import Topology, of_elements


def read_node_link(source: str, text: str) -> Topology:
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
