"""GML. networkx refuses repeated labels and undeclared parallel links, which real files have."""

import html
import re
from collections.abc import Iterator
from typing import Any

from aptabm.errors import InputError, shown
from aptabm.io.topology import Topology, of_elements

_ITEM = re.compile(
    r"""(?:\s++|\#[^\n]*+)*+
    (?: ([^\W\d][\w.-]*+) \s*+ (?: (\[) | "([^"]*+)" | ([^\s\[\]"]++) ) | (\]) | (\S+) | \Z )""",
    re.VERBOSE,
)
_ENTITY = re.compile(r"&(?:\w{1,30}|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_SINGLE = ("id", "source", "target", "label")


def read_gml(source: str, text: str) -> Topology:
    found: dict[str, list[Any]] = {"node": [], "edge": []}
    lines: dict[str, list[int]] = {"node": [], "edge": []}
    graphs = []
    for keys, line, record in _blocks(source, text):
        if keys == ["graph"]:
            graphs.append(record)
        elif len(keys) == 2 and keys[0] == "graph" and keys[1] in found:
            found[keys[1]].append(record)
            lines[keys[1]].append(line)
    if len(graphs) != 1:
        raise InputError(f"{source}: expected one `graph [ ... ]` in GML, but found {len(graphs)}.")
    return of_elements(
        source,
        [(node.pop("id", None), node) for node in found["node"]],
        [(edge.get("source"), edge.get("target"), edge) for edge in found["edge"]],
        lines["node"],
        lines["edge"],
        directed=graphs[0].get("directed") == "1",
        keys_are_serial=True,
    )


def _blocks(source: str, text: str) -> Iterator[tuple[list[str], int, dict[str, Any]]]:
    """Each bracketed block as it closes: the keys that lead to it, its line and its values."""
    keys: list[str] = []
    outer: list[tuple[int, dict[str, Any]]] = []
    record: dict[str, Any] = {}
    line, counted_to = 1, 0
    for item in _ITEM.finditer(text):
        key, opening, quoted, bare, closing, stray = item.groups()
        if opening:
            line += text.count("\n", counted_to, counted_to := item.end())
            outer.append((line, record))
            keys.append(key)
            record = {}
        elif key:
            value = bare or (
                _ENTITY.sub(lambda e: html.unescape(e[0]), quoted) if "&" in quoted else quoted
            )
            _add(record, key, value)
        elif closing and outer:
            start, parent = outer.pop()
            yield keys, start, record
            if 2 < len(keys) < 10 and keys[-1] not in _SINGLE:  # such as a distribution on a node
                _add(parent, keys[-1], record)
            keys.pop()
            record = parent
        elif closing or stray:
            line = text.count("\n", 0, item.end()) + 1
            raise InputError(f"{source}:{line}: not valid GML at {shown(closing or stray)}.")
    if outer:
        raise InputError(f"{source}:{outer[-1][0]}: this `[` is never closed.")


def _add(record: dict[str, Any], key: str, value: Any) -> None:
    """GML writes a list by repeating its key."""
    if key not in record:
        record[key] = value
    elif isinstance(record[key], list):
        record[key].append(value)
    elif key not in _SINGLE:
        record[key] = [record[key], value]
